//! What kubeadm keeps in a cluster, so that `kubeadm join` and `kubeadm upgrade` work by hand.

use serde_json::{Value, json};

use super::{RBAC, object, readable_by_nodes};
use crate::desired::kubeadm;
use crate::k8s::object::ObjectId;
use crate::k8s::yaml;
use crate::model::Cluster;

pub(super) fn objects(cluster: &Cluster) -> Result<Vec<Value>, String> {
    let config_map = |name, key: &str, text: String| {
        object("v1", "ConfigMap", name, json!({ "data": { key: text } }))
    };
    let mut objects = vec![config_map(
        "kubeadm-config",
        "ClusterConfiguration",
        yaml::to_string(&kubeadm::shared(cluster)?),
    )];
    // Nodes that bootstrap manages have their own copy; this one is for those that join by hand.
    let workers_first = cluster
        .nodes
        .values()
        .filter(|node| node.roles.worker)
        .chain(cluster.control_plane_nodes());
    if let Some(machine) = workers_first.filter_map(|node| node.machine.as_ref()).next() {
        // A node that is joined by hand has no such file.
        let mut config = machine.kubelet.config.clone();
        config.retain(|_, value| value != crate::model::POD_RESOLV_CONF);
        objects.push(config_map("kubelet-config", "kubelet", yaml::to_string(&config)));
    }
    objects.extend(readable_by_nodes("kubeadm:nodes-kubeadm-config", "kubeadm-config"));
    objects.extend(readable_by_nodes("kubeadm:kubelet-config", "kubelet-config"));
    Ok(objects)
}

/// Tells a joining node where the API is.
pub fn cluster_info() -> ObjectId {
    id("v1", "ConfigMap", Some("kube-public"), "cluster-info")
}

/// Lets anonymous requests read [`cluster_info`].
pub(crate) fn anonymous_binding() -> ObjectId {
    id(RBAC, "RoleBinding", Some("kube-public"), "kubeadm:bootstrap-signer-clusterinfo")
}

/// What `kubeadm init phase bootstrap-token` leaves behind.
pub fn join_objects() -> Vec<ObjectId> {
    let bindings = [
        "kubeadm:cluster-admins",
        "kubeadm:get-nodes",
        "kubeadm:kubelet-bootstrap",
        "kubeadm:node-autoapprove-bootstrap",
        "kubeadm:node-autoapprove-certificate-rotation",
    ];
    bindings
        .map(|name| id(RBAC, "ClusterRoleBinding", None, name))
        .into_iter()
        .chain([cluster_info(), anonymous_binding()])
        .collect()
}

fn id(api_version: &str, kind: &str, namespace: Option<&str>, name: &str) -> ObjectId {
    ObjectId {
        api_version: api_version.into(),
        kind: kind.into(),
        namespace: namespace.map(Into::into),
        name: name.into(),
    }
}
