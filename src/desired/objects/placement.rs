//! Adds the node affinity and tolerations that bootstrap needs to a manifest set's pods.

use serde_json::{Value, json};

use super::ManifestSet;
use crate::k8s::object::{self, ObjectId};
use crate::model::{Cluster, Probe, Taint};

/// A node label that names the CNI whose agent must not start there yet.
pub const HOLD: &str = "bootstrap.k8s/hold-network";

pub(super) fn adjust(bundle: &mut ManifestSet, cluster: &Cluster) {
    let cni = cluster.network.fabric;
    let is_network = bundle.name == cni.plugin.name();
    let conditions = || cluster.readiness.rules.iter().flat_map(|rule| &rule.conditions);
    let is_checked = |object: &Value| {
        let ObjectId { kind, namespace, name, .. } = ObjectId::of(object);
        let probe = Probe::DaemonSet(format!("{}/{name}", namespace.unwrap_or_default()));
        kind == "DaemonSet" && conditions().any(|it| it.check.as_ref() == Some(&probe))
    };
    bundle.tolerates_gates |= is_network || bundle.objects.iter().any(is_checked);
    for object in &mut bundle.objects {
        let is_agent = is_network && cni.mode.is_some() && object["kind"] == "DaemonSet";
        let Some(pod) = object::pod_spec(object) else { continue };
        if is_agent {
            require(pod, json!({ "key": HOLD, "operator": "NotIn", "values": [cni.to_string()] }));
        }
        for rule in cluster.readiness.enforced().filter(|_| bundle.tolerates_gates) {
            tolerate(pod, &rule.taint);
        }
    }
}

fn tolerate(pod: &mut Value, taint: &Taint) {
    let is_open = |field: &Value, wanted: &str| field.is_null() || field == "" || field == wanted;
    let covers = |it: &Value| {
        it["operator"] == "Exists"
            && is_open(&it["key"], &taint.key)
            && is_open(&it["effect"], &taint.effect)
    };
    let tolerations = list(pod, &["tolerations"]);
    if !tolerations.iter().any(covers) {
        tolerations.push(json!({ "key": taint.key, "operator": "Exists" }));
    }
}

/// A node must match one of the terms, so each of them gets the expression.
fn require(pod: &mut Value, expression: Value) {
    let required = "requiredDuringSchedulingIgnoredDuringExecution";
    let terms = list(pod, &["affinity", "nodeAffinity", required, "nodeSelectorTerms"]);
    if terms.is_empty() {
        terms.push(json!({}));
    }
    terms.iter_mut().for_each(|term| list(term, &["matchExpressions"]).push(expression.clone()));
}

/// The list at `path`, created along with its parents if missing.
fn list<'a>(mut value: &'a mut Value, path: &[&str]) -> &'a mut Vec<Value> {
    for key in path {
        if !value.is_object() {
            *value = json!({});
        }
        value = &mut value[key];
    }
    if !value.is_array() {
        *value = json!([]);
    }
    value.as_array_mut().expect("it is a list now")
}
