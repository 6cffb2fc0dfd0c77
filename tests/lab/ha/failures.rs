//! Runs that die, collide or break something, and a machine that dies.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::checks::{self, READINESS};
use crate::harness::{Lab, Snapshot, State, Writer, address, eventually};

/// Kubernetes gives a silent node 50 seconds.
const BEYOND_GRACE: Duration = Duration::from_secs(60);

/// A script outlives the run that started it, so no signal can be aimed between the write and the
/// restart. The file is put in place by hand instead, as such a run would have left it.
pub fn missed_restart(lab: &mut Lab) {
    let (before, read) = (Snapshot::processes(lab), "cat /etc/containerd/config.toml");
    lab.inventory.set("w2", json!({ "containerd_debug_level": "warn" }));
    lab.on("w2", "sed -i '/^level = /s/info/warn/' /etc/containerd/config.toml");
    let written = lab.on("w2", read);

    lab.run(&["plan", "--detailed-exitcode"]).exits(2).prints("containerd");
    let apply = lab.apply();
    assert_eq!(lab.on("w2", read), written, "the file was not yet what the inventory asks for");
    let restarted = before.restarted_at_most(lab, &["w2/containerd"], &apply);
    assert!(!restarted.is_empty(), "containerd was not restarted\n{apply}");
}

pub fn two_applies(lab: &mut Lab) {
    lab.inventory.set("kube_node", json!({ "kubelet_logfiles_max_nr": 7 }));
    let mut runs = [lab.start(&["apply", "--yes"]), lab.start(&["apply", "--yes"])];
    let mut ends = runs.each_mut().map(|run| (run.wait(), run.pid()));
    ends.sort_by_key(|(outcome, _)| outcome.status.code());
    let [(winner, pid), (loser, _)] = ends;
    winner.exits(0);
    loser.exits(1).says("is locked by").says(&format!("pid {pid}"));
    lab.on("w2", "grep -x 'containerLogMaxFiles: 7' /var/lib/kubelet/config.yaml");
    lab.plan_is_empty();
}

pub fn broken_containerd(lab: &mut Lab) {
    // Valid TOML, of the wrong type.
    let variables = json!({ "containerd_extra_args": "[cgroup]\npath = 7" });
    one_node_is_put_back(lab, variables, "containerd", "/etc/containerd/config.toml", "toml");
    lab.on_all("ctr version");
}

pub fn crashing_api_server(lab: &mut Lab) {
    let variables = json!({ "kube_kubeadm_apiserver_extra_args": { "no-such-flag": "1" } });
    let manifest = "/etc/kubernetes/manifests/kube-apiserver.yaml";
    one_node_is_put_back(
        lab,
        variables,
        "kube-apiserver",
        manifest,
        "unknown flag: --no-such-flag",
    );
}

fn one_node_is_put_back(lab: &mut Lab, variables: Value, program: &str, file: &str, cause: &str) {
    let (content, inode) =
        (format!("cat {file} || true"), format!("stat -c '%i %z' {file} || true"));
    let (contents, inodes) = (lab.on_all(&content), lab.on_all(&inode));
    let before = Snapshot::processes(lab);
    let apply = lab.fail_with(variables).says(cause);

    let restarted = before.restarted(lab);
    let hit: BTreeSet<_> = restarted.iter().filter_map(|name| name.split('/').next()).collect();
    assert!(hit.len() == 1, "expected restarts on one node: {restarted:?}\n{apply}");
    let hit = *hit.first().unwrap();
    before.restarted_at_most(lab, &[format!("{hit}/{program}")], &apply);
    lab.on(hit, &format!("pgrep -x {program}"));
    assert!(lab.on_all(&content) == contents, "{file} was not put back\n{apply}");
    for (node, now) in lab.on_all(&inode) {
        assert!(node == hit || now == inodes[&node], "{file} was touched on {node}\n{apply}");
    }

    checks::control_plane_settles(lab);
    let recovered = Snapshot::processes(lab);
    let apply = lab.apply();
    recovered.restarted_at_most(lab, &[""; 0], &apply);
}

/// As after a partition, when the second holder has given the VIP up without a word.
pub fn client_missed_the_vips_move(lab: &mut Lab) {
    let holder = super::holder(lab);
    let other = lab.control_plane().into_iter().find(|node| *node != holder).unwrap();
    let (mac, vip) = (lab.on(&other, "cat /sys/class/net/eth0/address"), address("vip"));
    lab.on("w1", &format!("ip neigh replace {vip} lladdr {mac} dev eth0 nud reachable"));
    lab.await_on("w1", &format!("timeout 1 openssl s_client -connect {vip}:8443 < /dev/null"));
}

/// Standbys with equal priorities both take over, in about every second move.
pub fn one_standby_takes_over(lab: &mut Lab) {
    const MOVES: usize = 8;
    let takeovers = |lab: &Lab| -> usize {
        let journals = lab.on_all("journalctl --quiet --unit keepalived");
        journals.values().map(|journal| journal.matches("Entering MASTER STATE").count()).sum()
    };
    let before = takeovers(lab);
    for _ in 0..MOVES {
        lab.on(&super::holder(lab), "systemctl restart keepalived && sleep 2");
    }
    assert_eq!(takeovers(lab) - before, MOVES);
}

pub fn holder_of_the_address_dies(lab: &mut Lab) {
    lab.state = State::Spent;
    let holder = super::holder(lab);
    let witness = lab.control_plane().into_iter().find(|node| *node != holder).unwrap();
    let is_holder = |line: &&str| line.starts_with(&format!("{holder} "));
    let others = |all: &str| -> Vec<String> {
        all.lines().filter(|line| !is_holder(line)).map(String::from).collect()
    };
    checks::nodes_are_ready(lab);
    let before = others(&lab.on(&witness, READINESS));

    let writer = Writer::of_config_maps(lab);
    lab.machine("kill", &holder);
    let killed = Instant::now();
    writer.finish(lab, &witness, "the holder's death");

    // Giving up on the dead node shows that the node controller was at work all that time.
    eventually("the dead node is no longer Ready", 240, || {
        let now = lab.try_on(&witness, READINESS).result()?;
        assert_eq!(others(&now), before, "another node's readiness changed");
        let is_given_up = now.lines().filter(is_holder).any(|line| line.contains(" Unknown "));
        (is_given_up && killed.elapsed() > BEYOND_GRACE).then_some(()).ok_or(now)
    });
    let plan = lab.run(&["plan", "--json"]).exits(4);
    let unreachable = plan.json()["unreachable"].clone();
    assert!(unreachable.as_object().unwrap().keys().eq([&holder]), "{plan}");
    let plan = lab.run(&["plan"]).exits(4);
    assert!(plan.stdout.contains(&holder) || plan.stderr.contains(&holder), "{plan}");
}
