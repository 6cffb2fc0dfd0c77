//! Fences: admission policies that stop a removed, unwiped node from registering again.

use serde_json::{Value, json};

use super::api::Api;
use crate::k8s::object::ObjectId;
use crate::plan::builder::Builder;
use crate::plan::topic::Topic;
use crate::plan::view::View;
use crate::plan::{Action, Detail, Edge, Lifecycle, Operation, Step};

/// Restored data may be from before a removal: with the Node object, and without the fence.
pub fn restore(view: View<'_>, builder: &mut Builder, api: &Api<'_>) {
    for name in view.cluster.removed.keys() {
        if view.recorded_peer(name).is_some() || view.observed.nodes.contains_key(name) {
            continue;
        }
        let mut step =
            Step::through(api.host, Topic::Cleanup.name(), format!("block {name} from rejoining"))
                .because("the restored data may predate its removal")
                .doing(Operation::ApplyObjects(fence(name).into()))
                .performing(Lifecycle::DeleteNode { node: name.clone() });
        step.change(Action::Create, ObjectId::of(&fence(name)[0]).to_string(), Detail::None);
        step.change(Action::Remove, format!("Node {name}"), Detail::None);
        let id = builder.add(step, api.first_up);
        builder.link(api.up, id, Edge::After);
    }
}

/// Lets a fresh machine register under the name of a node that was removed without being wiped.
pub fn lift(view: View<'_>, step: &mut Step, name: &str) {
    if view.cluster.removed.contains_key(name) && view.node_object(name).is_none() {
        step.operations
            .push(Operation::DeleteObjects(fence(name).iter().map(ObjectId::of).collect()));
    }
}

/// Needed because a kubelet's certificate cannot be revoked, and its pod CIDR may be reassigned.
pub fn fence(node: &str) -> [Value; 2] {
    let name = format!("bootstrap-removed-{node}");
    let object = |kind: &str, spec: Value| {
        let metadata = json!({ "name": name });
        json!({ "apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": metadata, "spec": spec })
    };
    let rule = json!({ "apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["nodes"] });
    let validation = json!({
        "expression": format!("object.metadata.name != {}", json!(node)),
        "message": format!("{node} was removed from the cluster, and rejoins only when bare"),
    });
    [
        object(
            "ValidatingAdmissionPolicy",
            json!({ "matchConstraints": { "resourceRules": [rule] }, "validations": [validation] }),
        ),
        object(
            "ValidatingAdmissionPolicyBinding",
            json!({ "policyName": name, "validationActions": ["Deny"] }),
        ),
    ]
}
