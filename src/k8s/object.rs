//! Kubernetes objects, as plain JSON with an identity.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ObjectId {
    pub api_version: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
}

impl ObjectId {
    pub fn of(object: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        Self {
            api_version: text(&object["apiVersion"]),
            kind: text(&object["kind"]),
            namespace: object["metadata"]["namespace"].as_str().map(str::to_owned),
            name: text(&object["metadata"]["name"]),
        }
    }

    /// The minimal object for `kubectl get -f` and `kubectl delete -f`.
    pub fn stub(&self) -> Value {
        let mut stub = json!({ "apiVersion": self.api_version, "kind": self.kind, "metadata": { "name": self.name } });
        if let Some(namespace) = &self.namespace {
            stub["metadata"]["namespace"] = json!(namespace);
        }
        stub
    }

    /// Empty for the core group.
    pub fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    /// The ID with only the API group, for comparing objects across API versions.
    #[must_use]
    pub fn unversioned(&self) -> Self {
        Self { api_version: self.group().into(), ..self.clone() }
    }

    /// Whether the object runs pods, and so has a rollout to wait for.
    pub fn is_workload(&self) -> bool {
        self.group() == "apps"
            && matches!(self.kind.as_str(), "Deployment" | "DaemonSet" | "StatefulSet")
    }

    /// Whether it must exist before other objects can be created: a CRD or a Namespace.
    pub fn is_foundation(&self) -> bool {
        matches!(self.kind.as_str(), "CustomResourceDefinition" | "Namespace")
    }

    /// Whether deleting it may delete user data.
    pub fn may_hold_data(&self) -> bool {
        self.is_foundation() || (self.kind.contains("Volume") && !self.kind.ends_with("Class"))
    }

    /// Whether Kubernetes itself defines the kind.
    pub fn is_built_in(&self) -> bool {
        let group = self.group();
        !group.contains('.')
            || (group.ends_with(".k8s.io") && !group.ends_with(".networking.k8s.io"))
    }

    /// Whether its kind is known to be cluster-scoped. For other kinds, only the API server can
    /// tell.
    pub fn is_of_global_kind(&self) -> bool {
        const KINDS: [&str; 10] = [
            "APIService",
            "ClusterRole",
            "ClusterRoleBinding",
            "CSIDriver",
            "CustomResourceDefinition",
            "FlowSchema",
            "Namespace",
            "Node",
            "PersistentVolume",
            "PriorityLevelConfiguration",
        ];
        let is_listed = KINDS.contains(&self.kind.as_str()) || self.kind.ends_with("Class");
        self.is_built_in() && (is_listed || self.group() == "admissionregistration.k8s.io")
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.kind, self.name),
            None => write!(f, "{} {}", self.kind, self.name),
        }
    }
}

/// Several objects as one document for kubectl.
pub fn list(objects: impl IntoIterator<Item = Value>) -> Value {
    json!({ "apiVersion": "v1", "kind": "List", "items": Value::from_iter(objects) })
}

/// Strips the status, and the metadata that the API server and controllers maintain.
pub fn without_bookkeeping(mut object: Value) -> Value {
    const FIELDS: [&str; 5] =
        ["creationTimestamp", "generation", "managedFields", "resourceVersion", "uid"];
    const ANNOTATIONS: [&str; 3] = [
        "deployment.kubernetes.io/revision",
        "deprecated.daemonset.template.generation",
        "kubectl.kubernetes.io/last-applied-configuration",
    ];

    if let Some(fields) = object.as_object_mut() {
        fields.shift_remove("status");
    }
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|key, _| !FIELDS.contains(&key.as_str()));
        if let Some(annotations) = metadata.get_mut("annotations").and_then(Value::as_object_mut) {
            annotations.retain(|key, _| !ANNOTATIONS.contains(&key.as_str()));
        }
        metadata.retain(|_, value| *value != json!({}));
    }
    object
}

/// Checks that a document has the fields that identify an object.
pub fn check(object: &Value) -> anyhow::Result<()> {
    for (field, value) in [
        ("apiVersion", &object["apiVersion"]),
        ("kind", &object["kind"]),
        ("metadata.name", &object["metadata"]["name"]),
    ] {
        anyhow::ensure!(
            value.as_str().is_some_and(|text| !text.is_empty()),
            "an object has no `{field}`"
        );
    }
    Ok(())
}

/// The pod spec of a Pod, or of a workload's template.
pub fn pod_spec(object: &mut Value) -> Option<&mut Value> {
    let path = match object["kind"].as_str()? {
        "Pod" => "/spec",
        "CronJob" => "/spec/jobTemplate/spec/template/spec",
        "DaemonSet" | "Deployment" | "Job" | "ReplicaSet" | "StatefulSet" => "/spec/template/spec",
        _ => return None,
    };
    object.pointer_mut(path).filter(|spec| spec.is_object())
}

pub fn containers(object: &mut Value) -> impl Iterator<Item = &mut Value> {
    let fields = pod_spec(object).and_then(Value::as_object_mut).into_iter().flatten();
    let lists = fields.filter(|(key, _)| matches!(key.as_str(), "containers" | "initContainers"));
    lists.filter_map(|(_, list)| list.as_array_mut()).flatten()
}

/// The items of a list in an object; none if it is missing.
pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub const NAMESPACE: &str = "kube-system";

/// An object that bootstrap manages, in `kube-system` unless its kind is cluster-scoped.
pub(crate) fn managed(api_version: &str, kind: &str, name: &str, body: Value) -> Value {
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

/// A ConfigMap in which bootstrap keeps state of its own.
pub fn config_map(name: &str, data: Value) -> Value {
    managed("v1", "ConfigMap", name, json!({ "data": data }))
}

pub fn config_map_id(name: &str) -> ObjectId {
    ObjectId::of(&config_map(name, Value::Null))
}
