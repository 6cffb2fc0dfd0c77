//! Rolling reboots, and etcd's space.

use std::collections::BTreeSet;

use serde_json::json;

use crate::checks::{self, CORDONED};
use crate::harness::Shape::{Ha, Single};
use crate::harness::State::{Built, Spent};
use crate::harness::{Lab, Scenario, Witness, Writer, eventually, figure};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("slow::maintenance::single::reboot", Single, Built, reboot_fails_then_works),
        Scenario::new("slow::maintenance::single::space_alarm", Single, Built, space_alarm),
        Scenario::new("slow::maintenance::ha::reboot", Ha, Built, rolling_reboot),
        Scenario::new("slow::maintenance::ha::space_alarm", Ha, Built, space_alarm),
    ]
}

fn reboot_fails_then_works(lab: &mut Lab) {
    let witness = Witness::start(lab);
    let failure = lab.run(&["reboot", "--yes", "--command", "true", "--wait", "2s"]);
    failure.exits(1).says("cp1 did not come back within 2s: it never went down");
    assert_eq!(lab.on("cp1", CORDONED), "node/cp1");
    lab.apply();
    assert_eq!(lab.on("cp1", CORDONED), "");
    reboot_all(lab);
    assert_eq!(lab.on("cp1", CORDONED), "");
    witness.check(lab);
}

fn rolling_reboot(lab: &mut Lab) {
    let witness = Witness::start(lab);
    lab.on("cp1", "kubectl cordon w2");
    let writer = Writer::of_config_maps(lab);
    reboot_all(lab);
    writer.finish(lab, "cp1", "five power cuts");
    assert_eq!(lab.on("cp1", CORDONED), "node/w2");
    lab.on("cp1", "kubectl uncordon w2");
    witness.check(lab);
}

/// A node shares its kernel, so the command only asks, and the lab cuts and restores the power.
fn reboot_all(lab: &mut Lab) {
    let mut run = lab.start(&["reboot", "--yes", "--command", "touch /run/reboot-asked"]);
    let mut waiting = BTreeSet::from_iter(lab.nodes());
    while !waiting.is_empty() {
        let node = eventually("the next node is told to reboot", 240, || {
            let asks =
                |node: &&String| lab.try_on(node, "test -e /run/reboot-asked").status.success();
            let asking: Vec<_> = waiting.iter().filter(asks).cloned().collect();
            assert!(asking.len() <= 1, "several at once: {asking:?}");
            std::thread::sleep(std::time::Duration::from_secs(1));
            asking.into_iter().next().ok_or_else(|| run.read("stderr"))
        });
        let left = lab.on(
            "cp1",
            &format!(
                "kubectl get pods --field-selector spec.nodeName={node} -l app=witness -o name"
            ),
        );
        assert_eq!(left, "", "{node} is not drained");
        lab.machine("kill", &node);
        lab.machine("start", &node);
        waiting.remove(&node);
    }
    figure("rebooting every node", run.wait().exits(0).took);
    checks::nodes_are_ready(lab);
    checks::etcd_is_healthy(lab);
}

fn space_alarm(lab: &mut Lab) {
    lab.state = Spent;
    let quota = |mebibytes: u64| json!({ "etcd_quota_backend_bytes": mebibytes << 20 });
    let witness = Witness::start(lab);
    let etcdctl = checks::etcdctl(lab);
    let fill = |lab: &Lab, key: &str| {
        lab.on("cp1", &format!(
            "for n in $(seq 100); do head -c 750000 /dev/zero | base64 | {etcdctl} put {key} || break; done"
        ));
        lab.await_on("cp1", &format!("{etcdctl} alarm list | grep NOSPACE"));
        lab.on("cp1", "! kubectl create configmap after-the-alarm");
    };
    lab.inventory.set("all", quota(24));
    lab.apply();

    fill(lab, "/filler");
    lab.run(&["plan"]).exits(0).prints("bootstrap defrag");
    figure("recovering from the space alarm", lab.run(&["defrag"]).exits(0).took);
    for node in lab.control_plane() {
        // The file itself grows in steps of 16 MiB.
        let status =
            lab.try_on(&node, &format!("{etcdctl} endpoint status --write-out json")).json();
        assert!(status[0]["Status"]["dbSize"].as_u64().unwrap() < 12 << 20, "{status}");
    }
    lab.await_on(
        "cp1",
        "kubectl create configmap after-the-alarm && kubectl delete configmap after-the-alarm",
    );

    // Now the data itself is too large.
    fill(lab, "/filler-$n");
    lab.inventory.set("all", quota(128));
    lab.run(&["apply", "--yes", "--tags", "etcd"]).exits(0);
    lab.run(&["defrag"]).exits(0);
    lab.apply();
    lab.await_on("cp1", "kubectl create configmap after-the-alarm");
    checks::etcd_is_healthy(lab);
    witness.check(lab);
}
