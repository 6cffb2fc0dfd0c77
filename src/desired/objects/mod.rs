//! The objects that bootstrap keeps in the API, built as data.

mod coredns;
mod kube_proxy;
mod kubeadm;

use std::collections::BTreeMap;

use serde_json::{Value, json};

pub use kubeadm::{cluster_info, join_objects};

use crate::spec::{Cluster, Node};

const NAMESPACE: &str = "kube-system";
const RBAC: &str = "rbac.authorization.k8s.io/v1";
/// On a pod template: the digest of the pod's configuration, so that a change rolls the pods.
const CONFIG_DIGEST: &str = "bootstrap.k8s/config";

/// Objects that are applied together.
#[derive(Clone, Debug)]
pub struct Bundle {
    pub name: &'static str,
    pub objects: Vec<Value>,
}

pub(super) fn bundles(cluster: &Cluster) -> Result<Vec<Bundle>, String> {
    Ok(vec![
        Bundle { name: "kubeadm", objects: kubeadm::objects(cluster)? },
        Bundle { name: "kube-proxy", objects: kube_proxy::objects(cluster) },
        Bundle { name: "coredns", objects: coredns::objects(cluster)? },
    ])
}

pub(super) fn node_labels(cluster: &Cluster, node: &Node) -> BTreeMap<String, String> {
    let mut labels = BTreeMap::from_iter(kube_proxy::label(cluster, node));
    if node.roles.control_plane {
        labels.insert("node-role.kubernetes.io/control-plane".into(), String::new());
        if !node.roles.worker {
            labels.insert(
                "node.kubernetes.io/exclude-from-external-load-balancers".into(),
                String::new(),
            );
        }
    }
    labels.extend(node.labels.clone());
    labels
}

fn object(api_version: &str, kind: &str, name: &str, body: Value) -> Value {
    let mut object = json!({
        "apiVersion": api_version,
        "kind": kind,
        "metadata": { "name": name, "labels": { "app.kubernetes.io/managed-by": "bootstrap" } },
    });
    if !kind.starts_with("Cluster") {
        object["metadata"]["namespace"] = json!(NAMESPACE);
    }
    json_patch::merge(&mut object, &body);
    object
}

fn service_account(name: &str) -> Value {
    object("v1", "ServiceAccount", name, json!({}))
}

/// Gives a service account the rights of a ClusterRole.
fn cluster_binding(name: &str, role: &str, account: &str) -> Value {
    let body = json!({
        "roleRef": { "apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role },
        "subjects": [{ "kind": "ServiceAccount", "name": account, "namespace": NAMESPACE }],
    });
    object(RBAC, "ClusterRoleBinding", name, body)
}

/// Lets nodes, and machines that join by hand, read one ConfigMap.
fn readable_by_nodes(name: &str, config_map: &str) -> [Value; 2] {
    let group =
        |name| json!({ "apiGroup": "rbac.authorization.k8s.io", "kind": "Group", "name": name });
    let rule = json!({ "apiGroups": [""], "resources": ["configmaps"], "resourceNames": [config_map], "verbs": ["get"] });
    let binding = json!({
        "roleRef": { "apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": name },
        "subjects": [group("system:nodes"), group("system:bootstrappers:kubeadm:default-node-token")],
    });
    [
        object(RBAC, "Role", name, json!({ "rules": [rule] })),
        object(RBAC, "RoleBinding", name, binding),
    ]
}
