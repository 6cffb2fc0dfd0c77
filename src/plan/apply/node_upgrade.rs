//! Upgrades each node's kubelet and container runtime after the control plane, under a
//! drain: control-plane nodes one at a time, then one worker, then the others in batches.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::api::Api;
use super::role_steps::RoleSteps;
use super::{drain, parking, role};
use crate::base::diagnostic::Diagnostic;
use crate::desired::{BuiltInRole, Resource, Role};
use crate::model::{BuiltInUnit, DrainPolicy};
use crate::plan::builder::{Builder, PendingStep};
use crate::plan::topic::Topic;
use crate::plan::view::{NodeView, View};
use crate::plan::{Edge, Kind, Lifecycle, Operation, Step, StepId};

const ROLES: [BuiltInRole; 2] = [BuiltInRole::Containerd, BuiltInRole::Kubelet];
const UNITS: [BuiltInUnit; 2] = [BuiltInUnit::Containerd, BuiltInUnit::Kubelet];
const BINARIES: [&str; 3] = ["containerd", "runc", "kubelet"];
const REASON: &str = "its kubelet or runtime is upgraded";

/// A node, and its step for each of `ROLES`.
type NodeUpgrade<'a> = (NodeView<'a>, Vec<PendingStep<'a>>);

/// The nodes whose kubelet and runtime change after the control plane, and under a drain.
pub struct NodeUpgrades<'a> {
    nodes: BTreeSet<&'a str>,
    is_postponed: bool,
}

/// The same, once their steps are planned.
pub struct UpgradedNodes<'a>(pub NodeUpgrades<'a>);

impl<'a> NodeUpgrades<'a> {
    /// A node whose kubelet or runtime is broken, or missing, is set up at once instead, unless its
    /// kubelet would then be newer than its API servers.
    pub fn due(view: View<'a>) -> Self {
        let running = view.running();
        let is_due = |node: &NodeView<'_>| {
            node.needs_drain() || !view.servers_to_await(*node, &running).is_empty()
        };
        let nodes = view.all_nodes().into_iter().filter(is_due).map(|node| node.name).collect();
        Self { nodes, is_postponed: false }
    }

    /// Every node, for a plan that never comes to [`roll_out`](Self::roll_out).
    pub fn postponed(view: View<'a>) -> Result<Self, Diagnostic> {
        let holders = view.nodes(|node| node.roles.control_plane || node.roles.etcd);
        if let Some(node) = holders.iter().find(|node| node.state.record.is_none()) {
            return Err(Diagnostic::error(format!("{} is not part of the cluster yet", node.name))
                .hint("add it to the inventory after the upgrade"));
        }
        let nodes = view.all_nodes().into_iter().map(|node| node.name).collect();
        Ok(Self { nodes, is_postponed: true })
    }

    pub fn is_postponed(&self) -> bool {
        self.is_postponed
    }

    pub fn contains(&self, node: &str) -> bool {
        self.nodes.contains(node)
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// `members` are the restarts of etcd that have waited for this.
    pub fn roll_out(
        self,
        view: View<'a>,
        builder: &mut Builder,
        role_steps: &mut RoleSteps,
        api: &Api<'_>,
        mut members: Vec<PendingStep<'a>>,
    ) -> Result<UpgradedNodes<'a>, Diagnostic> {
        lift_cordons(view, builder, role_steps, &self, api);
        let mut upgrades = Vec::new();
        for node in view.nodes(|node| self.contains(node.name.as_str())) {
            let mut pending_steps = Vec::new();
            for role in ROLES.into_iter().filter_map(|role| node.setup.built_in(role)) {
                let is_left =
                    |it: &Resource| matches!(it, Resource::Binaries(_) | Resource::Service(_));
                let rest = match part_before_upgrade(&self, node, role) {
                    None => Cow::Borrowed(role),
                    Some(Cow::Owned(_)) => Cow::Owned(part_of(role, is_left)),
                    Some(Cow::Borrowed(_)) => Cow::Owned(part_of(role, |_| false)),
                };
                pending_steps.push(role::pending_step(view, builder, role_steps, node, &rest)?);
            }
            if let [_, kubelet] = &mut pending_steps[..]
                && parking::comes_with_kubelet(view, node)
            {
                let member = members.extract_if(.., |it| it.node.name == node.name).next();
                parking::around_kubelet(view, kubelet, member);
            }
            upgrades.push((node, pending_steps));
        }
        let mut rollouts = ROLES.map(|_| Vec::new());
        for batch in batches(view, upgrades) {
            builder.extend_rollout(api.up);
            upgrade_batch(view, builder, role_steps, batch, api, &mut rollouts);
        }
        rollouts.into_iter().for_each(|steps| builder.note_rollout(steps));
        Ok(UpgradedNodes(self))
    }
}

fn part_of(role: &Role, is_wanted: fn(&Resource) -> bool) -> Role {
    let mut part = role.clone();
    part.resources.retain(is_wanted);
    part
}

impl NodeView<'_> {
    pub(in crate::plan) fn needs_drain(&self) -> bool {
        self.is_working() && BINARIES.into_iter().any(|it| self.changes_version(it))
    }

    fn is_working(&self) -> bool {
        let works = |name| self.state.units.get(name).is_some_and(|it| it.active && !it.failing);
        UNITS.map(BuiltInUnit::name).into_iter().all(works)
    }
}

/// The part of a role that is applied before the node's upgrade. The cases:
/// - The node is not upgraded, or the role is neither containerd nor kubelet: all of it.
/// - Both services work: nothing.
/// - One is broken: all of containerd's role and, on a control-plane node, kubelet's role without
///   its binaries.
pub fn part_before_upgrade<'r>(
    node_upgrades: &NodeUpgrades<'_>,
    node: NodeView<'_>,
    role: &'r Role,
) -> Option<Cow<'r, Role>> {
    if !node_upgrades.contains(node.name) || !ROLES.into_iter().any(|it| role.is(it)) {
        return Some(Cow::Borrowed(role));
    }
    match (node.is_working(), role.is(BuiltInRole::Kubelet)) {
        (true, _) => None,
        (false, false) => Some(Cow::Borrowed(role)),
        // It has to run the API server that it waits for, so it is repaired at its old version.
        (false, true) if node.spec.roles.control_plane => {
            Some(Cow::Owned(part_of(role, |it| !matches!(it, Resource::Binaries(_)))))
        }
        (false, true) => None,
    }
}

/// Uncordons nodes that an earlier run drained and that need no more work, so that they accept
/// pods again before the next node is drained.
fn lift_cordons(
    view: View<'_>,
    builder: &mut Builder,
    role_steps: &RoleSteps,
    node_upgrades: &NodeUpgrades<'_>,
    api: &Api<'_>,
) {
    for node in view.nodes(|node| node.roles.kubernetes()) {
        let is_drained = view.node_object(node.name).is_some_and(|object| object.drained);
        if is_drained && !node_upgrades.contains(node.name) {
            let mut step = drain::uncordon_step(node.name, api.host, "an earlier run drained it");
            let is_awaited = !node_upgrades.is_empty();
            let ready = is_awaited.then(|| Operation::AwaitReady { node: node.name.into() });
            step.operations.splice(0..0, ready);
            let id = builder.add(step, []);
            let earlier = role_steps.after(node, &[BuiltInRole::Kubelet]).into_iter().chain(api.up);
            builder.link(earlier, id, Edge::After);
            builder.extend_rollout(is_awaited.then_some(id));
        }
    }
}

/// A vital node gets a batch of its own, and so does the first worker to restart each service.
fn batches<'a>(view: View<'a>, mut upgrades: Vec<NodeUpgrade<'a>>) -> Vec<Vec<NodeUpgrade<'a>>> {
    upgrades.sort_by_key(|(node, _)| !node.is_vital());
    let size = view.worker_batch_size();
    let (mut batches, mut tried, mut room) = (Vec::<Vec<_>>::new(), BTreeSet::new(), 0);
    for (node, pending_steps) in upgrades {
        let restarts = pending_steps.iter().filter(|pending| pending.step.disruption.is_some());
        let known = tried.len();
        tried.extend(restarts.map(|pending| (pending.step.topic.clone(), node.is_vital())));
        let is_alone = node.is_vital() || tried.len() > known;
        if is_alone || room == 0 {
            batches.push(Vec::new());
            room = if is_alone { 1 } else { size };
        }
        batches.last_mut().expect("there is room in one").push((node, pending_steps));
        room -= 1;
    }
    batches
}

fn upgrade_batch<'a>(
    view: View<'a>,
    builder: &mut Builder,
    role_steps: &mut RoleSteps,
    batch: Vec<NodeUpgrade<'a>>,
    api: &Api<'_>,
    rollouts: &mut [Vec<StepId>],
) {
    let (host, servers) = (api.host, api.upgraded);
    let mut nodes = Vec::new();
    for (node, mut pending_steps) in batch {
        let pause = view.cluster.get::<DrainPolicy>().before;
        let pause = pause.map(|it| drain::pause_step(it, node.name, host, "upgrade the node"));
        let pause = pause.map(|step| builder.add(step, servers));
        let drain = drain::drain_step(view, node.name, host, REASON)
            .filter(|_| node.is_working())
            .map(|step| builder.add(step, servers.into_iter().chain(pause)));
        for id in pause.into_iter().chain(drain) {
            builder.link(builder.rollout_tail(), id, Edge::After);
        }
        pending_steps.iter_mut().for_each(|pending| pending.wait_for(pause, Edge::Needs));
        nodes.push((node, drain, pending_steps.into_iter()));
    }
    for (role, rollout) in ROLES.into_iter().zip(rollouts) {
        let mut steps = Vec::new();
        for (node, drain, pending_steps) in &mut nodes {
            let Some(mut pending) = pending_steps.next().filter(|pending| !pending.step.is_empty())
            else {
                continue;
            };
            pending.wait_for(drain.iter().copied().chain(servers), Edge::Needs);
            pending.wait_for(builder.rollout_tail(), Edge::After);
            let is_restart = pending.step.disruption.is_some();
            let id = builder.add_pending(pending);
            role_steps.of_mut(*node).roles.entry(role.name().into()).or_default().push(id);
            rollout.extend(is_restart.then_some(id));
            steps.push(id);
        }
        builder.extend_rollout(steps);
    }
    let ends: Vec<_> = nodes
        .iter()
        .map(|(node, drain, _)| return_to_service(view, builder, role_steps, *node, host, *drain))
        .collect();
    builder.extend_rollout(ends);
}

/// Returns the step after which the node is in service again.
fn return_to_service<'a>(
    view: View<'a>,
    builder: &mut Builder,
    role_steps: &RoleSteps,
    node: NodeView<'a>,
    host: &str,
    drain: Option<StepId>,
) -> StepId {
    let mut checks =
        Step::on(node.name, Topic::Kubelet.name(), "wait for the control plane's pods")
            .kind(Kind::Wait);
    let was_parked = parking::comes_with_kubelet(view, node);
    let pods = Vec::from_iter(node.setup.pods.keys().copied().filter(|_| !was_parked));
    // A new kubelet version may recreate every static pod, some seconds after it starts.
    if node.changes_version("kubelet") && !pods.is_empty() {
        checks = checks.performing(Lifecycle::AwaitSteadyPods(pods.clone()));
    }
    checks.operations.extend(pods.into_iter().map(Operation::AwaitHealthy));
    let version = view.cluster.kube_version.clone();
    let wait = Step::through(host, Topic::Kubelet.name(), "wait for the upgraded kubelet")
        .about(node.name);
    let wait = wait
        .kind(Kind::Wait)
        .performing(Lifecycle::AwaitKubelet { node: node.name.into(), version });
    let is_drained = drain.is_some() || view.node_object(node.name).is_some_and(|it| it.drained);
    let uncordon = is_drained.then(|| drain::uncordon_step(node.name, host, REASON));

    let kubelet = role_steps.after(node, &[BuiltInRole::Kubelet]).pop();
    let mut last = builder.add(wait.because(REASON), kubelet.into_iter().chain(drain));
    builder.link(builder.rollout_tail(), last, Edge::After);
    let pause = view.cluster.get::<DrainPolicy>().after;
    let pause =
        pause.map(|it| drain::pause_step(it, node.name, host, "put the node back in service"));
    let steps = [Some(checks.because(REASON)), pause.map(|it| it.kind(Kind::Wait)), uncordon];
    for step in steps.into_iter().flatten().filter(|it| !it.is_empty()) {
        last = builder.add(step, [last]);
    }
    last
}
