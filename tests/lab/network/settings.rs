//! kubespray's finer settings and further add-ons before a real API server, with no pod running.

use std::fs;

use bootstrap::base::digest::Digest;
use serde_json::{Value, json};

use super::create;
use super::upstream::{accept, accept_network, idle, put_back};
use crate::harness::{Lab, supplied};

const CILIUM_PODS: [&str; 3] =
    ["DaemonSet/cilium", "DaemonSet/cilium-envoy", "Deployment/cilium-operator"];

fn section(name: &str) -> Value {
    let mut all: Value = serde_saphyr::from_str(include_str!("settings.yaml")).unwrap();
    all[name].take()
}

pub fn of_addons(lab: &mut Lab) {
    put_back(lab, |lab| {
        lab.use_mirror();
        let argocd = [
            "applicationset-controller",
            "dex-server",
            "notifications-controller",
            "redis",
            "repo-server",
            "server",
        ];
        let argocd = argocd.map(|name| format!("Deployment/argocd-{name}"));
        let mut argocd = Vec::from_iter(argocd.iter().map(String::as_str));
        argocd.push("StatefulSet/argocd-application-controller");
        let patches = json!({
            "argocd": idle(&argocd),
            "local-volume-provisioner": idle(&["DaemonSet/local-volume-provisioner"]),
            "multus": idle(&["DaemonSet/kube-multus-ds"]),
            "node-feature-discovery": idle(&[
                "DaemonSet/node-feature-discovery-worker",
                "Deployment/node-feature-discovery-gc",
                "Deployment/node-feature-discovery-master",
            ]),
            "registry": idle(&["Deployment/registry"]),
            "snapshot-controller": idle(&["Deployment/snapshot-controller"]),
        });
        let tags = Vec::from_iter(patches.as_object().unwrap().keys().cloned()).join(",");
        lab.inventory.set("all", json!({ "addon_patches": patches }));
        accept(lab, &tags, section("addons"));
        lab.on("cp1", "kubectl -n gitops get statefulset argocd-application-controller; kubectl get storageclass fast-disks");
        lab.on("w1", "touch /etc/cni/net.d/00-multus.conf");
    });
    lab.on("w1", "test ! -e /etc/cni/net.d/00-multus.conf");
}

pub fn of_networks(lab: &mut Lab) {
    put_back(lab, |lab| {
        lab.use_mirror();
        let hubble = ["Deployment/hubble-relay", "Deployment/hubble-ui"];
        let patches = json!({
            "calico": idle(&["DaemonSet/calico-node", "Deployment/calico-kube-controllers", "Deployment/calico-typha"]),
            "cilium": idle(&[&CILIUM_PODS[..], &hubble].concat()),
            "custom_cni": idle(&CILIUM_PODS),
            "flannel": idle(&["DaemonSet/kube-flannel-ds"]),
        });
        lab.inventory.set("all", json!({ "addon_patches": patches }));
        accept_network(lab, "calico", "vxlan", section("calico"));
        accept_network(lab, "cilium", "vxlan", section("cilium"));
        create(lab, &cilium_crds());
        accept(lab, "cilium-resources", section("cilium_resources"));
        accept(
            lab,
            "cilium",
            json!({ "cilium_encryption_type": "wireguard", "cilium_version": "1.19.3" }),
        );
        an_unpinned_release_is_recorded(lab);

        let repository = format!("file://{}/helm.cilium.io", supplied::mirror().unwrap().display());
        lab.inventory.set("all", section("custom_cni"));
        lab.inventory.set("all", json!({ "kube_network_plugin": "custom_cni", "custom_cni_chart_repository_url": repository }));
        lab.on_all(r#"sed -i -E 's/("plugin": ).*/\1"custom_cni",/; s/("mode": ).*/\1null/' /var/lib/bootstrap/record.json"#);
        accept(lab, "custom_cni", json!({}));
    });
}

/// The operator would create them, and it cannot run here. These have no schema.
fn cilium_crds() -> Vec<Value> {
    let kinds = [
        "LoadBalancerIPPool",
        "BGPClusterConfig",
        "BGPPeerConfig",
        "BGPAdvertisement",
        "BGPNodeConfigOverride",
    ];
    let crd = |kind| {
        let (kind, schema) = (
            format!("Cilium{kind}"),
            json!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true }),
        );
        let plural = format!("{}s", kind.to_lowercase());
        json!({ "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": { "name": format!("{plural}.cilium.io") },
            "spec": { "group": "cilium.io", "scope": "Cluster", "names": { "kind": kind, "plural": plural },
                "versions": [{ "name": "v2", "served": true, "storage": true, "schema": { "openAPIV3Schema": schema } }] } })
    };
    kinds.map(crd).into()
}

fn an_unpinned_release_is_recorded(lab: &mut Lab) {
    let path =
        "raw.githubusercontent.com/flannel-io/flannel/v0.26.7/Documentation/kube-flannel.yml";
    let (manifest, own) =
        (fs::read(supplied::mirror().unwrap().join(path)).unwrap(), lab.dir.join("mirror"));
    let digest = Digest::of(&manifest).to_string();
    fs::create_dir_all(own.join(path).parent().unwrap()).unwrap();
    fs::write(own.join(path), &manifest).unwrap();
    lab.inventory.set(
        "all",
        json!({ "files_repo": format!("file://{}", own.display()), "flannel_version": "0.26.7" }),
    );
    accept_network(lab, "flannel", "vxlan", json!({})).prints(&digest);
    lab.on("cp1", &format!("grep {digest} /var/lib/bootstrap/record.json"));

    // Upstream moves its tag, and another operator has an empty cache.
    fs::write(own.join(path), [&manifest[..], b"# moved"].concat()).unwrap();
    lab.run(&["plan", "--detailed-exitcode", "--tags", "flannel"]).exits(0);
    fs::remove_file(lab.cache.join("sha256").join(&digest)).unwrap();
    lab.run(&["plan"]).exits(1).says(&format!("not {digest}"));
    lab.use_mirror();
}
