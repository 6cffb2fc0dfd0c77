//! Reads the live objects from the API, through one control-plane node.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::Value;

pub(super) use super::kubectl::new_script;
use super::probing::Report;
use super::replies::{Lists, Reply};
use super::{Question, asking, kinds};
use crate::desired::objects::{self, probes};
use crate::desired::{Desired, gates};
use crate::k8s::object::{self, ObjectId, items};
use crate::k8s::pki::{SERVING_SIGNER, ServingRequest};
use crate::model::switch::{self, Progress};
use crate::model::{Facts, Node, Probe};
use crate::remote::Script;
use crate::remote::fleet::Fleet;
use crate::state::{ApiState, NodeObject};

/// Timeout multiplier: listing a large cluster is slow.
pub(super) const SLOWNESS: u32 = 5;

/// Tries the control-plane nodes in turn until one gives a complete answer. Also returns the errors
/// of those that failed.
pub(super) async fn ask(
    fleet: &Fleet,
    desired: &Desired,
    facts: &BTreeMap<String, Facts>,
) -> (Result<Option<ApiState>>, Vec<(String, String)>) {
    let removed = &desired.cluster.removed;
    let is_member = |facts: &Facts| !facts.record.as_ref().is_some_and(|it| it.is_void(removed));
    let nodes = desired.cluster.control_plane_nodes();
    let mut failures = Vec::new();
    for node in nodes.filter(|node| facts.get(&node.name).is_some_and(is_member)) {
        match (ApiQuery { fleet, desired, node }).state().await {
            Ok(state) => return (with_switch(state).map(Some), failures),
            Err(error) => failures.push((node.name.clone(), format!("{error:#}"))),
        }
    }
    (Ok(None), failures)
}

fn with_switch(mut state: ApiState) -> Result<ApiState> {
    let config_map = state.objects.get(&object::config_map_id(switch::NOTE));
    state.switch = config_map.map(Progress::of).transpose()?;
    Ok(state)
}

struct ApiQuery<'a> {
    fleet: &'a Fleet,
    desired: &'a Desired,
    node: &'a Node,
}

impl ApiQuery<'_> {
    async fn state(&self) -> Result<ApiState> {
        let desired = self.desired;
        let config_maps = [probes::PASSED, switch::NOTE].map(object::config_map_id);
        let ids = desired.objects().map(ObjectId::of).chain(objects::join_objects());
        let ids = Vec::from_iter(ids.chain(config_maps).chain([sentinel()]));
        let answer = self.run(self.first_script(&ids)).await?;
        let lists = Lists::parse(&answer)?;

        let nodes = lists.whole("nodes")?;
        let live = match lists.whole("live") {
            Ok(live) => live,
            Err(_) => self.of_served_kinds(&ids).await?,
        };
        ensure!(live.iter().any(|it| ObjectId::of(it) == sentinel()), "kubectl listed no objects");
        let requests = if self.wants_csrs() { lists.whole("requests")? } else { Vec::new() };
        let mut state = ApiState {
            nodes: nodes.iter().map(|node| (ObjectId::of(node).name, node_object(node))).collect(),
            requests: requests.iter().filter_map(ServingRequest::of).collect(),
            ready_daemons: lists.ready_daemons(self.daemon_namespaces().len())?,
            ..ApiState::default()
        };
        for (id, object) in identify(live, desired) {
            if id.is_workload() && !is_rolled_out(&object) {
                state.unsettled.insert(id.clone());
            }
            let holding = conditions(&object).into_iter().filter(|(_, status)| status == "True");
            state.conditions.extend(holding.map(|(name, _)| (id.clone(), name)));
            state.objects.insert(id, object::without_bookkeeping(object));
        }
        self.take_dry_runs(&mut state, lists.whole("applied").unwrap_or_default());
        self.dry_run_remaining(&mut state).await?;
        Ok(state)
    }

    fn first_script(&self, ids: &[ObjectId]) -> Script {
        let mut script = new_script(&self.desired.cluster, self.node);
        script
            .code(r#"listening "$api_port" || { echo "no API server listens" >&2 && exit 1; }"#)
            .pipe(&object::list(self.desired.objects().cloned()).to_string())
            .code("keep wanted.json")
            .code("probe probe_api nodes get nodes")
            .code(r#"probe dry_run "$scratch/wanted.json""#);
        get(&mut script, ids);
        if self.wants_csrs() {
            let selector = format!("spec.signerName={SERVING_SIGNER}");
            script.call("probe probe_api requests get csr --field-selector", [selector]);
        }
        for namespace in self.daemon_namespaces() {
            script.call("probe probe_daemons", [namespace]);
        }
        script.code("finish api_has_etcd");
        script
    }

    fn wants_csrs(&self) -> bool {
        self.desired.setups.values().any(|it| it.checks.contains_key(gates::SERVING_CERTIFICATE))
    }

    fn daemon_namespaces(&self) -> BTreeSet<&str> {
        let probes = gates::probes(&self.desired.cluster).into_iter();
        let namespaces = probes.filter_map(|(.., probe)| match probe {
            Probe::DaemonSet(id) => Some(id.split_once('/')?.0),
            _ => None,
        });
        namespaces.collect()
    }

    async fn of_served_kinds(&self, ids: &[ObjectId]) -> Result<Vec<Value>> {
        let cluster = &self.desired.cluster;
        let served = kinds::served(&self.run(kinds::script(cluster, self.node, ids)).await?, ids)?;
        let mut script = new_script(cluster, self.node);
        get(&mut script, &served).code("finish api_has_etcd");
        Lists::parse(&self.run(script).await?)?.whole("live")
    }

    fn take_dry_runs(&self, state: &mut ApiState, objects: Vec<Value>) {
        let identified = identify(objects, self.desired);
        state.applied.extend(identified.map(|(id, it)| (id, object::without_bookkeeping(it))));
    }

    /// kubectl prints nothing for a dry run in which any object fails, for example because its
    /// namespace or CRD does not exist yet. This repeats the dry run for the objects that exist,
    /// one by one if necessary.
    async fn dry_run_remaining(&self, state: &mut ApiState) -> Result<()> {
        let is_left = |object: &&Value| {
            let id = ObjectId::of(object);
            state.objects.contains_key(&id) && !state.applied.contains_key(&id)
        };
        let bundles = self.desired.bundles.iter();
        let groups = bundles.map(|bundle| Vec::from_iter(bundle.objects.iter().filter(is_left)));
        let groups = Vec::from_iter(groups.filter(|group| !group.is_empty()));
        if groups.is_empty() {
            return Ok(());
        }
        let mut script = new_script(&self.desired.cluster, self.node);
        for (index, group) in groups.iter().enumerate() {
            script
                .pipe(&String::from_iter(group.iter().map(|it| format!("{it}\n"))))
                .code(&format!("keep {index}.json; probe dry_run_each \"$scratch/{index}.json\""));
        }
        script.code("finish api_has_etcd");
        let answer = self.run(script).await?;
        let report = Report::parse(&answer)?;
        for (index, group) in groups.into_iter().enumerate() {
            let mut replies = Vec::from_iter(report.section(index)?.lines().filter_map(Reply::of));
            replies.retain(|reply| reply.label == "applied");
            for objects in replies.iter().filter_map(|reply| reply.objects().ok()) {
                self.take_dry_runs(state, objects);
            }
            for (position, id) in group.into_iter().map(ObjectId::of).enumerate() {
                if !state.applied.contains_key(&id) {
                    let failure = replies.get(position).and_then(|reply| reply.text().err());
                    let cause =
                        failure.map_or("kubectl printed nothing".into(), |it| it.to_string());
                    state.fail_dry_run(id, &cause);
                }
            }
        }
        Ok(())
    }

    async fn run(&self, script: Script) -> Result<String> {
        asking::ask(self.fleet, &self.node.name, Question { script, slowness: SLOWNESS }).await
    }
}

fn get<'s>(script: &'s mut Script, ids: &[ObjectId]) -> &'s mut Script {
    script
        .pipe(&object::list(ids.iter().map(ObjectId::stub)).to_string())
        .code("keep ids.json")
        .code(r#"probe probe_api live get --ignore-not-found --filename "$scratch/ids.json""#)
}

/// The `default` namespace always exists, so a list that lacks it is incomplete.
fn sentinel() -> ObjectId {
    let namespace = serde_json::json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": "default" } });
    ObjectId::of(&namespace)
}

/// Pairs objects with their IDs. One that turns out to be cluster-scoped keeps the namespaced ID
/// under which it was requested.
fn identify(objects: Vec<Value>, desired: &Desired) -> impl Iterator<Item = (ObjectId, Value)> {
    let custom = desired.objects().map(ObjectId::of).filter(|id| !id.is_workload());
    let asked: BTreeMap<_, _> =
        custom.map(|id| (ObjectId { namespace: None, ..id.clone() }, id)).collect();
    objects.into_iter().map(move |object| {
        let id = ObjectId::of(&object);
        (asked.get(&id).cloned().unwrap_or(id), object)
    })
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
        drained: node["metadata"]["annotations"][crate::state::DRAINED].is_string(),
        labels: Deserialize::deserialize(&node["metadata"]["labels"]).unwrap_or_default(),
        annotations: Deserialize::deserialize(&node["metadata"]["annotations"]).unwrap_or_default(),
        taints: Deserialize::deserialize(&node["spec"]["taints"]).unwrap_or_default(),
        pod_ranges: Deserialize::deserialize(&node["spec"]["podCIDRs"]).unwrap_or_default(),
    }
}

fn is_rolled_out(workload: &Value) -> bool {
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
