//! The first apply, and those that follow with nothing to do.

use std::{fs, mem};

use serde_json::json;

use crate::harness::{Lab, Snapshot, address, figure};

pub fn plan_on_bare_nodes(lab: &mut Lab) {
    let before = Snapshot::full(lab);
    lab.run(&["plan", "--detailed-exitcode"]).exits(2).prints("containerd").prints("coredns");
    lab.run(&["apply", "--check", "--diff"]).exits(0).prints("/etc/haproxy/haproxy.cfg");
    let outcome = lab.run(&["plan", "--json"]).exits(0);
    let plan = outcome.json();
    assert_eq!(plan["summary"]["first_install"], true, "{outcome}");
    assert_eq!(plan["summary"]["nodes"], json!(lab.nodes()), "{outcome}");
    let has = |node: &str, words: &str| {
        let mut steps = plan["steps"].as_array().unwrap().iter();
        let found = steps.any(|step| step["node"] == node && step.to_string().contains(words));
        assert!(found, "no step for {node} mentions {words:?}\n{outcome}");
    };
    for node in lab.nodes() {
        ["containerd", "kubelet", "Ready"].into_iter().for_each(|words| has(&node, words));
    }
    for node in lab.control_plane() {
        ["etcd", "kube-apiserver", "keepalived"].into_iter().for_each(|words| has(&node, words));
    }
    before.still_holds(lab);
}

pub fn fresh_apply(lab: &mut Lab) {
    figure("fresh ha apply", lab.finish().took);
    super::holder(lab);
}

pub fn nodes_resolve_each_other(lab: &mut Lab) {
    for other in lab.nodes() {
        let wanted = format!("{} ", address(&other));
        for (node, answer) in lab.on_all(&format!("getent ahostsv4 {other}")) {
            assert!(answer.starts_with(&wanted), "{node} resolves {other} to {answer}");
        }
    }
    lab.on_all("grep -w localhost /etc/hosts");
}

pub fn second_apply(lab: &mut Lab) {
    let before = Snapshot::full(lab);
    figure("empty ha apply", lab.apply().says("nothing changed").took);
    before.still_holds(lab);
}

pub fn another_operator(lab: &mut Lab) {
    let before = Snapshot::full(lab);
    lab.inventory.reverse_hosts();
    on_another_computer(lab, "r2", |lab| {
        lab.plan_is_empty();
        lab.apply().says("nothing changed");
    });
    lab.inventory.reverse_hosts();
    before.still_holds(lab);
}

/// With an empty home directory and an empty cache.
pub fn on_another_computer(lab: &mut Lab, name: &str, work: impl FnOnce(&mut Lab)) {
    let other = lab.dir.join(name);
    fs::create_dir(&other).unwrap();
    let cache = mem::replace(&mut lab.cache, other.join("cache"));
    let home = mem::replace(&mut lab.home, other);
    work(lab);
    (lab.home, lab.cache) = (home, cache);
}
