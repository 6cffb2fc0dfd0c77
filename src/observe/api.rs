//! What the API holds, asked through one control-plane node.

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::{ApiState, NodeObject};
use crate::desired::{Desired, objects};
use crate::object::{self, ObjectId};
use crate::remote::{self, Script};
use crate::spec::Node;

pub(super) fn script(desired: &Desired, node: &Node) -> Script {
    let wanted = || desired.bundles.iter().flat_map(|bundle| &bundle.objects);
    let ids = wanted().map(ObjectId::of).chain(objects::join_objects());
    let mut script = Script::for_node(&desired.cluster, node, super::node::PROBES);
    script
        .code(r#"listening "$api_port" || exit 0"#)
        .pipe(&object::list(ids.map(|id| id.stub())).to_string())
        .code("keep ids.json")
        .pipe(&object::list(wanted().cloned()).to_string())
        .code("keep wanted.json")
        .code("aside probe_api nodes get nodes")
        .code(r#"aside probe_api live get --ignore-not-found --filename "$scratch/ids.json""#)
        .code(r#"aside probe_api applied $server_side_apply --dry-run=server --filename "$scratch/wanted.json""#)
        .code("finish");
    script
}

/// `None` if this node's API server did not answer.
pub(super) fn parse(answer: &str) -> Result<Option<ApiState>> {
    let mut state = ApiState::default();
    let mut answered = 0;
    for line in remote::lines(answer) {
        match line[..] {
            ["nodes", "true", nodes] => {
                answered += 1;
                state.nodes = items(nodes)?
                    .iter()
                    .map(|node| (ObjectId::of(node).name, node_object(node)))
                    .collect();
            }
            ["live", "true", live] => {
                answered += 1;
                for object in items(live)? {
                    let id = ObjectId::of(&object);
                    if id.is_workload() && !is_settled(&object) {
                        state.unsettled.insert(id.clone());
                    }
                    state.objects.insert(id, object::without_bookkeeping(object));
                }
            }
            // An object that the dry run refuses is left out, and so counts as different.
            ["applied", _, applied] => {
                let entry = |object| (ObjectId::of(&object), object::without_bookkeeping(object));
                state.applied = items(applied)?.into_iter().map(entry).collect();
            }
            _ => {}
        }
    }
    Ok((answered == 2).then_some(state))
}

/// kubectl prints nothing, objects, or a list of them.
fn items(field: &str) -> Result<Vec<Value>> {
    let mut all = Vec::new();
    for document in
        serde_json::Deserializer::from_slice(&remote::decode(field)?).into_iter::<Value>()
    {
        let mut document = document?;
        match document.get_mut("items").map(Value::take) {
            Some(Value::Array(items)) => all.extend(items),
            _ => all.push(document),
        }
    }
    Ok(all)
}

fn node_object(node: &Value) -> NodeObject {
    let mut conditions = node["status"]["conditions"].as_array().into_iter().flatten();
    NodeObject {
        ready: conditions
            .any(|condition| condition["type"] == "Ready" && condition["status"] == "True"),
        kubelet_version: Deserialize::deserialize(&node["status"]["nodeInfo"]["kubeletVersion"])
            .unwrap_or_default(),
        labels: Deserialize::deserialize(&node["metadata"]["labels"]).unwrap_or_default(),
        taints: Deserialize::deserialize(&node["spec"]["taints"]).unwrap_or_default(),
        pod_ranges: Deserialize::deserialize(&node["spec"]["podCIDRs"]).unwrap_or_default(),
    }
}

fn is_settled(workload: &Value) -> bool {
    let status = &workload["status"];
    let count = |value: &Value| value.as_u64().unwrap_or(0);
    let (wanted, current, ready) = if workload["kind"] == "DaemonSet" {
        (
            &status["desiredNumberScheduled"],
            &status["updatedNumberScheduled"],
            &status["numberAvailable"],
        )
    } else {
        (&workload["spec"]["replicas"], &status["updatedReplicas"], &status["availableReplicas"])
    };
    status["observedGeneration"] == workload["metadata"]["generation"]
        && count(current).min(count(ready)) >= count(wanted)
}
