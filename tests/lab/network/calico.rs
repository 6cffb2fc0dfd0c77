//! Upstream's calico, from images that are supplied by hand.

use std::path::PathBuf;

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

pub fn version() -> &'static str {
    supplied::tag("calico/node").trim_start_matches('v')
}

fn choose(lab: &mut Lab) {
    lab.state = State::Spent;
    lab.use_mirror();
    let calico = json!({ "kube_network_plugin": "calico", "calico_version": version(), "calico_node_extra_envs": without_bpf() });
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

pub fn typha_and_nftables(lab: &mut Lab) {
    choose(lab);
    lab.keep_images(&["calico"]);
    let settings = json!({
        "typha_enabled": true, "typha_prometheusmetricsenabled": true, "calico_felix_prometheusmetricsenabled": true,
        "kube_proxy_mode": "nftables", "calico_nftable_mode": "Enabled", "calico_ipam_strictaffinity": true,
        "calico_node_memory_limit": "700M",
    });
    lab.inventory.set("all", settings);
    lab.apply().says("done    cluster: check the pod network");
    checks::pod_reaches_service(lab, "w1", "cp1");
    lab.on("w1", "nft list table ip calico | grep -q cali-; curl -fsS localhost:9091/metrics | grep -q '^felix_active_local_endpoints [1-9]'");
    let typha = "$(kubectl -n kube-system get pods -l k8s-app=calico-typha -o jsonpath={..podIP})";
    lab.await_on(
        "cp1",
        &format!("curl -fsS {typha}:9093/metrics | grep '^typha_connections_active [2-9]'"),
    );

    lab.fail_with(json!({ "calico_ipam_host_local": true })).says("host-local IPAM would hand out");
    lab.inventory.set("all", json!({ "typha_enabled": null }));
    lab.apply().prints("remove Deployment kube-system/calico-typha");
    checks::pod_reaches_service(lab, "cp1", "w1");
}

/// A router outside the cluster learns the service CIDR, and reaches a Service through it.
pub fn host_local_and_advertisements(lab: &mut Lab) {
    choose(lab);
    lab.keep_images(&["calico"]);
    lab.machine("add", "w2");
    let router = json!({ "router_id": address("w2"), "as": 64600, "scope": "global" });
    let settings = json!({
        "calico_ipam_host_local": true, "calico_network_backend": "bird", "calico_vxlan_mode": "Never",
        "calico_advertise_cluster_ips": true, "calico_advertise_service_external_ips": ["198.51.100.0/28"],
    });
    lab.inventory.set("all", settings);
    lab.apply().says("done    cluster: check the pod network");
    checks::pod_reaches_service(lab, "w1", "cp1");
    let ip = lab.on("cp1", "kubectl get pod client-w1 -o jsonpath={.status.podIP}");
    lab.on("w1", &format!("test -e /var/lib/cni/networks/k8s-pod-network/{ip}"));

    let peer = json!({ "apiVersion": "crd.projectcalico.org/v1", "kind": "BGPPeer", "metadata": { "name": "router" },
        "spec": { "peerIP": router["router_id"], "asNumber": router["as"] } });
    create(lab, &[peer]);
    lab.feed(
        "w2",
        supplied::archive("calico/node"),
        "mkdir /root/image /root/calico && tar -C /root/image -x",
    );
    lab.on("w2", &format!(
        "cd /root/calico; for layer in ../image/*.tar; do tar -xf $layer; done
         echo 'router id {own}; protocol device {{}}; protocol kernel {{ export all; }};
           protocol bgp {{ local as 64600; neighbor {w1} as 64512; import all; export none; }}' > bird.conf
         systemd-run --quiet chroot /root/calico bird -f -c /bird.conf -s /bird.ctl",
        own = address("w2"),
        w1 = address("w1"),
    ));
    lab.await_on("w2", "ip route show proto bird | grep 198.51.100.0/28");
    let service = lab.on("cp1", "kubectl get service web-cp1 -o jsonpath={.spec.clusterIP}");
    assert_eq!(lab.await_on("w2", &format!("curl -fsS --max-time 3 {service}")), "from cp1");
}

/// A manifest of the release that the images are of.
pub fn upstream_file(name: &str) -> PathBuf {
    let repository =
        supplied::mirror().unwrap().join("raw.githubusercontent.com/projectcalico/calico");
    repository.join(format!("v{}/manifests/{name}", version()))
}

/// The user's own copy of calico's manifest, in which nothing keeps it from the CNI plugins.
pub fn as_a_custom_cni(lab: &mut Lab) {
    lab.state = State::Spent;
    lab.keep_images(&["calico"]);
    let manifest = upstream_file("calico.yaml");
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
