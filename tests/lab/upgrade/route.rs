//! One `upgrade` from 1.31 to 1.34, while a client keeps writing.

use serde_json::{Value, json};

use super::{kill_after, runs};
use crate::checks::{self, CORDONED};
use crate::harness::State::Spent;
use crate::harness::{Lab, Outcome, Release, Witness, Writer, figure, lab_command};

const UPGRADE: [&str; 4] = ["upgrade", "--yes", "--skip-check", "apis"];

pub fn from_1_31(lab: &mut Lab) {
    lab.state = Spent;
    let [old, stops @ .., new] =
        ["1.31.4", "1.32.3", "1.33.4", "1.34.3"].map(|it| Release::of_kubernetes(lab.shape, it));
    old.write_to(&mut lab.inventory);
    nodes_pass_the_artifacts_on(lab, &old);
    let witness = Witness::start(lab);
    new.write_to(&mut lab.inventory);
    every_blocker_is_named_at_once(lab);

    lab.inventory.set(
        "all",
        json!({ "upgrade_stops": Value::from_iter(stops.iter().map(Release::as_stop)) }),
    );
    let preview = lab.run(&["upgrade", "--skip-check", "apis"]).exits(1).says("--yes");
    preview.prints("Stop 2: Kubernetes 1.33.4").prints("Stop 3: Kubernetes 1.34.3");

    let (writer, start) = (Writer::of_config_maps(lab), std::time::Instant::now());
    let kubelets = |lab: &Lab| lab.on("cp1", "kubectl get nodes -o jsonpath={..kubeletVersion}");
    let before = kubelets(lab);
    for step in [
        "cp1: restart kube-apiserver",
        "cp1: restart kube-controller-manager",
        "cp2: restart kube-apiserver",
    ] {
        kill_after(lab, &UPGRADE, step);
    }
    assert_eq!(kubelets(lab), before, "a kubelet was upgraded before the last stop");
    for step in ["cp1: drain the node", "w1: drain the node"] {
        kill_after(lab, &UPGRADE, step);
    }
    lab.run(&UPGRADE).exits(0);
    figure("three minors, killed five times", start.elapsed());
    let failures = writer.failures();
    writer.finish(lab, "cp1", "three upgrades");
    runs(lab, &new);
    assert_eq!(lab.on("cp1", CORDONED), "");
    witness.check(lab);
    lab.plan_is_empty();

    a_control_plane_node_is_replaced(lab);
    assert_eq!(failures, [""; 0]);
}

/// w2 reaches no other node's relay.
fn nodes_pass_the_artifacts_on(lab: &mut Lab, release: &Release) {
    let sent = || {
        let link =
            Outcome::of(lab_command().args(["exec", "ip", "-j", "-s", "link", "show", "br0"]));
        link.exits(0).json()[0]["stats64"]["tx"]["bytes"].as_u64().unwrap()
    };
    lab.on("w2", "ip rule add ipproto tcp dport 10240 prohibit");
    let before = sent();
    lab.finish();
    let sent = sent() - before;
    println!("figure: on the operator's link: {} MiB", sent >> 20);
    let archive = lab.dir.join("artifacts.tar");
    release.pack(&archive);
    assert!(sent < archive.metadata().unwrap().len(), "more than one plain copy was sent");
    std::fs::remove_file(archive).unwrap();
    lab.on_all("test ! -e /var/cache/bootstrap; test -z \"$(ss -Hltn 'sport = :10240')\"");
}

fn every_blocker_is_named_at_once(lab: &mut Lab) {
    lab.on(
        "cp1",
        "kubectl create poddisruptionbudget tight --selector app=witness --min-available 100%
         kubectl run alone --image lab.test/busybox:1 -- busybox sleep 1d
         kubectl --server https://127.0.0.1:6443 get --raw /apis/flowcontrol.apiserver.k8s.io/v1beta3/flowschemas >/dev/null",
    );
    lab.on("w1", "fallocate -l $(($(df -B1 --output=avail / | tail -n 1) - 1000000000)) /filler");
    let valid = lab.inventory.clone();
    let settings = json!({
        "kube_feature_gates": ["KMSv2=true"], "kubelet_custom_flags": ["--cloud-config=/dev/null"],
        "kubelet_config_extra_args": { "failCgroupV1": true },
    });
    lab.inventory.set("all", settings);
    let check = lab.run(&["upgrade", "--check"]).exits(1);
    let has_cgroup_v1 = lab.try_on("w1", "ls /sys/fs/cgroup").stdout.contains("devices");
    [
        "the PodDisruptionBudget default/tight allows no eviction",
        "no controller recreates: default/alone",
        "Kubernetes 1.32 removes flowschemas in flowcontrol.apiserver.k8s.io/v1beta3",
        "Kubernetes 1.32 has no feature gate KMSv2",
        "kubelet 1.34 has no flag --cloud-config",
        "MiB free in",
        "`kubeadm_download_url` does not fit the stop at kube_version 1.32",
    ]
    .into_iter()
    .chain(has_cgroup_v1.then_some("cgroup v1"))
    .fold(check, Outcome::says);
    lab.inventory = valid;
    lab.on("w1", "rm /filler");
    lab.on("cp1", "kubectl delete poddisruptionbudget/tight pod/alone --grace-period 1");
}

fn a_control_plane_node_is_replaced(lab: &mut Lab) {
    let writer = Writer::of_config_maps(lab);
    lab.run(&["remove-node", "--yes", "cp2"]).exits(0);
    lab.machine("add", "cp2");
    lab.apply();
    assert_eq!(writer.failures(), [""; 0]);
    writer.finish(lab, "cp1", "the replacement of a control-plane node");
    checks::etcd_is_healthy(lab);
}

/// Upstream's releases, which a check does not download.
pub fn is_previewed(lab: &mut Lab) {
    let own = lab.inventory.clone();
    let is_pin = |name: &str| {
        ["kube", "etcd_", "containerd_"].iter().any(|start| name.starts_with(start))
            && ["_version", "_url", "_checksum", "_tag"].iter().any(|end| name.ends_with(end))
    };
    for name in own.variables_where(is_pin).as_object().unwrap().keys() {
        lab.inventory.set("all", json!({ name: null }));
    }
    // With this checksum at the first stop, its kubeadm would count as installed.
    let checksum = own.variable("kubeadm_binary_checksum");
    lab.inventory
        .set("all", json!({ "kube_version": "1.36.4", "kubeadm_binary_checksum": checksum }));
    let check = lab.run(&["upgrade", "--check", "--skip-check", "bare-pods"]);
    lab.inventory = own;
    let check = check
        .exits(0)
        .prints("Stop 1: Kubernetes 1.35.")
        .prints("etcd 3.5.33; no node is drained")
        .prints("update kubeadm 1.35.");
    check.prints("Stop 3: Kubernetes 1.36.4, etcd 3.6.14, containerd 2.3.7; all nodes");
    lab.plan_is_empty();
}
