//! Upstream's calico, from images that are supplied by hand.

use serde_json::{Value, json};

use super::create;
use super::switching::{start_workload, switch_under_load};
use crate::checks;
use crate::harness::{Lab, State, address, figure, supplied};

const CALICO_TRACES: &str = "cali|k8s-pod-network|proto 80";

/// Nodes on the host's kernel must load no BPF binaries, and a felix built without cgo cannot.
pub fn without_bpf() -> Value {
    json!({ "FELIX_DebugSkipCTLBCleanup": "true", "FELIX_XDPENABLED": "false" })
}

fn choose(lab: &mut Lab) {
    lab.state = State::Spent;
    lab.use_mirror();
    let calico =
        json!({ "kube_network_plugin": "calico", "calico_node_extra_envs": without_bpf() });
    lab.inventory.set("all", calico);
}

/// calico's image has CNI plugins of its own, which it offers the node at every start.
fn a_restart_leaves_no_drift(lab: &mut Lab) {
    let pods = "kubectl -n kube-system";
    lab.on("cp1", &format!("{pods} delete pods -l k8s-app=calico-node"));
    lab.await_on("cp1", &format!("{pods} wait --for condition=Ready pods -l k8s-app=calico-node"));
    checks::plan_becomes_empty(lab);
}

pub fn on_five_nodes(lab: &mut Lab) {
    choose(lab);
    lab.keep_images(&["calico"]);
    let apply = lab.finish().says("done    cluster: check the pod network");
    figure("ha with calico", apply.took);
    checks::pod_reaches_service(lab, "w1", "w2");

    let ask = "kubectl exec client-w1 -- busybox timeout 2 busybox wget -qO- http://web-w2";
    let policy = |from: &str| {
        json!({ "apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": { "name": "guard" },
            "spec": { "podSelector": { "matchLabels": { "app": "web-w2" } },
                "ingress": [{ "from": [{ "podSelector": { "matchLabels": { "app": from } } }] }] } })
    };
    create(lab, &[policy("nobody")]);
    lab.await_on("cp1", &format!("kubectl exec client-w1 -- busybox true; ! {ask}"));
    create(lab, &[policy("client-w1")]);
    assert_eq!(lab.await_on("cp1", ask), "from w2");
    a_restart_leaves_no_drift(lab);
}

pub fn from_flannel_and_back(lab: &mut Lab) {
    choose(lab);
    lab.keep_images(&["calico", "flannel"]);
    lab.inventory.set("all", json!({ "kube_network_plugin": "flannel" }));
    lab.finish();
    start_workload(lab);
    switch_under_load(lab, "calico", "vxlan", r"flannel|cbr0|cni0");
    lab.on("w1", "ip -d link show vxlan.calico");
    switch_under_load(lab, "flannel", "vxlan", CALICO_TRACES);
}

pub fn route_reflectors(lab: &mut Lab) {
    choose(lab);
    lab.keep_images(&["calico"]);
    lab.machine("add", "w2");
    lab.inventory.add("w2", &["calico_rr"]);
    let bgp = json!({ "calico_network_backend": "bird", "calico_vxlan_mode": "Never", "cluster_id": "1.0.0.1" });
    lab.inventory.set("all", bgp);
    lab.apply().says("done    cluster: check the pod network");
    checks::pod_reaches_service(lab, "w1", "cp1");
    // With no mesh, w1 has cp1's routes from the reflector.
    let peers = lab.on("w1", "ss -Htn state established '( dport = :179 or sport = :179 )'");
    assert!(peers.contains(&address("w2")) && !peers.contains(&address("cp1")), "{peers}");
    lab.on("w1", &format!("ip route show proto bird | grep 'via {}'", address("cp1")));
}

/// The user's own copy of calico's manifest, in which nothing keeps it from the CNI plugins.
pub fn as_a_custom_cni(lab: &mut Lab) {
    lab.state = State::Spent;
    lab.keep_images(&["calico"]);
    let pattern =
        supplied::mirror().unwrap().join("*/projectcalico/calico/*/manifests/calico.yaml");
    let manifest = glob::glob(pattern.to_str().unwrap()).unwrap().next().unwrap().unwrap();
    let mut env = without_bpf();
    json_patch::merge(
        &mut env,
        &json!({ "CALICO_IPV4POOL_IPIP": "Never", "CALICO_IPV4POOL_CIDR": "10.233.64.0/18" }),
    );
    let env = env
        .as_object()
        .unwrap()
        .iter()
        .map(|(name, value)| json!({ "name": name, "value": value }));
    let patch = json!({ "target": "DaemonSet/calico-node", "container": "calico-node", "merge": { "env": Value::from_iter(env) } });
    let custom = json!({
        "kube_network_plugin": "custom_cni", "custom_cni_manifests": [manifest], "addon_patches": { "custom_cni": [patch] },
    });
    lab.inventory.set("all", custom);
    lab.finish();
    a_restart_leaves_no_drift(lab);
}
