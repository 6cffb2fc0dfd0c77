//! Members that join a running etcd: one at a time, each as a learner.

use super::etcd::{Initial, TOPIC, member_of};
use super::planner::{NodeView, Planner};
use super::pods::Ready;
use super::rollout::{Pace, PendingStep};
use super::{Action, Class, Detail, Disruption, Edge, Operation, ServiceAction, Step, StepId};
use crate::base::diagnostic::Diagnostic;
use crate::desired::Component::Etcd;
use crate::desired::urls;
use crate::state::{Member, Membership};

struct Roster<'a> {
    /// The healthy member through which the changes are made.
    sponsor: &'a str,
    /// Names and peer URLs, once the steps so far have run.
    members: Vec<(String, String)>,
    /// Why no member may be removed or added.
    obstacle: Option<String>,
    previous: Option<StepId>,
}

impl<'a> Planner<'a> {
    pub(super) fn join_members(
        &mut self,
        membership: &Membership,
        joining: Vec<NodeView<'a>>,
        ready: &mut Ready<'a>,
    ) -> Result<(), Diagnostic> {
        let Some(mut roster) = self.roster(membership) else { return Ok(()) };
        let (mut founders, mut lost, mut learners, mut fresh) = (vec![], vec![], vec![], vec![]);
        for site in joining {
            match member_of(membership, site) {
                Some(member) if member.started && !site.state.etcd_data => {
                    lost.push((site, member));
                    fresh.push((site, None));
                }
                Some(member) if member.learner => learners.push((site, Some(member))),
                Some(member) => founders.push((site, Some(member))),
                None => fresh.push((site, None)),
            }
        }
        // Founders that have yet to start count towards quorum. etcd allows one learner, and takes
        // it in only while every voter is connected, so all that lost their data leave first.
        for (site, listed) in founders {
            ready.insert(site.name, self.join_member(&mut roster, site, listed)?);
        }
        for (site, member) in lost {
            self.remove_member(&mut roster, site, member);
        }
        for (site, listed) in learners.into_iter().chain(fresh) {
            ready.insert(site.name, self.join_member(&mut roster, site, listed)?);
        }
        Ok(())
    }

    fn roster(&self, membership: &Membership) -> Option<Roster<'a>> {
        let sites = self.sites(|node| node.roles.etcd);
        let sponsor = sites.iter().find(|site| site.is_healthy(Etcd) && site.state.etcd_data)?.name;
        let site_of = |member: &Member| {
            sites.iter().find(|site| urls::etcd_peer(site.node) == member.peer_url)
        };
        let entry = |member: &Member| {
            let name = site_of(member).map_or(&member.name, |site| &site.node.etcd_name);
            (name.clone(), member.peer_url.clone())
        };
        let absent = membership.members.iter().find(|member| site_of(member).is_none());
        let obstacle = absent.map(|member| {
            format!("the member at {} is not among the nodes that answer; if it is gone for good, take it out with `bootstrap remove-node`", member.peer_url)
        });
        let members = membership.members.iter().map(entry).collect();
        Some(Roster { sponsor, members, obstacle, previous: None })
    }

    /// Its process stops first: once the cluster has forgotten the member, a process that keeps
    /// restarting would set up a new log under the old ID, and could never join with that.
    fn remove_member(&mut self, roster: &mut Roster<'a>, site: NodeView<'a>, member: &Member) {
        let reason = "the member has lost its data";
        let mut stop = Step::on(site.name, TOPIC, "stop etcd").because(reason);
        let (target, operation) = match site.setup.role("etcd") {
            Some(_) => (
                "service etcd",
                Operation::Service { name: "etcd".into(), action: ServiceAction::Retire },
            ),
            None => ("pod etcd", Operation::StopPod(Etcd)),
        };
        stop.change(Action::Stop, target, Detail::None);
        let kubelet = self.after_roles(site, &["kubelet"]).into_iter();
        let after = kubelet.map(|id| (id, Edge::After)).collect();
        let stop = self.in_turn(roster, PendingStep { site, step: stop.doing(operation), after });
        roster.obstacle.iter().for_each(|why| self.hold_back(stop, why));

        let mut step = roster.step(site, "remove the etcd member", true).because(reason);
        step.change(Action::Remove, format!("etcd member {}", site.node.etcd_name), Detail::None);
        let step = step.doing(Operation::RemoveMember { id: member.id });
        self.in_turn(roster, PendingStep { site, step, after: Vec::new() });
        roster.members.retain(|(_, url)| *url != member.peer_url);
    }

    /// Returns the step after which the member is healthy, and votes.
    fn join_member(
        &mut self,
        roster: &mut Roster<'a>,
        site: NodeView<'a>,
        listed: Option<&Member>,
    ) -> Result<StepId, Diagnostic> {
        let (name, peer_url) = (site.node.etcd_name.clone(), urls::etcd_peer(site.node));
        let target = format!("etcd member {name}");
        roster.members.extend(listed.is_none().then(|| (name.clone(), peer_url.clone())));
        roster.members.sort();
        let initial = Initial { members: roster.members.clone(), founding: false };
        let mut turn = self.member_turn(site, (!site.state.etcd_data).then_some(initial))?;
        turn.step.undo = None;
        turn.step.disruption.iter_mut().for_each(|disruption| disruption.repair = true);

        if listed.is_none() {
            let mut step = roster.step(site, "add the etcd member as a learner", false);
            step.reason("the node is not a member");
            step.change(Action::Create, &target, Detail::Notes(vec![peer_url.clone()]));
            let step = step.doing(Operation::AddLearner { name, peer_url: peer_url.clone() });
            // The node is ready to start its member before the cluster is told of it.
            let add = self.in_turn(roster, PendingStep { site, step, after: turn.after.clone() });
            roster.obstacle.iter().for_each(|why| self.hold_back(add, why));
            allow_for_stop(site, &mut turn.step);
        }
        turn.wait_for(roster.previous, Edge::Needs);
        if !turn.step.is_empty() {
            roster.previous = Some(self.add_turn(turn));
            self.pod_steps.extend(roster.previous);
        }
        if listed.is_none_or(|member| member.learner) {
            let mut step = roster.step(site, "promote the etcd learner", listed.is_some());
            step.reason("a learner has no vote");
            step.change(Action::Update, target, Detail::None);
            let step = step.doing(Operation::PromoteLearner { peer_url });
            self.in_turn(roster, PendingStep { site, step, after: Vec::new() });
        }
        let wait = self.await_healthy(site, Etcd, roster.previous);
        self.extend_lane([wait]);
        roster.previous = Some(wait);
        Ok(wait)
    }

    fn in_turn(&mut self, roster: &mut Roster<'a>, mut turn: PendingStep<'a>) -> StepId {
        turn.wait_for(roster.previous, Edge::Needs);
        let (_, id) = self.roll(vec![turn], Pace::OneByOne)[0];
        roster.previous = Some(id);
        id
    }
}

impl Roster<'_> {
    fn step(&self, site: NodeView<'_>, title: &str, repair: bool) -> Step {
        let step = Step::through(self.sponsor, TOPIC, title).about(site.name);
        let disruption = Some(Disruption { class: Class::EtcdMembership, repair });
        Step { disruption, ..step.doing(Operation::SnapshotEtcd) }
    }
}

/// Stopping a member takes its manifest away, or disables its unit.
fn allow_for_stop(site: NodeView<'_>, start: &mut Step) {
    start.expect_anything();
    let enable = Operation::Service { name: "etcd".into(), action: ServiceAction::Enable };
    if site.setup.role("etcd").is_some() && !start.operations.contains(&enable) {
        start.operations.push(enable);
    }
}
