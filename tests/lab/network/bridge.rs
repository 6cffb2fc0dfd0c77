//! The bridge network's two modes, and the check that proves them.

use serde_json::json;

use super::switching::switch;
use crate::checks;
use crate::harness::{Lab, State};

pub fn direct_passes_the_check(lab: &mut Lab) {
    lab.finish().says("done    cluster: check the pod network");
    checks::pod_reaches_service(lab, "cp1", "w1");

    // The pods' own packets alone, and in one direction.
    let rule = "FORWARD -s 10.233.65.0/24 -d 10.233.64.0/24 -p tcp --dport 9153 -j DROP";
    lab.on("w1", &format!("iptables -I {rule}"));
    let status = lab.run(&["status", "--check-network", "-e", "health_timeout=12s"]).exits(1);
    lab.on("w1", &format!("iptables -D {rule}"));
    let status = status.prints("a pod on w1 cannot reach a pod on cp1");
    assert!(
        !status.stdout.contains("a pod on cp1 cannot") && !status.stdout.contains("DNS"),
        "{status}"
    );
    lab.await_on("cp1", "test -z \"$(kubectl get all,cm -A -l bootstrap-network-check -o name)\"");

    let before = lab.inventory.clone();
    lab.inventory.set("all", json!({ "kube_proxy_mode": "ipvs" }));
    if lab.try_on("w1", "test -e /proc/net/ip_vs").result().is_err() {
        lab.run(&["plan"]).exits(1).says("is ipvs, which the kernel of");
    }
    lab.inventory = before;
}

pub fn vxlan_crosses_a_router(lab: &mut Lab) {
    let near = lab.inventory.clone();
    lab.machine("add", "far1");
    lab.inventory.add("far1", &["kube_node"]);
    lab.run(&["apply", "--yes"])
        .exits(1)
        .says("is outside the subnet of")
        .says("bridge_backend: vxlan");
    lab.on("far1", "test ! -e /var/lib/bootstrap/record.json");

    lab.inventory = near;
    switch(lab, "bridge", "vxlan");
    lab.inventory.add("far1", &["kube_node"]);
    lab.apply().says("done    cluster: check the pod network");
    checks::pod_reaches_service(lab, "far1", "w1");
    lab.on("far1", "ip route get 10.233.65.2 | grep bootstrap.vxlan; ip route get 10.77.0.21 | grep 'via 10.77.1.1'");

    lab.on("w1", "ip link delete bootstrap.vxlan");
    lab.apply()
        .prints("bootstrap-routes fails its health check")
        .says("done    cluster: check the pod network");
    lab.state = State::Spent;
}
