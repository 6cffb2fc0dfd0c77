//! What preflight finds, and what becomes of it.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};

use bootstrap::base::digest::Digest;
use bootstrap::desired::objects::ManifestSet;
use bootstrap::desired::{Desired, Mode};
use bootstrap::k8s::object::ObjectId;
use bootstrap::model::record::SERVED_PATH;
use bootstrap::observe::parse_facts;
use bootstrap::observe::preflight::{self, Examination, RegistryProbe};
use bootstrap::plan::{self, Scope};
use bootstrap::state::{ApiState, Contents, FileState, Metadata, NodeState, Observed};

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

/// The nodes as their records show them, and nothing else.
fn recorded(machines: &Machines) -> Observed {
    let state = |record| NodeState { record, ..NodeState::bare(UNIX_EPOCH) };
    let nodes = machines.iter().map(|(name, facts)| (name.clone(), state(facts.record.clone())));
    Observed { now: UNIX_EPOCH, nodes: nodes.collect(), unreachable: BTreeMap::new(), api: None }
}

/// Preflight's part of the planner's refusal, where each machine gives these two answers.
fn refusals(text: &str, machines: &Machines, mut observed: Observed, answers: [&str; 2]) -> String {
    let desired = Desired::new(cluster_on(text, machines)).unwrap();
    let names = || machines.keys().cloned();
    let examinations = names().map(|name| (name, Examination::parse(answers[0]))).collect();
    let probes = names().map(|name| (name, RegistryProbe::parse(answers[1]))).collect();
    preflight::judge_with_registries(&desired, machines, &examinations, &probes, &mut observed);
    let refusals = plan::plan(&desired, &observed, &Scope::default()).err().unwrap_or_default();
    let refusals = refusals.iter().map(ToString::to_string);
    refusals.filter(|refusal| refusal.contains("preflight_skip")).collect()
}

#[test]
fn a_missing_ip_vs_is_said_once_with_the_way_out() {
    let refusal = |text: &str| {
        let mut machines = bare(text);
        for (number, facts) in machines.values_mut().enumerate() {
            facts.system.kernel = format!("6.1.{number}");
        }
        refusals(text, &machines, recorded(&machines), [&format!("{FIT}no-module\tip_vs\n"), ""])
    };
    let said = refusal(&with(STACKED, "kube_proxy_mode: ipvs"));
    assert_eq!(said.matches("error:").count(), 1, "{said}");
    assert!(
        said.contains("each of cp1, cp2, cp3, w1 and w2 lacks the kernel module ip_vs"),
        "{said}"
    );
    assert!(said.contains("set `kube_proxy_mode` to `nftables`"), "{said}");
    assert_eq!(refusal(&with(STACKED, "kube_proxy_mode: nftables")), "");

    let workers = (101..141).map(|n| format!("    x{n}: {{ansible_host: 192.0.2.{n}}}\n"));
    let large = format!("{STACKED}kube_node:\n  hosts:\n{}", workers.collect::<String>());
    let said = refusal(&with(&large, "kube_proxy_mode: ipvs"));
    assert!(said.contains("x105 and 35 more lacks"), "{said}");
}

/// Runs the real probe on a machine where nothing is dialled: `getent` knows `two.test` under two
/// addresses and `*.io` under one, and only addresses that end in 9 answer. `state` is shell code.
fn registry_refusal(variables: &str, state: &str) -> String {
    let dir = tempfile::tempdir().unwrap();
    let root = dir.path().display();
    let text = with(
        &with(SINGLE, "quay_image_repo: '{{ kube_image_repo }}'"),
        &format!(
            "containerd_storage_dir: {root}/data\ncontainerd_cfg_dir: {root}/etc\n{variables}"
        ),
    );
    let machines = bare(&text);
    let desired = Desired::new(cluster_on(&text, &machines)).unwrap();
    let stand_ins = r#"timeout() {
          case $2:$4 in
            systemctl:) echo "$manager_environment" ;;

            getent:two.test) printf '%s STREAM\n' 2001:db8::1 203.0.113.9 ;;
            getent:*.io) echo '203.0.113.1 STREAM' ;;
            getent:*) return "${unknown_name:-2}" ;;
            *) case $5 in *9) ;; *) return "${no_answer:-124}" ;; esac ;;
          esac
        }"#;
    let script = RegistryProbe::script(&desired, &desired.cluster.nodes["node1"]);
    let code = format!("{stand_ins}\n{state}\n{}", script.as_str());
    let output = Command::new("sh").args(["-c", &code]).current_dir(&dir).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let answer = String::from_utf8(output.stdout).unwrap();
    refusals(&text, &machines, recorded(&machines), [FIT, &answer])
}

#[test]
fn a_node_without_a_way_to_its_registry_is_named() {
    let mirror = |prefix: &str, host: &str| {
        format!(
            "containerd_registries_mirrors: [{{prefix: {prefix}, mirrors: [{{host: '{host}'}}]}}]"
        )
    };
    let proxy = |last: u8| format!("https_proxy: 'http://me:s3cret@203.0.113.{last}:3128'");
    let direct = "node1 cannot reach the registry registry.k8s.io (registry.k8s.io:443: no answer";
    for (variables, expected) in [
        ("kube_image_repo: registry.k8s.io".into(), direct),
        ("quay_image_repo: quay.io\nkube_image_repo: two.test".into(), "the registry quay.io"),
        ("kube_image_repo: gone.test:5000".into(), "gone.test:5000: the name does not resolve"),
        (
            mirror("registry.k8s.io", "http://203.0.113.2"),
            "(203.0.113.2:80: no answer within 5 s; reg",
        ),
        (mirror("quay.io", "https://two.test"), direct),
        (proxy(2), "registry.k8s.io (proxy 203.0.113.2:3128: no answer"),
        (proxy(9) + "\nadditional_no_proxy: .k8s.io", direct),
        (proxy(9) + "\nno_proxy: 'k8s.io:443'", direct),
        (proxy(9).replace("https_", "http_"), direct),
    ] {
        let said = registry_refusal(&variables, "");
        assert!(said.contains(expected) && said.contains("[reach]"), "{variables}\n{said}");
        assert!(!said.contains("s3cret"), "{said}");
    }
    let archive = format!("[{{url: 'file:///a.tar', checksum: 'sha256:{}'}}]", Digest::of(""));
    for variables in [
        "kube_image_repo: two.test".into(),
        "kube_image_repo: localhost:5000".into(),
        "kube_image_repo: node1:5000".into(),
        "kube_image_repo: gone.test\nresolvconf_mode: host_resolvconf\nnameservers: [192.0.2.1]"
            .into(),
        "preflight_skip: [reach]".into(),
        format!("containerd_image_archives: {archive}"),
        mirror("registry.k8s.io", "https://two.test"),
        mirror("_default", "https://two.test"),
        proxy(9),
        proxy(9) + "\nno_proxy: 8s.io,.registry.k8s.io,k8s.io:80",
    ] {
        assert_eq!(registry_refusal(&variables, ""), "", "{variables}");
    }
}

#[test]
fn only_the_registries_of_add_ons_that_run_everywhere_are_probed() {
    let mut desired = Desired::new(cluster(STACKED)).unwrap();
    let network = desired.cluster.network.fabric.plugin.name();
    for (name, image) in [(network, "cni.test/agent:1"), ("metrics-server", "other.test/app:1")] {
        let (name, images) = (name.into(), [image.into()].into());
        desired.bundles.push(ManifestSet { name, images, ..desired.bundles[0].clone() });
    }
    let script = RegistryProbe::script(&desired, &desired.cluster.nodes["w1"]);
    assert!(script.as_str().contains("try_server cni.test 443"));
    assert!(!script.as_str().contains("other.test"));
}

#[test]
fn a_registry_probe_that_cannot_tell_finds_nothing() {
    let variables = "kube_image_repo: registry.k8s.io";
    for state in [
        "no_answer=127",
        "mkdir -p data/io.containerd.content.v1.content/blobs/sha256/ab",
        "mkdir -p etc/certs.d/registry.k8s.io",
        "manager_environment=HTTPS_PROXY=http://proxy.test",
    ] {
        assert_eq!(registry_refusal(variables, state), "", "{state}");
    }
    assert_eq!(registry_refusal("kube_image_repo: gone.test", "unknown_name=127"), "");
}

#[test]
fn a_kubelet_that_would_stop_on_cgroup_v1_is_not_rolled_out() {
    let (old, new) = ("kube_version: 1.34.1", "kube_version: 1.35.1");
    let allowed = &format!("{new}\nkubelet_fail_cgroup_v1: false");
    let refusal = |from: &str, to: &str| {
        let mut machines = installed(&with(STACKED, from));
        machines.get_mut("w1").unwrap().system.features.insert("cgroup-v1".into());
        let mut observed = recorded(&machines);
        let before = cluster(&with(STACKED, from));
        let config = yaml(&before.nodes["w1"].machine.as_ref().unwrap().kubelet.config);
        let content = Some(Contents { digest: Digest::of(&config), text: config.as_str().into() });
        let metadata = Metadata { mode: Mode::PRIVATE, owner: (0, 0), modified: UNIX_EPOCH };
        let files = &mut observed.nodes.get_mut("w1").unwrap().files;
        files.insert("/var/lib/kubelet/config.yaml".into(), FileState { metadata, content });
        refusals(&with(STACKED, to), &machines, observed, [FIT, ""])
    };
    for (from, to) in
        [(old, new), (allowed, new), (old, &format!("{old}\nkubelet_fail_cgroup_v1: true"))]
    {
        let said = refusal(from, to);
        assert!(said.starts_with("error: w1 uses cgroup v1, which kubelet 1.3"), "{to}: {said}");
    }
    let waived = &format!("{new}\npreflight_skip: [cgroups]");
    for (from, to) in [(old, old), (new, new), (old, allowed), (allowed, allowed), (old, waived)] {
        assert_eq!(refusal(from, to), "", "{from} to {to}");
    }
}

#[test]
fn a_switch_to_nftables_needs_the_kernel_for_it() {
    let mode = |mode: &str| with(STACKED, &format!("kube_proxy_mode: {mode}"));
    let refusal = |from: Option<&str>, to: &str| {
        let mut machines = installed(STACKED);
        machines.get_mut("w1").unwrap().system.kernel = "5.10.0-33-amd64".into();
        let api = from.map(|from| {
            let bundles = Desired::new(cluster(&mode(from))).unwrap().bundles;
            let objects = bundles.into_iter().flat_map(|bundle| bundle.objects);
            ApiState {
                objects: objects.map(|object| (ObjectId::of(&object), object)).collect(),
                nodes: machines.keys().map(|name| (name.clone(), Default::default())).collect(),
                ..ApiState::default()
            }
        });
        refusals(&mode(to), &machines, Observed { api, ..recorded(&machines) }, [FIT, ""])
    };
    let said = refusal(Some("ipvs"), "nftables");
    assert!(
        said.starts_with("error: w1 runs Linux 5.10.0-33-amd64, and kube-proxy's nft"),
        "{said}"
    );
    assert_eq!(refusal(Some("nftables"), "nftables"), "");
    assert_eq!(refusal(Some("ipvs"), "iptables"), "");
    assert_eq!(refusal(None, "nftables"), "");
}
