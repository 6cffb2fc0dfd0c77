//! Upstream's manifests and charts before a real API server. None of their pods may start: they
//! have no images, and cilium's would load BPF binaries into the host's kernel.

use std::fs;
use std::path::{Path, PathBuf};

use bootstrap::base::digest::Digest;
use serde_json::{Value, json};

use crate::harness::{Lab, Outcome};

pub fn at_hand() -> PathBuf {
    concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/upstream/manifests").into()
}

pub fn source(path: &Path) -> Value {
    let path = path.canonicalize().unwrap();
    json!([{ "url": format!("file://{}", path.display()), "checksum": Digest::of(fs::read(path).unwrap()) }])
}

/// Patches that leave these workloads without pods.
pub fn idle(targets: &[&str]) -> Value {
    let patch = |target: &&str| match target.split('/').next() {
        Some("DaemonSet") => {
            json!({ "target": target, "pod": true, "merge": { "nodeSelector": { "lab.test/nowhere": "true" } } })
        }
        Some("Deployment" | "StatefulSet") => {
            json!({ "target": target, "merge": { "spec": { "replicas": 0 } } })
        }
        _ => json!({ "target": target, "merge": { "webhooks": [{ "$patch": "replace" }] } }),
    };
    targets.iter().map(patch).collect()
}

/// Applies the objects alone, which must leave nothing to do.
#[track_caller]
pub fn accept(lab: &mut Lab, tags: &str, variables: Value) -> Outcome {
    lab.inventory.set("all", variables);
    let apply = lab.run(&["apply", "--yes", "--tags", tags]).exits(0).prints(" manifests");
    lab.run(&["plan", "--detailed-exitcode", "--tags", tags]).exits(0);
    apply
}

/// The nodes keep the bridge network; only their records say otherwise.
#[track_caller]
pub fn accept_network(lab: &mut Lab, plugin: &str, mode: &str, mut variables: Value) -> Outcome {
    record_network(lab, plugin, mode);
    variables["kube_network_plugin"] = plugin.into();
    accept(lab, plugin, variables)
}

fn record_network(lab: &Lab, plugin: &str, mode: &str) {
    let edit = format!(r#"s/("plugin": ).*/\1"{plugin}",/; s/("mode": ).*/\1"{mode}"/"#);
    lab.on_all(&format!("sed -i -E '{edit}' /var/lib/bootstrap/record.json"));
}

pub fn put_back(lab: &mut Lab, body: impl FnOnce(&mut Lab)) {
    let before = lab.inventory.clone();
    body(lab);
    let strangers =
        "kubectl get pods -A --no-headers | grep -E 'calico|cilium|flannel|metallb' || true";
    assert_eq!(lab.on("cp1", strangers), "");
    lab.inventory = before;
    record_network(lab, "bridge", "direct");
    lab.apply().prints("These objects are kept, as deleting them may lose data");
    let workloads = lab.on("cp1", "kubectl get deployments,daemonsets,statefulsets -A -o name");
    assert_eq!(workloads, "deployment.apps/coredns\ndaemonset.apps/kube-proxy");
}

pub fn those_at_hand_are_accepted(lab: &mut Lab) {
    put_back(lab, |lab| {
        let source = |file| source(&at_hand().join(file));
        let sources = json!({
            "calico": source("calico-v3.32.1.yaml"),
            "flannel": source("flannel-v0.28.9.yaml"),
            "metallb": source("metallb-v0.16.1.yaml"),
            "local-path-provisioner": source("local-path-provisioner-v0.0.37.yaml"),
        });
        let mut metallb = idle(&["Deployment/controller", "DaemonSet/speaker"]);
        metallb.as_array_mut().unwrap().extend([
            json!({ "target": "ValidatingWebhookConfiguration/metallb-webhook-configuration", "remove": true }),
            json!({ "target": "CustomResourceDefinition/bgppeers.metallb.io", "merge": { "spec": { "conversion": null } } }),
        ]);
        let patches = json!({
            "calico": idle(&["DaemonSet/calico-node", "Deployment/calico-kube-controllers"]),
            "flannel": idle(&["DaemonSet/kube-flannel-ds"]),
            "metallb": metallb,
            "local-path-provisioner": idle(&["Deployment/local-path-provisioner"]),
        });
        lab.inventory.set("all", json!({ "addon_sources": sources, "addon_patches": patches }));
        let peer = json!({ "peer_address": "192.0.2.1", "peer_asn": 64512, "my_asn": 64513, "address_pool": ["far"], "communities": ["quiet"] });
        let config = json!({
            "address_pools": { "near": { "ip_range": ["10.77.0.200-10.77.0.210"] }, "far": { "ip_range": ["198.51.100.0/28"] } },
            "layer2": ["near"],
            "layer3": { "defaults": { "hold_time": "120s" }, "communities": { "quiet": "65535:65282" }, "metallb_peers": { "router": peer } },
        });
        let addons = json!({
            "metallb_enabled": true, "metallb_config": config, "local_path_provisioner_enabled": true,
            "enable_nodelocaldns": false,
        });
        accept(lab, "metallb,local-path-provisioner", addons);
        // A field that cannot change.
        accept(
            lab,
            "local-path-provisioner",
            json!({ "local_path_provisioner_reclaim_policy": "Retain" }),
        );
        accept_network(lab, "flannel", "vxlan", json!({}));
        let peers = json!([{ "router_id": "192.0.2.1", "as": 64600, "scope": "global" }]);
        let bgp = json!({
            "calico_network_backend": "bird", "calico_vxlan_mode": "Never", "calico_ipip_mode": "CrossSubnet",
            "peer_with_router": true, "peers": peers,
        });
        accept_network(lab, "calico", "ipip", bgp);
        lab.on("cp1", "kubectl get ippool default-pool -o yaml | grep 'cidr: 10.233.64.0/18'; kubectl get bgppeers.crd.projectcalico.org global-192.0.2.1");
    });
}

pub fn the_others_are_accepted(lab: &mut Lab) {
    put_back(lab, |lab| {
        lab.use_mirror();
        let webhooks = [
            "ValidatingWebhookConfiguration/cert-manager-webhook",
            "MutatingWebhookConfiguration/cert-manager-webhook",
        ];
        let managers = [
            "Deployment/cert-manager",
            "Deployment/cert-manager-cainjector",
            "Deployment/cert-manager-webhook",
        ];
        let patches = json!({
            "calico": idle(&["DaemonSet/calico-node", "Deployment/calico-kube-controllers"]),
            "cilium": idle(&["DaemonSet/cilium", "DaemonSet/cilium-envoy", "Deployment/cilium-operator"]),
            "cert-manager": idle(&[&managers[..], &webhooks].concat()),
            "dns-autoscaler": idle(&["Deployment/dns-autoscaler"]),
            "ingress-nginx": idle(&["DaemonSet/ingress-nginx-controller"]),
            "node-problem-detector": idle(&["DaemonSet/node-problem-detector"]),
            "nodelocaldns": idle(&["DaemonSet/nodelocaldns"]),
        });
        let addons = json!({
            "addon_patches": patches, "cert_manager_enabled": true, "enable_dns_autoscaler": true, "enable_nodelocaldns": true,
            "gateway_api_enabled": true, "ingress_nginx_enabled": true, "node_problem_detector_enabled": true,
        });
        accept(
            lab,
            "cert-manager,dns-autoscaler,gateway-api,ingress-nginx,node-problem-detector,nodelocaldns",
            addons,
        );
        let off = json!({ "cert_manager_enabled": false, "gateway_api_enabled": false, "enable_nodelocaldns": false });
        accept_network(lab, "cilium", "vxlan", off);
        accept_network(
            lab,
            "cilium",
            "native",
            json!({ "cilium_tunnel_mode": "disabled", "cilium_auto_direct_node_routes": true, "cilium_kube_proxy_replacement": true }),
        );
        accept_network(lab, "calico", "vxlan", json!({}));
    });
}
