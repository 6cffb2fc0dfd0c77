//! kube-proxy: one DaemonSet for each distinct configuration among the nodes.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::{CONFIG_DIGEST, cluster_binding, object, readable_by_nodes, service_account};
use crate::base::digest::Digest;
use crate::k8s::object::ObjectId;
use crate::k8s::{kubeconfig, yaml};
use crate::model::{Cluster, Node};

/// The node label that selects a DaemonSet, on nodes with non-default settings.
const VARIANT: &str = "bootstrap.k8s/kube-proxy";
const NO_PROXY: &str = "none";
const CONFIG_DIR: &str = "/var/lib/kube-proxy";

type Settings = Map<String, Value>;

/// The control plane's settings are the default, because workers come and go.
fn default_settings(cluster: &Cluster) -> Option<&Settings> {
    cluster.control_plane_nodes().next()?.kube_proxy.as_ref()
}

/// A variant is named after its first node, so that changing its settings rolls its pods.
fn variant(cluster: &Cluster, node: &Node) -> Option<String> {
    if node.kube_proxy.as_ref() == default_settings(cluster) {
        return None;
    }
    if node.kube_proxy.is_none() {
        return Some(NO_PROXY.into());
    }
    let first = cluster.kubernetes_nodes().find(|other| other.kube_proxy == node.kube_proxy)?;
    Some(Digest::of(&first.name).short())
}

pub(super) fn label(cluster: &Cluster, node: &Node) -> Option<(String, String)> {
    node.roles
        .kubernetes()
        .then(|| variant(cluster, node))?
        .map(|variant| (VARIANT.into(), variant))
}

pub(super) fn objects(cluster: &Cluster) -> Vec<Value> {
    let variants: BTreeMap<_, _> = cluster
        .kubernetes_nodes()
        .filter_map(|node| Some((variant(cluster, node), node.kube_proxy.as_ref()?)))
        .collect();
    if variants.is_empty() {
        return Vec::new();
    }
    let mut objects = vec![
        service_account("kube-proxy"),
        cluster_binding("kubeadm:node-proxier", "system:node-proxier", "kube-proxy"),
    ];
    objects.extend(readable_by_nodes("kube-proxy", "kube-proxy"));
    objects.extend(
        variants
            .iter()
            .flat_map(|(variant, settings)| workload(cluster, variant.as_deref(), settings)),
    );
    objects
}

fn name(variant: Option<&str>) -> String {
    variant.map_or("kube-proxy".into(), |variant| format!("kube-proxy-{variant}"))
}

/// The ConfigMap that a node with these labels uses.
pub(crate) fn config_map(labels: &BTreeMap<String, String>) -> ObjectId {
    let name = name(labels.get(VARIANT).map(String::as_str));
    ObjectId::of(&object("v1", "ConfigMap", &name, json!({})))
}

fn workload(cluster: &Cluster, variant: Option<&str>, settings: &Settings) -> [Value; 2] {
    let name = name(variant);
    let config = configuration(cluster, settings);
    let data = json!({ "config.conf": yaml::to_string(&config), "kubeconfig.conf": in_cluster_kubeconfig(cluster) });
    let placement = match variant {
        Some(variant) => json!({ "key": VARIANT, "operator": "In", "values": [variant] }),
        None => json!({ "key": VARIANT, "operator": "DoesNotExist" }),
    };
    let mut container = json!({
        "name": "kube-proxy",
        "image": cluster.images.kube_proxy,
        "command": ["/usr/local/bin/kube-proxy", format!("--config={CONFIG_DIR}/config.conf"), "--hostname-override=$(NODE_NAME)"],
        "env": [{ "name": "NODE_NAME", "valueFrom": { "fieldRef": { "fieldPath": "spec.nodeName" } } }],
        "securityContext": { "privileged": true },
        "volumeMounts": [
            { "name": "config", "mountPath": CONFIG_DIR },
            { "name": "xtables-lock", "mountPath": "/run/xtables.lock" },
            { "name": "lib-modules", "mountPath": "/lib/modules", "readOnly": true },
        ],
    });
    if let Some(probe) = health_probe(&config) {
        container["startupProbe"] = probe;
    }
    let pod = json!({
        "serviceAccountName": "kube-proxy",
        "priorityClassName": "system-node-critical",
        "hostNetwork": true,
        "nodeSelector": { "kubernetes.io/os": "linux" },
        "affinity": { "nodeAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": {
            "nodeSelectorTerms": [{ "matchExpressions": [placement] }],
        }}},
        "tolerations": [{ "operator": "Exists" }],
        "containers": [container],
        "volumes": [
            { "name": "config", "configMap": { "name": name } },
            { "name": "xtables-lock", "hostPath": { "path": "/run/xtables.lock", "type": "FileOrCreate" } },
            { "name": "lib-modules", "hostPath": { "path": "/lib/modules" } },
        ],
    });
    let labels = json!({ "k8s-app": name });
    let daemon_set = json!({
        "metadata": { "labels": labels },
        "spec": {
            "selector": { "matchLabels": labels },
            "updateStrategy": { "type": "RollingUpdate", "rollingUpdate": { "maxUnavailable": 1 } },
            "template": {
                "metadata": { "labels": labels, "annotations": { CONFIG_DIGEST: Digest::of_data(&data).short() } },
                "spec": pod,
            },
        },
    });
    [
        object("v1", "ConfigMap", &name, json!({ "data": data })),
        object("apps/v1", "DaemonSet", &name, daemon_set),
    ]
}

fn configuration(cluster: &Cluster, settings: &Settings) -> Value {
    let pod_ranges: Vec<_> = cluster.network.pod_ranges.iter().map(ToString::to_string).collect();
    let mut config = json!({
        "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
        "kind": "KubeProxyConfiguration",
        "clusterCIDR": pod_ranges.join(","),
        "clientConnection": { "kubeconfig": format!("{CONFIG_DIR}/kubeconfig.conf") },
    });
    json_patch::merge(&mut config, &Value::Object(settings.clone()));
    config
}

/// Without it a pod that crashes at once would count as ready, and the rollout would go on.
fn health_probe(config: &Value) -> Option<Value> {
    let bound: std::net::SocketAddr =
        config["healthzBindAddress"].as_str().unwrap_or("0.0.0.0:10256").parse().ok()?;
    let mut request = json!({ "path": "/livez", "port": bound.port() });
    if !bound.ip().is_unspecified() {
        request["host"] = json!(bound.ip());
    }
    Some(
        json!({ "httpGet": request, "periodSeconds": 1, "timeoutSeconds": 5, "failureThreshold": 300 }),
    )
}

/// The `kubernetes` Service does not work before kube-proxy does, so it dials the endpoint.
fn in_cluster_kubeconfig(cluster: &Cluster) -> String {
    let account = "/var/run/secrets/kubernetes.io/serviceaccount";
    kubeconfig::document(
        "default",
        json!({ "server": cluster.endpoint.url(), "certificate-authority": format!("{account}/ca.crt") }),
        "default",
        json!({ "tokenFile": format!("{account}/token") }),
    )
}
