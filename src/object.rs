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

    /// The least that `kubectl get -f` and `kubectl delete -f` need.
    pub fn stub(&self) -> Value {
        let mut stub = json!({ "apiVersion": self.api_version, "kind": self.kind, "metadata": { "name": self.name } });
        if let Some(namespace) = &self.namespace {
            stub["metadata"]["namespace"] = json!(namespace);
        }
        stub
    }

    /// Whether the object runs pods, and so has a rollout to wait for.
    pub fn is_workload(&self) -> bool {
        matches!(self.kind.as_str(), "Deployment" | "DaemonSet")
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

/// The object without what the API server and controllers keep in it for themselves.
pub fn without_bookkeeping(mut object: Value) -> Value {
    const FIELDS: [&str; 5] =
        ["creationTimestamp", "generation", "managedFields", "resourceVersion", "uid"];
    const ANNOTATIONS: [&str; 2] =
        ["deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation"];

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
