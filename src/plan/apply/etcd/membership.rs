//! Members that join a running etcd: one at a time, each as a learner.

use super::member::{self, Initial};
use crate::base::diagnostic::Diagnostic;
use crate::desired::Component::Etcd;
use crate::desired::{BuiltInRole, urls};
use crate::model::BuiltInUnit;
use crate::plan::apply::pods::{self, Ready, StaticPods};
use crate::plan::apply::role_steps::RoleSteps;
use crate::plan::builder::{Builder, Pace, PendingStep};
use crate::plan::topic::Topic;
use crate::plan::view::{NodeView, View};
use crate::plan::{
    Action, Class, Detail, Disruption, Edge, Operation, ServiceAction, Step, StepId,
};
use crate::state::{Member, Membership};

const TOPIC: &str = Topic::Etcd.name();

/// etcd's member list, as the steps so far leave it.
struct MemberList<'a> {
    /// The healthy member through which the changes are made.
    via: &'a str,
    /// Names and peer URLs.
    members: Vec<(String, String)>,
    /// Why no member may be removed or added.
    blocker: Option<String>,
    previous: Option<StepId>,
}

pub fn join_members<'a>(
    view: View<'a>,
    builder: &mut Builder,
    pods: &mut StaticPods<'_>,
    membership: &Membership,
    joining: Vec<NodeView<'a>>,
    ready: &mut Ready<'a>,
) -> Result<(), Diagnostic> {
    let Some(mut list) = member_list(view, membership) else { return Ok(()) };
    // If a member's repair is left out of the plan, so is every change that counts on its vote.
    list.previous =
        builder.join(ready.values().copied().filter(|_| !joining.is_empty()), Edge::Needs);
    let (mut initial_members, mut lost, mut learners, mut fresh) = (vec![], vec![], vec![], vec![]);
    for node in joining {
        match node.member_in(membership) {
            Some(member) if member.started && !node.state.etcd_data => {
                lost.push((node, member));
                fresh.push((node, None));
            }
            Some(member) if member.learner => learners.push((node, Some(member))),
            Some(member) => initial_members.push((node, Some(member))),
            None => fresh.push((node, None)),
        }
    }
    // Initial members that have yet to start count towards quorum, so they go first. etcd adds a
    // learner only while every voter is connected, so members that lost their data are removed
    // next. It allows one learner at a time, so existing learners precede new ones.
    for (node, listed) in initial_members {
        ready.insert(node.name, join_member(view, builder, pods, &mut list, node, listed)?);
    }
    for (node, member) in lost {
        remove_member(builder, pods.role_steps, &mut list, node, member);
    }
    for (node, listed) in learners.into_iter().chain(fresh) {
        ready.insert(node.name, join_member(view, builder, pods, &mut list, node, listed)?);
    }
    Ok(())
}

fn member_list<'a>(view: View<'a>, membership: &Membership) -> Option<MemberList<'a>> {
    let nodes = view.nodes(|node| node.roles.etcd);
    let via = nodes.iter().find(|node| node.is_healthy(Etcd) && node.state.etcd_data)?.name;
    let node_of =
        |member: &Member| nodes.iter().find(|node| urls::etcd_peer(node.spec) == member.peer_url);
    let entry = |member: &Member| {
        let name = node_of(member).map_or(&member.name, |node| &node.spec.etcd_name);
        (name.clone(), member.peer_url.clone())
    };
    let absent = membership.members.iter().find(|member| node_of(member).is_none());
    let blocker = absent.map(|member| {
        format!(
            "the member at {} is not on a reachable node; if it is gone for good, \
             remove it with `bootstrap remove-node`",
            member.peer_url
        )
    });
    let members = membership.members.iter().map(entry).collect();
    Some(MemberList { via, members, blocker, previous: None })
}

/// Stops the process first: once the member is removed, a crash-looping etcd would create a new WAL
/// under the old member ID, and could never join with it.
fn remove_member<'a>(
    builder: &mut Builder,
    role_steps: &RoleSteps,
    list: &mut MemberList<'a>,
    node: NodeView<'a>,
    member: &Member,
) {
    let reason = "the member has lost its data";
    let mut stop = Step::on(node.name, TOPIC, "stop etcd").because(reason);
    let (target, operation) = match node.setup.built_in(BuiltInRole::Etcd) {
        Some(_) => ("service etcd", Operation::on_unit(BuiltInUnit::Etcd, ServiceAction::Retire)),
        None => ("pod etcd", Operation::StopPod(Etcd)),
    };
    stop.change(Action::Stop, target, Detail::None);
    let kubelet = role_steps.after(node, &[BuiltInRole::Kubelet]).into_iter();
    let after = kubelet.map(|id| (id, Edge::After)).collect();
    let stop =
        add_in_sequence(builder, list, PendingStep { node, step: stop.doing(operation), after });
    list.blocker.iter().for_each(|why| builder.hold_back(stop, why));

    let mut step = list.step(node, "remove the etcd member", true).because(reason);
    step.change(Action::Remove, format!("etcd member {}", node.spec.etcd_name), Detail::None);
    let step = step.doing(Operation::RemoveMember { id: member.id });
    add_in_sequence(builder, list, PendingStep { node, step, after: Vec::new() });
    list.members.retain(|(_, url)| *url != member.peer_url);
}

/// Returns the step after which the member is healthy, and votes.
fn join_member<'a>(
    view: View<'a>,
    builder: &mut Builder,
    pods: &mut StaticPods<'_>,
    list: &mut MemberList<'a>,
    node: NodeView<'a>,
    listed: Option<&Member>,
) -> Result<StepId, Diagnostic> {
    let (name, peer_url) = (node.spec.etcd_name.clone(), urls::etcd_peer(node.spec));
    let target = format!("etcd member {name}");
    list.members.extend(listed.is_none().then(|| (name.clone(), peer_url.clone())));
    list.members.sort();
    let initial = Initial { members: list.members.clone(), new_cluster: false };
    let mut pending =
        member::member_step(view, builder, pods, node, (!node.state.etcd_data).then_some(initial))?;
    pending.step.undo = None;
    pending.step.disruption.iter_mut().for_each(|disruption| disruption.repair = true);

    if listed.is_none() {
        let mut step = list.step(node, "add the etcd member as a learner", false);
        step.reason("the node is not a member");
        step.change(Action::Create, &target, Detail::Notes(vec![peer_url.clone()]));
        let step = step.doing(Operation::AddLearner { name, peer_url: peer_url.clone() });
        // The node is ready to start its member before the cluster is told of it.
        let add = add_in_sequence(
            builder,
            list,
            PendingStep { node, step, after: pending.after.clone() },
        );
        list.blocker.iter().for_each(|why| builder.hold_back(add, why));
        allow_for_stop(node, &mut pending.step);
    }
    pending.wait_for(list.previous, Edge::Needs);
    if !pending.step.is_empty() {
        list.previous = Some(builder.add_pending(pending));
        pods.steps.extend(list.previous);
    }
    if listed.is_none_or(|member| member.learner) {
        let mut step = list.step(node, "promote the etcd learner", listed.is_some());
        step.reason("a learner has no vote");
        step.change(Action::Update, target, Detail::None);
        let step = step.doing(Operation::PromoteLearner { peer_url });
        add_in_sequence(builder, list, PendingStep { node, step, after: Vec::new() });
    }
    let wait = pods::await_healthy(builder, pods.role_steps, node, Etcd, list.previous);
    builder.extend_rollout([wait]);
    list.previous = Some(wait);
    Ok(wait)
}

fn add_in_sequence<'a>(
    builder: &mut Builder,
    list: &mut MemberList<'a>,
    mut pending: PendingStep<'a>,
) -> StepId {
    pending.wait_for(list.previous, Edge::Needs);
    let (_, id) = builder.roll(vec![pending], Pace::OneByOne)[0];
    list.previous = Some(id);
    id
}

impl MemberList<'_> {
    fn step(&self, node: NodeView<'_>, title: &str, repair: bool) -> Step {
        let step = Step::through(self.via, TOPIC, title).about(node.name);
        let disruption = Some(Disruption { class: Class::EtcdMembership, repair });
        Step { disruption, ..step.doing(Operation::SnapshotEtcd) }
    }
}

/// An earlier step may have stopped the member, which removes its manifest or disables its unit.
fn allow_for_stop(node: NodeView<'_>, start: &mut Step) {
    start.expect_anything();
    let enable = Operation::on_unit(BuiltInUnit::Etcd, ServiceAction::Enable);
    if node.setup.built_in(BuiltInRole::Etcd).is_some() && !start.operations.contains(&enable) {
        start.operations.push(enable);
    }
}
