//! What the API holds, asked through one control-plane node.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::{ApiState, NodeObject};
use crate::desired::objects::{self, probes};
use crate::desired::{Desired, gates};
use crate::object::{self, ObjectId, items};
use crate::pki::{SERVING_SIGNER, ServingRequest};
use crate::remote::{self, Script};
use crate::spec::{Node, Probe};
use crate::switch::{self, Progress};

/// What kubectl printed, and whether that was all.
pub(super) struct List {
    pub is_whole: bool,
    pub objects: Vec<Value>,
}

pub(super) fn script(desired: &Desired, node: &Node) -> Script {
    let notes = [probes::PASSED, switch::NOTE].map(objects::note_id);
    let ids = desired.objects().map(ObjectId::of).chain(objects::join_objects()).chain(notes);
    let mut script = Script::for_node(&desired.cluster, node, super::node::PROBES);
    script
        .code(r#"listening "$api_port" || exit 0"#)
        .pipe(&object::list(ids.map(|id| id.stub())).to_string())
        .code("keep ids.json")
        .pipe(&object::list(desired.objects().cloned()).to_string())
        .code("keep wanted.json")
        .code("aside probe_api nodes get nodes")
        .code(r#"aside probe_api live get --ignore-not-found --filename "$scratch/ids.json""#)
        .code(r#"aside dry_run "$scratch/wanted.json""#);
    if desired.setups.values().any(|setup| setup.checks.contains_key(gates::SERVING_CERTIFICATE)) {
        script.call(
            "aside probe_api requests get csr --field-selector",
            [format!("spec.signerName={SERVING_SIGNER}")],
        );
    }
    let namespaces =
        gates::probes(&desired.cluster).into_iter().filter_map(|(.., probe)| match probe {
            Probe::DaemonSet(id) => Some(id.split_once('/')?.0),
            _ => None,
        });
    for namespace in BTreeSet::from_iter(namespaces) {
        script.call("aside probe_daemons", [namespace]);
    }
    script.code("finish_asking_api");
    script
}

/// kubectl prints nothing of a dry run in which any object fails, as one does whose namespace or
/// kind does not exist yet. This asks again for those that exist, if need be one by one.
pub(super) fn second_script(desired: &Desired, node: &Node, state: &ApiState) -> Option<Script> {
    let exists = |object: &&Value| state.objects.contains_key(&ObjectId::of(object));
    if !state.applied.is_empty() || !desired.objects().any(|object| exists(&object)) {
        return None;
    }
    let mut script = Script::for_node(&desired.cluster, node, super::node::PROBES);
    for (index, bundle) in desired.bundles.iter().enumerate() {
        let lines: String =
            bundle.objects.iter().filter(exists).map(|it| format!("{it}\n")).collect();
        if !lines.is_empty() {
            script
                .pipe(&lines)
                .code(&format!("keep {index}.json; aside dry_run_each \"$scratch/{index}.json\""));
        }
    }
    script.code("finish_asking_api");
    Some(script)
}

/// `None` if this node's API server did not answer.
pub(super) fn parse(answer: &str, desired: &Desired) -> Result<Option<ApiState>> {
    let mut lists = answers(answer)?;
    let mut whole =
        |label| lists.remove(label).filter(|list| list.is_whole).map(|list| list.objects);
    let Some((nodes, live)) = whole("nodes").zip(whole("live")) else { return Ok(None) };
    let mut state = ApiState {
        nodes: nodes.iter().map(|node| (ObjectId::of(node).name, node_object(node))).collect(),
        requests: whole("requests").iter().flatten().filter_map(ServingRequest::of).collect(),
        applied: dry_runs(answer, desired)?,
        ..ApiState::default()
    };
    for (id, object) in identify(live, desired) {
        if id.is_workload() && !is_settled(&object) {
            state.unsettled.insert(id.clone());
        }
        let holding = conditions(&object).into_iter().filter(|(_, status)| status == "True");
        state.conditions.extend(holding.map(|(name, _)| (id.clone(), name)));
        if id == objects::note_id(switch::NOTE) {
            state.switch = Some(Progress::of(&object)?);
        }
        state.objects.insert(id, object::without_bookkeeping(object));
    }
    for line in remote::lines(answer) {
        if let ["daemon", namespace, "DaemonSet", name, node, "True"] = line[..] {
            state.ready_daemons.insert((format!("{namespace}/{name}"), node.into()));
        }
    }
    Ok(Some(state))
}

/// An object that the dry run refuses is left out, and so counts as different.
pub(super) fn dry_runs(answer: &str, desired: &Desired) -> Result<BTreeMap<ObjectId, Value>> {
    let objects = answers(answer)?.remove("applied").map(|list| list.objects).unwrap_or_default();
    Ok(identify(objects, desired).map(|(id, it)| (id, object::without_bookkeeping(it))).collect())
}

/// An object of a kind that turns out to have no namespace keeps the identity that it was asked by.
fn identify(objects: Vec<Value>, desired: &Desired) -> impl Iterator<Item = (ObjectId, Value)> {
    let custom = desired.objects().map(ObjectId::of).filter(|id| !id.is_workload());
    let asked: BTreeMap<_, _> =
        custom.map(|id| (ObjectId { namespace: None, ..id.clone() }, id)).collect();
    objects.into_iter().map(move |object| {
        let id = ObjectId::of(&object);
        (asked.get(&id).cloned().unwrap_or(id), object)
    })
}

/// By label. kubectl prints nothing, objects, or a list of them.
pub(super) fn answers(answer: &str) -> Result<BTreeMap<&str, List>> {
    let mut lists = BTreeMap::new();
    for line in remote::lines(answer) {
        let [label, succeeded @ ("true" | "false"), output] = line[..] else { continue };
        let list = lists.entry(label).or_insert(List { is_whole: true, objects: Vec::new() });
        list.is_whole &= succeeded == "true";
        for document in
            serde_json::Deserializer::from_slice(&remote::decode(output)?).into_iter::<Value>()
        {
            let mut document = document?;
            match document.get_mut("items").map(Value::take) {
                Some(Value::Array(items)) => list.objects.extend(items),
                _ => list.objects.push(document),
            }
        }
    }
    Ok(lists)
}

fn conditions(object: &Value) -> BTreeMap<String, String> {
    let entry = |it: &Value| Some((it["type"].as_str()?.into(), it["status"].as_str()?.into()));
    items(&object["status"]["conditions"]).filter_map(entry).collect()
}

fn node_object(node: &Value) -> NodeObject {
    let conditions = conditions(node);
    NodeObject {
        ready: conditions.get("Ready").is_some_and(|status| status == "True"),
        conditions,
        kubelet_version: Deserialize::deserialize(&node["status"]["nodeInfo"]["kubeletVersion"])
            .unwrap_or_default(),
        boot_id: node["status"]["nodeInfo"]["bootID"].as_str().unwrap_or_default().into(),
        drained: node["metadata"]["annotations"][super::DRAINED].is_string(),
        labels: Deserialize::deserialize(&node["metadata"]["labels"]).unwrap_or_default(),
        annotations: Deserialize::deserialize(&node["metadata"]["annotations"]).unwrap_or_default(),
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
