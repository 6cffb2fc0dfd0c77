//! The slower suite.

use serde_json::json;

use crate::checks;
use crate::harness::Shape::{Ha, Single};
use crate::harness::State::{Bare, Built, Spent};
use crate::harness::{Lab, Running, Scenario, figure, lab_command};

const POINTS: usize = 10;

pub fn scenarios() -> Vec<Scenario> {
    let killed = (1..=POINTS).map(|point| {
        let name = format!("slow::killed_at_point_{point:02}");
        // Five nodes take three times as long as one, so they get the points where they differ.
        let shape = if [7, 9].contains(&point) { Ha } else { Single };
        Scenario::new(name, shape, Bare, move |lab| killed_at(lab, point))
    });
    let others = [
        Scenario::new("slow::a_node_comes_back", Ha, Built, a_node_comes_back),
        Scenario::new("slow::kubeadm_join_by_hand", Ha, Built, kubeadm_join_by_hand),
        Scenario::new("slow::single_grows", Single, Built, single_grows),
    ];
    killed.chain(others).collect()
}

fn killed_at(lab: &mut Lab, point: usize) {
    let total = lab.run(&["plan", "--json"]).exits(0).json()["steps"].as_array().unwrap().len();
    let steps = total * point / (POINTS + 1);
    let mut apply = lab.start(&["apply", "--yes"]);
    apply.until(&format!("{steps} finished steps"), |printed| {
        printed.lines().filter(|line| line.starts_with("done    ")).count() >= steps
    });
    checks::kill_midway(&mut apply);
    figure(&format!("finishing after {steps} of {total} steps"), lab.finish().took);
    checks::etcd_is_healthy(lab);
    let workers = lab.inventory.members("kube_node");
    checks::pod_reaches_service(lab, &workers[0], &workers[workers.len() - 1]);
}

fn a_node_comes_back(lab: &mut Lab) {
    let routes = "ip route show proto 112";
    let before = lab.on("w2", routes);
    assert_eq!(before.lines().count(), 4, "{before}");
    lab.machine("kill", "w2");
    lab.machine("start", "w2");
    lab.await_on(
        "w2",
        "systemctl is-active bootstrap-routes containerd kubelet | grep -cx active | grep -x 3",
    );
    assert_eq!(lab.on("w2", routes), before);
    checks::pod_reaches_service(lab, "w1", "w2");
    lab.plan_is_empty();
}

fn kubeadm_join_by_hand(lab: &mut Lab) {
    lab.state = Spent;
    lab.machine("add", "w3");

    // What kubeadm's manual has people install first. A neighbour has the binaries.
    let pack = "tar -C / -c usr/local/bin opt/cni/bin etc/containerd etc/systemd/system/containerd.service";
    let mut archive = Running::start(lab_command().args(["ssh", "w1", pack]), &lab.dir.join("tar"));
    assert!(archive.wait().status.success(), "{}", archive.read("stderr"));
    lab.feed("w3", &archive.dir.join("stdout"), "tar -C / -x");
    let network = json!({
        "cniVersion": "1.0.0",
        "name": "by-hand",
        "plugins": [{ "type": "bridge", "ipam": { "type": "host-local", "subnet": "10.233.127.0/24" } }],
    });
    lab.on(
        "w3",
        &format!("mkdir -p /etc/cni/net.d; echo '{network}' > /etc/cni/net.d/10.conflist"),
    );
    lab.on("w3", include_str!("by-hand.sh"));
    for image in ["pause", "kube-proxy"] {
        let archive = Lab::files().join(format!("artifacts/images/{image}.tar"));
        lab.feed("w3", &archive, "ctr -n k8s.io images import --local -");
    }

    let join = lab.on("cp1", "kubeadm token create --print-join-command");
    lab.on("w3", &format!("{join} --ignore-preflight-errors SystemVerification"));
    lab.await_on("cp1", "kubectl wait --for condition=Ready --timeout 5s node/w3");
    lab.run(&["apply", "--yes"]).exits(0);
    lab.on("cp1", "kubectl wait --for condition=Ready --timeout 5s node/w3");
}

fn single_grows(lab: &mut Lab) {
    lab.state = Spent;
    lab.on("cp1", "kubectl create configmap from-before");
    for node in ["cp2", "cp3"] {
        lab.machine("add", node);
        lab.inventory.add(node, &["kube_control_plane", "etcd"]);
    }
    lab.machine("add", "w1");
    lab.inventory.add("w1", &["kube_node"]);

    lab.run(&["apply"]).exits(1).says("--yes");
    lab.on("cp2", "test ! -e /etc/kubernetes");
    figure("growing from one node to four", lab.apply().took);
    checks::nodes_are_ready(lab);
    checks::etcd_is_healthy(lab);
    checks::certificates_are_right(lab);
    lab.on("cp3", "kubectl --server https://127.0.0.1:6443 get configmap from-before");
    checks::pod_reaches_service(lab, "w1", "cp1");
}
