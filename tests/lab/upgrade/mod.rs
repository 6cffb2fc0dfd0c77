//! From Kubernetes 1.33 with older etcd and containerd to the lab's own releases, and back.

mod etcd;
pub mod route;

use serde_json::json;

use crate::checks::{self, CORDONED};
use crate::harness::Shape::{External, Ha, Single};
use crate::harness::State::{Bare, Spent};
use crate::harness::{Lab, Release, Scenario, Witness, Writer, figure};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("slow::upgrade::under_load", Ha, Bare, under_load),
        Scenario::new("slow::upgrade::killed_halfway", Single, Bare, killed_halfway),
        Scenario::new("slow::upgrade::external_etcd", External, Bare, under_load),
        Scenario::new("slow::upgrade::from_1_31", Ha, Bare, route::from_1_31),
        Scenario::new("slow::upgrade::etcd_3_6", Single, Bare, etcd::to_3_6_and_back)
            .given(etcd::archive(etcd::STEPPING_STONE), "etcd 3.5.33 in LAB_FILES_REPO")
            .given(etcd::archive(etcd::TARGET), "etcd 3.6.14 in LAB_FILES_REPO"),
    ]
}

/// Builds the older cluster, and returns both releases.
fn build_older(lab: &mut Lab) -> (Release, Release) {
    let (old, new) = (Release::older(lab.shape), Release::current(lab.shape));
    old.write_to(&mut lab.inventory);
    lab.finish();
    lab.state = Spent;
    runs(lab, &old);
    (old, new)
}

/// Asks the binaries, not the records.
#[track_caller]
pub fn runs(lab: &Lab, release: &Release) {
    let (kube, containerd) = (release.version("kube"), release.version("containerd"));
    let fields = "{range .items[*].status.nodeInfo}{.kubeletVersion} {.containerRuntimeVersion}{\"\\n\"}{end}";
    lab.await_on("cp1", &format!(
        "nodes=$(kubectl get nodes -o jsonpath='{fields}'); ! echo \"$nodes\" | grep -v '^v{kube}.* containerd://{containerd}'"
    ));
    for node in lab.control_plane() {
        let answer = lab.on(&node, "kubectl --server https://127.0.0.1:6443 get --raw /version");
        assert!(answer.contains(&format!("\"v{kube}")), "{node}: {answer}");
    }
    for node in lab.inventory.members("etcd") {
        let status = lab.on(&node, &format!("{} endpoint status", checks::etcdctl(lab)));
        assert!(status.contains(&release.version("etcd")), "{node}: {status}");
    }
    lab.await_on("cp1", &format!(
        "images=$(kubectl -n kube-system get pods -o jsonpath='{{..containers[*].image}}' | xargs -n1 | grep /kube- | grep -v /calico/)
         ! echo \"$images\" | grep -v :v{kube}"
    ));
}

fn under_load(lab: &mut Lab) {
    let (_, new) = build_older(lab);
    let witness = Witness::start(lab);
    lab.on(
        "cp1",
        "kubectl create poddisruptionbudget witness --selector app=witness --min-available 1",
    );
    new.write_to(&mut lab.inventory);
    let writer = Writer::of_config_maps(lab);
    figure("upgrading", lab.apply().took);
    writer.finish(lab, "cp1", "an upgrade");
    runs(lab, &new);
    checks::nodes_are_ready(lab);
    checks::etcd_is_healthy(lab);
    assert_eq!(lab.on("cp1", CORDONED), "");
    witness.check(lab);
}

fn killed_halfway(lab: &mut Lab) {
    lab.machine("add", "w1");
    lab.inventory.add("w1", &["kube_node"]);
    let (old, new) = build_older(lab);
    let witness = Witness::start(lab);
    lab.on("cp1", "kubectl cordon w1");

    // L7
    lab.fail_with(json!({ "kube_version": "1.35.0" })).says("apply 1.34, then 1.35 in turn");
    new.write_to(&mut lab.inventory);
    lab.run(&["apply"]).exits(1).says("--yes");

    let snapshot = "sha256sum /var/lib/bootstrap/upgrade/*";
    kill_after(lab, &["apply", "--yes"], "cp1: restart etcd");
    let kept = lab.on("cp1", snapshot);
    kill_after(lab, &["apply", "--yes"], "cp1: drain the node");
    assert_eq!(lab.on("cp1", CORDONED), "node/cp1\nnode/w1");
    figure("finishing an upgrade", lab.apply().took);
    runs(lab, &new);
    assert_eq!(lab.on("cp1", CORDONED), "node/w1");
    assert_eq!(lab.on("cp1", snapshot), kept, "the snapshot from before the upgrade is gone");
    witness.check(lab);

    lab.on("cp1", "kubectl create configmap too-late");
    lab.run(&["rollback", "--yes"]).exits(1).says("set `kube_version: 1.33.4`");
    let back = old.with_runtime_of(&new);
    back.write_to(&mut lab.inventory);
    lab.run(&["apply", "--yes"]).exits(1).says("bootstrap rollback");
    lab.run(&["rollback"]).exits(1).prints("Every write since").says("--yes");
    figure("rolling back", lab.run(&["rollback", "--yes"]).exits(0).took);
    runs(lab, &back);
    lab.on("cp1", "kubectl get configmaps -o name | { ! grep too-late; }");
    assert_eq!(lab.on("cp1", CORDONED), "node/w1");
    witness.check(lab);
    lab.plan_is_empty();
    lab.run(&["rollback", "--yes"]).exits(1).says("would only lose data");
}

fn kill_after(lab: &mut Lab, command: &[&str], step: &str) {
    let mut apply = lab.start(command);
    apply.until(step, |printed| {
        printed.lines().any(|it| it.starts_with("done ") && it.contains(step))
    });
    checks::kill_midway(&mut apply);
}
