//! What the probes would find once a first install has succeeded.
//!
//! The planner's own simulation checks its invariants after each operation, and gives each node a
//! copy of every file. Neither scales to thousands of nodes.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use bootstrap::desired::{Component, Desired, Mode, Placement, Resource, Setup, objects, urls};
use bootstrap::execute::Outputs;
use bootstrap::k8s::object::ObjectId;
use bootstrap::model::Node;
use bootstrap::model::record::{RECORD_PATH, Record};
use bootstrap::plan::{Operation, Plan, Recovery};
use bootstrap::state::*;
use petgraph::algo::toposort;
use secrecy::ExposeSecret;
use serde_json::json;

use crate::kubeadm;

pub fn install(desired: &Desired, plan: &Plan, observed: &mut Observed) -> Result<()> {
    let (outputs, mut api) = (Outputs::new(&desired.cluster), ApiState::default());
    let mut operator = NodeState::bare(observed.now);
    for id in toposort(&plan.graph, None).expect("a plan has no cycle") {
        let host = plan.graph[id].host.as_deref().unwrap_or_default();
        let state = observed.nodes.get_mut(host).unwrap_or(&mut operator);
        for operation in &plan.graph[id].operations {
            let is_table = |path: &str| {
                desired.setups[host].resources().filter_map(Resource::table).any(|it| it.0 == path)
            };
            match operation {
                Operation::WriteFile { path, .. } if is_table(path) => {}
                _ => write(&outputs, host, state, operation)?,
            }
            store(desired, &mut api, operation);
        }
    }
    let members = Vec::from_iter((1..).zip(desired.cluster.etcd_nodes()).map(member));
    for (name, state) in &mut observed.nodes {
        set_up(&desired.setups[name], state);
        state.record = state.text(RECORD_PATH).map(Record::parse).transpose()?;
        state.etcd_data = state.healthy.contains(&Component::Etcd);
        let membership = || Membership { cluster_id: 1, leader: 1, members: members.clone() };
        state.membership = state.etcd_data.then(membership);
    }
    observed.api = Some(api);
    Ok(())
}

fn write(
    outputs: &Outputs,
    host: &str,
    state: &mut NodeState,
    operation: &Operation,
) -> Result<()> {
    let now = state.now.duration_since(UNIX_EPOCH)?.as_secs().cast_signed();
    let mut put = |path: &str, mode, text: &str| {
        state.files.insert(path.into(), file(mode, Some(Contents::new(text.as_bytes()))));
    };
    match operation {
        Operation::CreateRoot(root) => outputs.create_root(*root, now)?,
        Operation::WriteFile { path, mode, content, .. } => {
            put(path, *mode, outputs.resolve(host, content)?.expose_secret());
        }
        Operation::Issue(credential) => {
            for it in outputs.issue(credential, now)? {
                put(it.link.as_ref().unwrap_or(&it.path), it.mode, it.content.expose_secret());
            }
        }
        Operation::Recovery(Recovery::PermitStart { path }) => put(path, Mode::PRIVATE, ""),
        Operation::MakeDirectory { path, mode } => {
            state.files.insert(path.clone(), file(*mode, None));
        }
        Operation::RenderManifests(input) => {
            outputs.add_manifests(host, kubeadm::render(input));
            state.rendering = Rendering::Kept(kubeadm::render(input));
        }
        _ => {}
    }
    Ok(())
}

fn store(desired: &Desired, api: &mut ApiState, operation: &Operation) {
    match operation {
        Operation::ApplyObjects(all) => {
            api.objects.extend(all.iter().map(|it| (ObjectId::of(it), it.clone())));
        }
        Operation::PrepareJoins => {
            let kubeconfig = format!("server: {}\n", desired.cluster.endpoint.url());
            let object = json!({ "data": { "kubeconfig": kubeconfig } });
            api.objects.extend(objects::join_objects().into_iter().map(|id| (id, object.clone())));
        }
        Operation::UpdateNode(update) => {
            let labels = update.labels.clone().into_iter();
            let node = NodeObject {
                ready: true,
                labels: labels.filter_map(|(key, value)| Some((key, value?))).collect(),
                taints: update.add_taints.clone(),
                pod_ranges: update.pod_ranges.clone(),
                ..NodeObject::default()
            };
            api.nodes.insert(update.node.clone(), node);
        }
        _ => {}
    }
}

/// Everything but the files that the plan wrote.
fn set_up(setup: &Setup, state: &mut NodeState) {
    let started = state.now - Duration::from_secs(3600);
    for resource in setup.resources() {
        if let Some((path, text)) = resource.table() {
            state
                .files
                .insert(path.into(), file(Mode::PUBLIC, Some(Contents::unread(text.digest()))));
            state.note_block(path, text.digest());
        }
        match resource {
            Resource::Package(name) => _ = state.packages.insert(name.clone()),
            Resource::Sysctl { key, value } => _ = state.sysctls.insert(key.clone(), value.clone()),
            Resource::Command(command) => _ = state.satisfied.insert(command.name.clone()),
            Resource::Service(service) => {
                _ = state.units.insert(service.name.clone(), unit(started))
            }
            Resource::Binaries(binaries) => {
                let paths = match &binaries.placement {
                    Placement::File(path) => vec![path.clone()],
                    Placement::Unpack { folder, only } => {
                        only.iter().map(|name| format!("{folder}/{name}")).collect()
                    }
                };
                let program = Program { metadata: Some(metadata(Mode::EXECUTABLE)), intact: true };
                let programs =
                    BTreeMap::from_iter(paths.into_iter().map(|it| (it, program.clone())));
                let receipt = Receipt { source: binaries.source(), programs };
                state.receipts.insert(binaries.name.clone(), receipt);
            }
            _ => {}
        }
    }
    state.pods = setup.pods.keys().map(|pod| (*pod, started)).collect();
    state.healthy = setup.pods.keys().copied().collect();
}

fn unit(started: SystemTime) -> Unit {
    let started = Some(started);
    Unit { active: true, enabled: true, started, loaded: started, ..Unit::default() }
}

fn member((id, node): (u64, &Node)) -> Member {
    let (name, peer_url) = (node.name.clone(), urls::etcd_peer(node));
    Member { id, name, peer_url, learner: false, started: true }
}

fn file(mode: Mode, content: Option<Contents>) -> FileState {
    FileState { metadata: metadata(mode), content }
}

fn metadata(mode: Mode) -> Metadata {
    Metadata { mode, owner: (0, 0), modified: UNIX_EPOCH }
}
