//! The objects that bootstrap keeps in the API. Those that every cluster has are built as data.

mod coredns;
mod kube_proxy;
mod kubeadm;
mod placement;
pub mod probes;

use std::collections::{BTreeMap, BTreeSet};

use minijinja::Environment;
use semver::Version;
use serde_json::{Value, json};

pub(crate) use kube_proxy::config_map as kube_proxy_config_map;
pub(crate) use kubeadm::anonymous_binding;
pub use kubeadm::{cluster_info, join_objects};
pub use placement::HOLD;

use crate::k8s::object::ObjectId;
use crate::k8s::object::{self, managed as object};
use crate::model::{Cluster, Node};

#[doc(hidden)]
pub use crate::compat::objects::*;

const RBAC: &str = "rbac.authorization.k8s.io/v1";
/// On a pod template: the digest of the pod's configuration, so that a change rolls the pods.
pub(super) const CONFIG_DIGEST: &str = "bootstrap.k8s/config";
/// The manifest sets that are not add-ons.
pub(super) const CORE: [&str; 3] = ["kubeadm", "kube-proxy", "coredns"];

/// Objects that are applied together.
#[derive(Clone, Debug, Default)]
pub struct ManifestSet {
    pub name: String,
    pub objects: Vec<Value>,
    /// The manifest sets that must be healthy first, if the cluster has them.
    pub after: Vec<String>,
    /// Status conditions to wait for, besides its workloads being ready.
    pub conditions: Vec<(ObjectId, String)>,
    pub images: BTreeSet<String>,
    pub notice: Option<String>,
    pub release: Option<Version>,
    /// Whether its pods tolerate the taints of readiness gates.
    pub tolerates_gates: bool,
}

/// The core manifest sets and the add-ons, in dependency order.
pub(super) fn bundles(
    cluster: &Cluster,
    templates: &Environment,
    addons: Vec<ManifestSet>,
) -> Result<Vec<ManifestSet>, String> {
    let core = [
        kubeadm::objects(cluster)?,
        kube_proxy::objects(cluster),
        coredns::objects(cluster, templates)?,
    ];
    let bundle = |(name, objects): (&str, _)| ManifestSet {
        name: name.into(),
        objects,
        tolerates_gates: true,
        ..ManifestSet::default()
    };
    let mut bundles: Vec<_> = CORE.into_iter().zip(core).map(bundle).chain(addons).collect();

    let mut owners = BTreeMap::new();
    for bundle in &mut bundles {
        placement::adjust(bundle, cluster);
        let name = bundle.name.clone();
        for id in bundle.objects.iter().map(ObjectId::of) {
            if let Some(other) = owners.insert(id.unversioned(), name.clone()) {
                return Err(format!(
                    "both {other} and {name} define {id}; remove it from one with a patch"
                ));
            }
        }
    }
    Ok(bundles)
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

fn service_account(name: &str) -> Value {
    object("v1", "ServiceAccount", name, json!({}))
}

/// Binds a ClusterRole to a service account.
fn cluster_binding(name: &str, role: &str, account: &str) -> Value {
    let body = json!({
        "roleRef": { "apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role },
        "subjects": [{ "kind": "ServiceAccount", "name": account, "namespace": object::NAMESPACE }],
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
