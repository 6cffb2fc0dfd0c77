//! What preflight finds, and what becomes of it.

use std::collections::BTreeMap;
use std::time::{Duration, UNIX_EPOCH};

use bootstrap::desired::{Desired, Mode};
use bootstrap::observe::{FileState, Metadata, NodeState, Observed, parse_facts};
use bootstrap::plan::{self, Scope};
use bootstrap::preflight::{self, Examination};
use bootstrap::record::SERVED_PATH;

use crate::support::*;

const FIT: &str =
    "memory\t4000000\ncpus\t2\ncgroups\t2\tcpuset cpu io memory pids\nnameserver\t192.0.2.1\n";
const UNFIT: &str =
    "memory\t900000\ncpus\t1\nfree\t/var/lib/etcd\t1000 4096\ncgroups\t1\tcpu,cpuacct cpuset pids
no-module\toverlay\nlistener\t6443\tnginx\nruntime\t/usr/bin/dockerd\nnameserver\t127.0.0.1
dial\t192.0.2.12\t2380\tno answer within 5 s\ndial\t192.0.2.13\t2380\tConnection refused\n";

/// cp1 gives `answer`. Returns the state to plan from, the refusal, and the warnings.
fn judge(text: &str, machines: &Machines, answer: &str, served: bool) -> (Observed, String, usize) {
    let desired = Desired::new(cluster_on(text, machines)).unwrap();
    let examine = |name: &String| Examination::parse(if name == "cp1" { answer } else { FIT });
    let examinations = machines.keys().map(|name| (name.clone(), examine(name))).collect();
    let mut nodes = BTreeMap::new();
    for (name, facts) in machines {
        let mut state = NodeState::bare(UNIX_EPOCH);
        state.record = facts.record.clone();
        if served && state.record.is_some() {
            let metadata = Metadata { mode: Mode::PRIVATE, owner: (0, 0), modified: UNIX_EPOCH };
            state.files.insert(SERVED_PATH.into(), FileState { metadata, content: None });
        }
        nodes.insert(name.clone(), state);
    }
    let mut observed = Observed { now: UNIX_EPOCH, nodes, unreachable: BTreeMap::new(), api: None };
    let warnings = preflight::judge(&desired, machines, &examinations, &mut observed);
    let refusal = plan::plan(&desired, &observed, &Scope::default()).err();
    (observed, refusal.map(|refusal| refusal.to_string()).unwrap_or_default(), warnings.len())
}

fn first_install(text: &str, machines: &Machines, answer: &str) -> String {
    judge(text, machines, answer, false).1
}

#[test]
fn all_findings_come_at_once_and_each_can_be_waived() {
    let mut machines = bare(STACKED);
    assert_eq!(first_install(STACKED, &machines, FIT), "");
    machines.get_mut("cp1").unwrap().system.kernel = "4.9.0-19-amd64".into();
    for name in ["cp2", "w1"] {
        machines.get_mut(name).unwrap().system.identities.insert("machine ID".into(), "ab".into());
    }
    insta::assert_snapshot!(first_install(STACKED, &machines, UNFIT));

    let refusal = first_install(&with(STACKED, "preflight_skip: [memory]"), &machines, UNFIT);
    assert!(!refusal.contains("MiB of memory") && refusal.contains("1 CPU"), "{refusal}");
    assert_eq!(first_install(&with(STACKED, "ignore_assert_errors: true"), &machines, UNFIT), "");
}

#[test]
fn nothing_stands_in_the_way_of_a_resumption_or_a_repair() {
    let mut machines = installed(STACKED);
    let (observed, _, warnings) = judge(STACKED, &machines, UNFIT, true);
    assert!(
        observed.unreachable.is_empty() && observed.nodes["cp1"].unfit.is_empty() && warnings == 0
    );

    machines.get_mut("cp1").unwrap().record = None;
    let (_, refusal, warnings) = judge(STACKED, &machines, UNFIT, false);
    assert!(refusal.is_empty() && warnings > 0, "{refusal}");

    let (observed, refusal, _) = judge(STACKED, &machines, UNFIT, true);
    assert!(!observed.nodes.contains_key("cp1") && !refusal.contains("nginx"));
    assert!(observed.unreachable["cp1"].contains("nginx listening on port 6443"));
}

#[test]
fn a_slow_link_is_no_skew() {
    // The exchange starts at second 1000 by the operator's clock.
    let refusal = |reading: u64, takes: u64| {
        let mut machines = bare(STACKED);
        let at = |second| UNIX_EPOCH + Duration::from_secs(second);
        for (name, facts) in &mut machines {
            let (reading, takes) = if name == "cp1" { (reading, takes) } else { (1000, 0) };
            let found = parse_facts(&format!("clock\t{reading}"), at(1000)..=at(1000 + takes));
            facts.system = found.unwrap().system;
        }
        first_install(STACKED, &machines, FIT)
    };
    assert_eq!(refusal(1000, 100) + &refusal(1100, 100), "");
    assert!(refusal(1100, 0).contains("cp1 has a clock that is at least 1m 38s ahead"));
    assert!(refusal(800, 100).contains("cp1 has a clock that is at least 3m 18s behind"));
}

#[test]
fn dials_grow_in_step_with_the_workers_and_spare_a_running_cluster() {
    let count = |machines: &Machines, text| {
        preflight::dials(&Desired::new(cluster_on(text, machines)).unwrap(), machines).len()
    };
    let workers = (100..140).map(|n| format!("    x{n}: {{ansible_host: 192.0.2.{}}}\n", n + 1));
    let large = format!("{STACKED}kube_node:\n  hosts:\n{}", workers.collect::<String>());
    assert_eq!(count(&bare(&large), &large), count(&bare(STACKED), STACKED) + 40);
    assert_eq!(count(&installed(STACKED), STACKED), 0);
}
