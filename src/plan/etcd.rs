//! etcd in both topologies: founding, repairs and restarts, without risking quorum.

use super::effect::Effect;
use super::planner::{NodeView, Planner};
use super::pods::Ready;
use super::records::write_own;
use super::rollout::{Pace, PendingStep};
use super::{
    Action, Class, Detail, Disruption, Edge, Kind, Operation, Recovery, ServiceAction, Step, StepId,
};
use crate::base::diagnostic::Diagnostic;
use crate::desired::Component::Etcd;
use crate::desired::{kubeadm, urls};
use crate::k8s::flags::FlagEdits;
use crate::model::record::SERVED_PATH;
use crate::state::{Member, Membership};

pub(super) const TOPIC: &str = "etcd";
pub(super) const INITIAL_ENV: &str = "/etc/etcd-initial.env";
const CLUSTER_FLAG: &str = "initial-cluster";
const STATE_FLAG: &str = "initial-cluster-state";

const NO_QUORUM: &str =
    "etcd has no quorum; apply again once it has, or recover with `bootstrap restore --from NODE`";

/// How a member without data finds its cluster.
pub(super) struct Initial {
    /// Names and peer URLs.
    pub members: Vec<(String, String)>,
    pub founding: bool,
}

impl Initial {
    /// With these, a member that has lost its data neither founds a cluster nor finds one.
    fn dead_end(site: NodeView<'_>) -> Self {
        let itself = (site.node.etcd_name.clone(), urls::etcd_peer(site.node));
        Self { members: vec![itself], founding: false }
    }

    fn environment(&self) -> String {
        let (cluster, state) = self.values();
        format!("ETCD_INITIAL_CLUSTER={cluster}\nETCD_INITIAL_CLUSTER_STATE={state}\n")
    }

    fn values(&self) -> (String, &'static str) {
        let members: Vec<_> =
            self.members.iter().map(|(name, url)| format!("{name}={url}")).collect();
        (members.join(","), if self.founding { "new" } else { "existing" })
    }
}

impl<'a> Planner<'a> {
    /// Returns what each control-plane node's API server must wait for.
    pub(super) fn etcd(&mut self) -> Result<Ready<'a>, Diagnostic> {
        if self.observed.is_out_of_space() {
            self.notice(
                "etcd has run out of space, and takes no writes: run `bootstrap defrag`.".into(),
            );
        }
        let membership = self.observed.membership();
        let (mut unhealthy, mut joining, mut restarts) = (Vec::new(), Vec::new(), Vec::new());
        for site in self.sites(|node| node.roles.etcd) {
            let listed = membership.map(|membership| member_of(membership, site));
            match (listed, site.state.etcd_data) {
                (Some(None), true) => return Err(self.stray_member(site)),
                (Some(Some(member)), _) if member.learner => joining.push(site),
                (Some(_), false) => joining.push(site),
                (None, false) => {
                    let initial = self.all_members(self.plan.first_install);
                    unhealthy.push(self.member_turn(site, Some(initial))?)
                }
                (_, true) => match self.member_turn(site, None)? {
                    turn if site.is_healthy(Etcd) && !turn.is_repair() => restarts.push(turn),
                    turn => unhealthy.push(turn),
                },
            }
        }
        let mut ready = self.revive_members(unhealthy);
        if let Some(membership) = membership {
            self.join_members(membership, joining, &mut ready)?;
        }
        self.restart_members(restarts, &mut ready);
        Ok(self.mark_served(&ready))
    }

    /// For the members that are not known to be healthy, and those that need no restart. None is
    /// healthy before enough of them run, so all starts come before all waits. But a failed probe does
    /// not prove that a member is down: steps that stop one take turns, and each looks again first.
    fn revive_members(&mut self, turns: Vec<PendingStep<'a>>) -> Ready<'a> {
        let stops = |turn: &PendingStep<'_>| {
            turn.site.state.etcd_data
                && turn.step.has_effect(|it| {
                    matches!(it, Effect::StopsPod(Etcd) | Effect::StopsUnit("etcd"))
                })
        };
        let (mut doubtful, plain): (Vec<_>, Vec<_>) = turns.into_iter().partition(stops);
        let mut starts = Vec::new();
        for turn in plain {
            let site = turn.site;
            let start = (!turn.step.is_empty()).then(|| self.add_turn(turn));
            if !site.state.etcd_data && !self.plan.first_install {
                // Only a cluster with quorum can take it in.
                start.inspect(|start| self.hold_back(*start, NO_QUORUM));
                continue;
            }
            starts.push((site, start));
        }
        let mut last = self.join(Vec::from_iter(starts.iter().filter_map(|it| it.1)), Edge::After);
        doubtful.sort_by_key(|turn| turn.step.disruption.is_some());
        for mut turn in doubtful {
            self.guard_member(&mut turn, self.observed.membership().is_some());
            turn.wait_for(last, Edge::After);
            let site = turn.site;
            last = Some(self.add_turn(turn));
            starts.push((site, last));
        }

        let steps = Vec::from_iter(starts.iter().filter_map(|(_, start)| *start));
        self.pod_steps.extend(&steps);
        let started =
            self.join(steps, if self.plan.first_install { Edge::Needs } else { Edge::After });
        starts.retain(|(site, _)| !site.is_healthy(Etcd));
        let wait = |(site, start): (NodeView<'a>, Option<StepId>)| {
            (site.name, self.await_healthy(site, Etcd, start.into_iter().chain(started)))
        };
        let ready: Ready<'a> = starts.into_iter().map(wait).collect();
        self.extend_lane(ready.values().copied());
        ready
    }

    /// Healthy members, the leader last, so that leadership moves once.
    fn restart_members(&mut self, mut turns: Vec<PendingStep<'a>>, ready: &mut Ready<'a>) {
        turns.sort_by_key(|turn| self.leads(turn.site));
        turns.iter_mut().for_each(|turn| self.guard_member(turn, true));
        for (site, id) in self.roll(turns, Pace::OneByOne) {
            self.pod_steps.push(id);
            ready.insert(site.name, id);
        }
    }

    pub(super) fn leads(&self, site: NodeView<'_>) -> bool {
        let leads = |all| member_of(all, site).is_some_and(|member| member.id == all.leader);
        self.observed.membership().is_some_and(leads)
    }

    /// Without quorum, a member cannot prove its health before the others are back too. Then its step
    /// neither waits nor is undone, and it is the next one's guard that notices a change for the worse.
    fn guard_member(&self, PendingStep { site, step, .. }: &mut PendingStep<'_>, has_quorum: bool) {
        let guard = Operation::guard(Etcd, self.cluster, site.node);
        step.operations.splice(0..0, [guard, Operation::HandOverLeadership]);
        if !has_quorum {
            step.undo = None;
            return;
        }
        step.operations.push(Operation::AwaitHealthy(Etcd));
        if let Some(undo) = step.undo.as_mut().filter(|_| !self.cluster.etcd.stacked) {
            undo.after.push(Operation::AwaitHealthy(Etcd));
        }
    }

    /// Notes on each node that the cluster has data, before any API server can write some.
    fn mark_served(&mut self, members: &Ready<'a>) -> Ready<'a> {
        let all = self.join(members.values().copied(), Edge::After);
        let founded = if self.plan.first_install {
            self.join(members.values().copied(), Edge::Needs)
        } else {
            None
        };
        let mut ready = Ready::new();
        for site in self.sites(|node| node.roles.etcd || node.roles.control_plane) {
            let mut last = if site.node.roles.etcd {
                members.get(site.name).copied()
            } else {
                founded.or(all)
            };
            let is_unmarked = !site.state.files.contains_key(SERVED_PATH);
            let mut step = Step::on(site.name, TOPIC, "record that the cluster has data")
                .kind(Kind::Record)
                .because("an empty cluster must never take its place");
            if is_unmarked || !site.state.etcd_data {
                step.operations.extend(never_found_again(site));
            }
            step.operations.extend(is_unmarked.then(|| write_own(SERVED_PATH, "1\n".into())));
            if !step.is_empty() {
                // With the mark, no root is ever created again.
                last = Some(self.add(step, last.into_iter().chain(self.created_roots.clone())));
            }
            ready.extend(last.map(|last| (site.name, last)));
        }
        ready
    }

    fn all_members(&self, founding: bool) -> Initial {
        let members = self
            .cluster
            .etcd_nodes()
            .map(|node| (node.etcd_name.clone(), urls::etcd_peer(node)))
            .collect();
        Initial { members, founding }
    }

    /// The step that makes the member's process current. `initial` is for one without data.
    pub(super) fn member_turn(
        &mut self,
        site: NodeView<'a>,
        initial: Option<Initial>,
    ) -> Result<PendingStep<'a>, Diagnostic> {
        let mut turn = match site.setup.role("etcd") {
            Some(role) => {
                let mut turn = self.role_turn(site, role)?;
                initial.inspect(|initial| start_afresh(&mut turn.step, initial));
                turn
            }
            None => {
                let restart = initial
                    .as_ref()
                    .filter(|initial| !initial.founding)
                    .map(|_| "etcd has no data");
                let flags = self.initial_flags(site, initial);
                let mut turn =
                    self.pod_turn(site, Etcd, flags, Self::pod_step(site, Etcd), restart);
                self.permit_start(site, &mut turn);
                turn
            }
        };
        if let Some(disruption) = &mut turn.step.disruption {
            *disruption = Disruption { class: Class::EtcdMember, repair: !site.is_healthy(Etcd) };
        }
        if !site.state.etcd_data {
            turn.step.undo = None;
        }
        Ok(turn)
    }

    /// The permit comes last before the manifest, so that no earlier manifest can use it.
    fn permit_start(&self, site: NodeView<'_>, turn: &mut PendingStep<'_>) {
        let (path, step) = (kubeadm::start_permit(self.cluster), &mut turn.step);
        if site.state.files.contains_key(&path) {
            return;
        }
        step.reason("a file is missing");
        step.change(Action::Create, &path, Detail::None);
        let before_last = step.operations.len().saturating_sub(1);
        step.operations.insert(before_last, Recovery::PermitStart { path }.into());
    }

    fn stray_member(&self, site: NodeView<'_>) -> Diagnostic {
        let missed_restore = self.missed_restore(site).and_then(|note| note.split(' ').nth(1));

        let (name, folder) = (site.name, &self.cluster.paths.etcd_data_dir);
        match missed_restore {
            Some(time) => Diagnostic::error(format!(
                "{name} was away during the restore of {time}, and has etcd data from before it"
            ))
            .hint(format!(
                "move {folder}/member away on it, and the next apply adds it as a new member"
            )),
            None => Diagnostic::error(format!(
                "{name} has etcd data, but is not a member of the cluster"
            ))
            .hint(format!(
                "a removed machine rejoins only when bare; `bootstrap remove-node {name}` wipes it"
            )),
        }
    }

    /// etcd ignores these flags once it has data, so a member that has keeps what it was given.
    fn initial_flags(&self, site: NodeView<'_>, initial: Option<Initial>) -> FlagEdits {
        let manifest =
            site.state.text(&Etcd.manifest_path(self.cluster)).filter(|_| initial.is_none());
        let (cluster, state) = initial.unwrap_or_else(|| self.all_members(false)).values();
        let flag = |name: &str, value: &str| {
            (
                name.into(),
                Some(
                    manifest.and_then(|text| FlagEdits::value(text, name)).unwrap_or(value).into(),
                ),
            )
        };
        FlagEdits([flag(CLUSTER_FLAG, &cluster), flag(STATE_FLAG, state)].into())
    }
}

/// Makes the step of a member under systemd (re)start it with these peers.
fn start_afresh(step: &mut Step, initial: &Initial) {
    let text = initial.environment();
    step.reason("etcd has no data");
    step.change(
        Action::Create,
        INITIAL_ENV,
        Detail::Text { before: "".into(), after: text.as_str().into() },
    );
    step.operations.insert(0, write_own(INITIAL_ENV, text));
    let restart = Operation::Service { name: "etcd".into(), action: ServiceAction::Restart };
    if !step.operations.contains(&restart) {
        step.change(Action::Restart, "service etcd", Detail::None);
        step.operations.push(restart);
    }
}

pub(super) fn member_of<'m>(membership: &'m Membership, site: NodeView<'_>) -> Option<&'m Member> {
    let url = urls::etcd_peer(site.node);
    membership.members.iter().find(|member| member.peer_url == url)
}

/// For a member under systemd. A stacked one has its [permit](kubeadm::start_permit) instead.
pub(super) fn never_found_again(site: NodeView<'_>) -> Option<Operation> {
    site.setup.role("etcd").map(|_| write_own(INITIAL_ENV, Initial::dead_end(site).environment()))
}
