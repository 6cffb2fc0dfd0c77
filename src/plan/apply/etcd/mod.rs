//! Stacked and external etcd: a new cluster, repairs and restarts, without risking quorum.

pub mod defragment;
pub mod member;
mod membership;
pub mod outage;

use self::member::forbid_new_cluster;
use super::parking;
use super::pods::{self, Ready, StaticPods};
use super::role_steps::RoleSteps;
use crate::base::diagnostic::Diagnostic;
use crate::desired::Component::Etcd;
use crate::model::BuiltInUnit;
use crate::model::record::SERVED_PATH;
use crate::plan::builder::{Builder, Pace, PendingStep};
use crate::plan::effect::Effect;
use crate::plan::files::write_own;
use crate::plan::safety::{Absence, Service, Verdict};
use crate::plan::topic::Topic;
use crate::plan::view::{NodeView, View};
use crate::plan::{Edge, Kind, Operation, Step, StepId};

pub const TOPIC: &str = Topic::Etcd.name();

const NO_QUORUM: &str =
    "etcd has no quorum; apply again once it has, or recover with `bootstrap restore --from NODE`";

pub struct EtcdReady<'a> {
    /// By control-plane node: what its API server must wait for.
    pub members: Ready<'a>,
    /// The restarts that are left to the nodes' upgrades.
    pub deferred: Vec<PendingStep<'a>>,
    /// The last restart during which etcd has no quorum.
    outage: Option<StepId>,
}

/// The cases of a member:
/// - It has data, and the cluster does not list it: refused.
/// - It is a learner, or has no data while the cluster has quorum: it joins.
/// - It has no data, and there is no quorum: it starts, but only in a first install.
/// - It is healthy and must restart: one at a time, the leader last. With `may_defer`, together
///   with its node's upgrade where that is possible.
/// - Otherwise it is repaired, or needs no change.
pub fn converge<'a>(
    view: View<'a>,
    builder: &mut Builder,
    pods: &mut StaticPods<'_>,
    may_defer: bool,
) -> Result<EtcdReady<'a>, Diagnostic> {
    if view.observed.is_out_of_space() {
        builder
            .notice("etcd has run out of space and rejects writes: run `bootstrap defrag`.".into());
    }
    let membership = view.observed.membership();
    let (mut unhealthy, mut joining, mut restarts) = (Vec::new(), Vec::new(), Vec::new());
    for node in view.nodes(|node| node.roles.etcd) {
        let listed = membership.map(|membership| node.member_in(membership));
        match (listed, node.state.etcd_data) {
            (Some(None), true) => return Err(stray_member(view, node)),
            (Some(Some(member)), _) if member.learner => joining.push(node),
            (Some(_), false) => joining.push(node),
            (None, false) => {
                let initial = member::all_members(view, view.first_install);
                unhealthy.push(member::member_step(view, builder, pods, node, Some(initial))?)
            }
            (_, true) => match member::member_step(view, builder, pods, node, None)? {
                pending if node.is_healthy(Etcd) && !pending.is_repair() => restarts.push(pending),
                pending => unhealthy.push(pending),
            },
        }
    }
    let mut ready = revive_members(view, builder, pods, unhealthy);
    if let Some(membership) = membership {
        membership::join_members(view, builder, pods, membership, joining, &mut ready)?;
    }
    let (deferred, restarts) =
        restarts.into_iter().partition(|it| may_defer && parking::can_wait_for_kubelet(view, it));
    let outage = restart_members(view, builder, pods, restarts, &mut ready);
    let members = mark_initialized(view, builder, pods.role_steps, &ready);
    Ok(EtcdReady { members, deferred, outage })
}

/// For the members that are not known to be healthy, and those that need no restart. None is
/// healthy before enough of them run, so all starts come before all waits. But a failed probe does
/// not prove that a member is down: steps that stop one run serially, each behind a guard.
fn revive_members<'a>(
    view: View<'a>,
    builder: &mut Builder,
    pods: &mut StaticPods<'_>,
    pending_steps: Vec<PendingStep<'a>>,
) -> Ready<'a> {
    let stops = |pending: &PendingStep<'_>| {
        pending.node.state.etcd_data
            && pending.step.has_effect(|it| {
                it == Effect::StopsPod(Etcd) || it == Effect::StopsUnit(BuiltInUnit::Etcd.name())
            })
    };
    let (mut maybe_running, plain): (Vec<_>, Vec<_>) = pending_steps.into_iter().partition(stops);
    let mut starts = Vec::new();
    for pending in plain {
        let node = pending.node;
        let start = (!pending.step.is_empty()).then(|| builder.add_pending(pending));
        if !node.state.etcd_data && !view.first_install {
            // Only a cluster with quorum can add it.
            start.inspect(|start| builder.hold_back(*start, NO_QUORUM));
            continue;
        }
        starts.push((node, start));
    }
    let mut last = builder.join(Vec::from_iter(starts.iter().filter_map(|it| it.1)), Edge::After);
    maybe_running.sort_by_key(|pending| pending.step.disruption.is_some());
    for mut pending in maybe_running {
        guard_member(view, &mut pending, view.observed.membership().is_some());
        pending.wait_for(last, Edge::After);
        let node = pending.node;
        last = Some(builder.add_pending(pending));
        starts.push((node, last));
    }

    let steps = Vec::from_iter(starts.iter().filter_map(|(_, start)| *start));
    pods.steps.extend(&steps);
    let started = builder.join(steps, if view.first_install { Edge::Needs } else { Edge::After });
    starts.retain(|(node, _)| !node.is_healthy(Etcd));
    let wait = |(node, start): (NodeView<'a>, Option<StepId>)| {
        (
            node.name,
            pods::await_healthy(
                builder,
                pods.role_steps,
                node,
                Etcd,
                start.into_iter().chain(started),
            ),
        )
    };
    let ready: Ready<'a> = starts.into_iter().map(wait).collect();
    builder.extend_rollout(ready.values().copied());
    ready
}

/// Healthy members, the leader last, so that leadership moves once. Returns the last restart
/// that costs the quorum.
fn restart_members<'a>(
    view: View<'a>,
    builder: &mut Builder,
    pods: &mut StaticPods<'_>,
    mut pending_steps: Vec<PendingStep<'a>>,
    ready: &mut Ready<'a>,
) -> Option<StepId> {
    pending_steps.sort_by_key(|pending| view.is_etcd_leader(pending.node));
    for pending in &mut pending_steps {
        guard_member(view, pending, true);
        parking::around_member(view, pending.node, &mut pending.step);
    }
    let (census, mut outage) = (view.census(Service::Etcd), None);
    for (node, id) in builder.roll(pending_steps, Pace::OneByOne) {
        pods.steps.push(id);
        ready.insert(node.name, id);
        if census.may_stop(node.name, Absence::Brief) == Verdict::Outage {
            outage = Some(id);
        }
    }
    outage
}

/// Without quorum, a member cannot be healthy until the others are back, and one that cannot start
/// must not keep them down. Its step then has no wait and no undo, and the next member's guard
/// catches a regression.
fn guard_member(
    view: View<'_>,
    PendingStep { node, step, .. }: &mut PendingStep<'_>,
    has_quorum: bool,
) {
    let guard = Operation::guard(Etcd, view.cluster, node.spec);
    step.operations.splice(0..0, [guard, Operation::HandOverLeadership]);
    if !has_quorum {
        step.operations.retain(|it| !matches!(it, Operation::AwaitService { .. }));
        step.undo = None;
        return;
    }
    step.operations.push(Operation::AwaitHealthy(Etcd));
    if let Some(undo) = step.undo.as_mut().filter(|_| !view.cluster.etcd.stacked) {
        undo.after.push(Operation::AwaitHealthy(Etcd));
    }
}

/// Records on each node that the cluster has data, before any API server can write some.
fn mark_initialized<'a>(
    view: View<'a>,
    builder: &mut Builder,
    role_steps: &RoleSteps,
    members: &Ready<'a>,
) -> Ready<'a> {
    let all = builder.join(members.values().copied(), Edge::After);
    let bootstrapped = if view.first_install {
        builder.join(members.values().copied(), Edge::Needs)
    } else {
        None
    };
    let mut ready = Ready::new();
    for node in view.nodes(|node| node.roles.etcd || node.roles.control_plane) {
        let mut last = if node.spec.roles.etcd {
            members.get(node.name).copied()
        } else {
            bootstrapped.or(all)
        };
        let is_unmarked = !node.state.files.contains_key(SERVED_PATH);
        let mut step = Step::on(node.name, TOPIC, "record that the cluster has data")
            .kind(Kind::Record)
            .because("it must never be re-initialized as an empty cluster");
        if is_unmarked || !node.state.etcd_data {
            step.operations.extend(forbid_new_cluster(node));
        }
        step.operations.extend(is_unmarked.then(|| write_own(SERVED_PATH, "1\n".into())));
        if !step.is_empty() {
            // No CA or key is created once this file exists, so all of them come first.
            last = Some(builder.add(step, last.into_iter().chain(role_steps.created_keys.clone())));
        }
        ready.extend(last.map(|last| (node.name, last)));
    }
    ready
}

fn stray_member(view: View<'_>, node: NodeView<'_>) -> Diagnostic {
    let missed_restore = view.missed_restore(node).and_then(|note| note.split(' ').nth(1));

    let (name, data_dir) = (node.name, &view.cluster.paths.etcd_data_dir);
    match missed_restore {
        Some(time) => Diagnostic::error(format!(
            "{name} was offline during the restore of {time}, and has etcd data from before it"
        ))
        .hint(format!(
            "move {data_dir}/member away on that node, and the next apply adds it as a new member"
        )),
        None => {
            Diagnostic::error(format!("{name} has etcd data, but is not a member of the cluster"))
                .hint(format!(
                    "a removed node must be reset before it can rejoin; \
             `bootstrap remove-node {name}` wipes it"
                ))
        }
    }
}
