//! `remove-node`: each node in turn is drained, removed from etcd, the API and the records, and
//! then wiped. Only outstanding steps are planned, so an interrupted run can be repeated.

use super::removal_targets::{self, Remaining, RemovalTarget};
use super::wipe;
use crate::base::diagnostic::Diagnostics;
use crate::desired::{Component, Desired};
use crate::k8s::object::ObjectId;
use crate::model::BuiltInUnit;
use crate::model::record::{RECORD_PATH, Removal, Removals};
use crate::plan::apply::fences::fence;
use crate::plan::apply::{drain, signing_keys};
use crate::plan::builder::Builder;
use crate::plan::files::write_own;
use crate::plan::topic::Topic;
use crate::plan::view::{NodeView, View};
use crate::plan::{
    Action, Class, Detail, Disruption, Kind, Lifecycle, Operation, Plan, ServiceAction, Step, lint,
    preconditions,
};
use crate::state::Observed;

const TOPIC: &str = Topic::RemoveNode.name();
const REASON: &str = "the node is being removed";
const HAZARD: &str = "removes nodes";

pub fn removal(
    desired: &Desired,
    observed: &Observed,
    names: &[String],
) -> Result<Plan, Diagnostics> {
    let view = View::new(desired, observed);
    let mut builder = Builder::new(view);
    preconditions::two_clusters(&view.all_nodes()).map_or(Ok(()), Err)?;
    let targets = removal_targets::find(view, names)?;
    wipe::check_wipes(view, targets.iter().filter_map(|target| target.node))?;
    let remaining = removal_targets::remaining(view, &targets)?;
    signing_keys::check_keys_stay(view, |name| targets.iter().any(|it| it.name == name))?;
    let mut removed = desired.cluster.removed.clone();
    for target in &targets {
        let wipe_step = target
            .node
            .map(|node| wipe::wipe_step(view, &mut builder, node, REASON))
            .transpose()?
            .flatten();
        if target.is_in_cluster() {
            add_removal_steps(view, &mut builder, target, &remaining, wipe_step.is_some());
            let earlier = removed.get(&target.name).map_or(0, |removal| removal.count);
            let balancer = target.peer.filter(|peer| peer.load_balancer && wipe_step.is_none());
            let stray_balancer = balancer.map(|peer| peer.addresses.clone()).unwrap_or_default();
            removed.insert(target.name.clone(), Removal { count: earlier + 1, stray_balancer });
        } else if let Some(removal) = removed.get_mut(&target.name).filter(|_| wipe_step.is_some())
        {
            removal.stray_balancer.clear();
        }
        record_removal(&mut builder, &remaining, &removed);
        add_removal_notices(view, &mut builder, target, wipe_step.is_some());
        append_step(&mut builder, wipe_step);
    }
    let plan = builder.finish();
    lint(&plan, desired, observed)?;
    Ok(plan)
}

fn add_removal_steps<'a>(
    view: View<'a>,
    builder: &mut Builder,
    target: &RemovalTarget<'a>,
    remaining: &Remaining<'a>,
    is_wiped: bool,
) {
    let name = &target.name;
    append_step(builder, drain::drain_step(view, name, remaining.api_host, REASON));
    append_step(builder, target.node.filter(|_| is_wiped).and_then(stop_serving_step));
    if let Some(member) = target.member {
        let mut step = Step::through(remaining.via, TOPIC, "remove the etcd member");
        step.change(Action::Remove, format!("etcd member at {}", member.peer_url), Detail::None);
        step.disruption = Some(Disruption { class: Class::EtcdMembership, repair: false });
        step.operations = vec![Operation::SnapshotEtcd, Operation::RemoveMember { id: member.id }];
        append_step(builder, Some(step.about(name).because(REASON)));
    }
    if target.is_registered {
        append_step(builder, target.node.filter(|_| is_wiped).and_then(stop_kubelet_step));
        let mut step = Step::through(remaining.api_host, TOPIC, "delete the Node object");
        if !is_wiped {
            let note = vec!["prevents the node from registering again".into()];
            step.change(
                Action::Create,
                ObjectId::of(&fence(name)[0]).to_string(),
                Detail::Notes(note),
            );
            step.operations.push(Operation::ApplyObjects(fence(name).into()));
        }
        step.change(Action::Remove, format!("Node {name}"), Detail::None);
        let step = step.performing(Lifecycle::DeleteNode { node: name.clone() });
        append_step(builder, Some(step.about(name).because(REASON)));
    }
}

fn record_removal<'a>(builder: &mut Builder, remaining: &Remaining<'a>, removed: &Removals) {
    let mut writes = Vec::new();
    for node in remaining.all.iter().filter(|it| it.spec.roles.control_plane || it.spec.roles.etcd)
    {
        let Some(mut record) = node.state.record.clone().filter(|it| it.removed != *removed) else {
            continue;
        };
        record.peers.retain(|name, peer| !peer.is_void(removed.get(name)));
        record.removed = removed.clone();
        // `watch --fix` must not bring a node back from an inventory that still lists it.
        record.inventory = None;
        let step =
            Step::on(node.name, Topic::Records.name(), "record the removal").kind(Kind::Record);
        let step = step.because(REASON).doing(write_own(RECORD_PATH, record.to_text()));
        writes.push(step.with_hazard(HAZARD));
    }
    builder.then_all(writes);
}

fn add_removal_notices(
    view: View<'_>,
    builder: &mut Builder,
    target: &RemovalTarget<'_>,
    is_wiped: bool,
) {
    let (name, cluster) = (&target.name, view.cluster);
    if !target.is_in_cluster() && !is_wiped {
        builder.notice(format!("{name} is not in the cluster."));
    } else if target.node.is_none() {
        builder.notice(format!(
            "{name} is set aside or not in the inventory, so it is not wiped, and keeps its \
             keys. If it comes back, add it to the inventory and run `remove-node {name}` again."
        ));
    }
    if cluster.nodes.contains_key(name) || cluster.unplaced.contains_key(name) {
        builder.notice(format!(
            "Remove {name} from the inventory, unless it should rejoin as a new node."
        ));
    }
    builder.notice(
        "The next apply updates the other nodes' routes, /etc/hosts and load balancers.".into(),
    );
}

fn append_step(builder: &mut Builder, step: Option<Step>) {
    if let Some(step) = step {
        builder.then(step.with_hazard(HAZARD));
    }
}

/// Clients leave before the node's etcd member does, so that no request hangs on it.
fn stop_serving_step(node: NodeView<'_>) -> Option<Step> {
    let roles = node.spec.roles;
    let mut step = Step::on(node.name, TOPIC, "stop serving").because(REASON);
    if roles.control_plane || roles.load_balancer {
        step.change(Action::Stop, "serving API traffic", Detail::None);
        let class = if roles.control_plane { Class::ApiServer } else { Class::LoadBalancer };
        step.disruption = Some(Disruption { class, repair: false });
        step.operations.push(Operation::Lifecycle(Lifecycle::Withdraw));
    }
    if node.is_healthy(Component::Etcd) {
        step.change(Action::Update, "etcd leadership, if this member is the leader", Detail::None);
        step.operations.push(Operation::HandOverLeadership);
    }
    (!step.is_empty()).then_some(step)
}

/// If the run were interrupted before the wipe, a restarted kubelet would register again.
fn stop_kubelet_step(node: NodeView<'_>) -> Option<Step> {
    let mut step = Step::on(node.name, TOPIC, "stop kubelet").because(REASON);
    step.change(Action::Stop, "service kubelet", Detail::None);
    let retire = Operation::on_unit(BuiltInUnit::Kubelet, ServiceAction::Retire);
    node.state
        .units
        .get(BuiltInUnit::Kubelet.name())
        .is_some_and(|it| it.active || it.enabled)
        .then(|| step.doing(retire))
}
