//! A node gets another kubelet or runtime after the control plane is upgraded, and while it is
//! drained: control-plane nodes one at a time, then one worker, then the others in batches.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::objects::Api;
use super::planner::{NodeView, Planner};
use super::pods::Ready;
use super::rollout::PendingStep;
use super::{Edge, Kind, Lifecycle, Operation, Step, StepId, skew};
use crate::base::diagnostic::Diagnostic;
use crate::desired::{Resource, Role};

const ROLES: [&str; 2] = ["containerd", "kubelet"];
const PROGRAMS: [&str; 3] = ["containerd", "runc", "kubelet"];
const REASON: &str = "its kubelet or runtime is upgraded";

/// A node, and its step for each of `ROLES`.
type Renewal<'a> = (NodeView<'a>, Vec<PendingStep<'a>>);

fn part_of(role: &Role, is_wanted: fn(&Resource) -> bool) -> Role {
    let mut part = role.clone();
    part.resources.retain(is_wanted);
    part
}

impl NodeView<'_> {
    fn is_working(&self) -> bool {
        let works = |name| self.state.units.get(name).is_some_and(|it| it.active && !it.failing);
        ROLES.into_iter().all(works)
    }

    pub(super) fn changes_version(&self, program: &str) -> bool {
        let wanted = self.node.machine.as_ref().and_then(|machine| machine.artifacts.get(program));
        let recorded = self.state.record.as_ref().and_then(|record| record.versions.get(program));
        let is_outdated = |resource: &Resource| {
            let Resource::Binaries(binaries) = resource else { return false };
            let receipt = self.state.receipts.get(program).filter(|_| binaries.name == program);
            receipt.is_some_and(|receipt| receipt.source != binaries.source())
        };
        wanted.zip(recorded).is_some_and(|(wanted, recorded)| wanted.version != *recorded)
            && self.setup.resources().any(is_outdated)
    }
}

impl<'a> Planner<'a> {
    /// A node whose kubelet or runtime is broken, or missing, is set up at once instead, unless its
    /// kubelet would then be newer than its API servers.
    pub(super) fn pick_renewals(&mut self) {
        let running = self.running();
        let is_due = |site: &NodeView<'_>| {
            site.is_working() && PROGRAMS.into_iter().any(|it| site.changes_version(it))
                || !self.servers_to_await(*site, &running).is_empty()
        };
        self.renewed =
            self.sites(|_| true).into_iter().filter(is_due).map(|site| site.name).collect();
    }

    /// What of a role cannot wait for the node's renewal.
    pub(super) fn before_renewal<'r>(
        &self,
        site: NodeView<'_>,
        role: &'r Role,
    ) -> Option<Cow<'r, Role>> {
        if !self.renewed.contains(site.name) || !ROLES.contains(&role.name.as_str()) {
            return Some(Cow::Borrowed(role));
        }
        match (site.is_working(), role.name == "kubelet") {
            (true, _) => None,
            (false, false) => Some(Cow::Borrowed(role)),
            // It has to run the API server that it waits for, so it is repaired at its old version.
            (false, true) if site.node.roles.control_plane => {
                Some(Cow::Owned(part_of(role, |it| !matches!(it, Resource::Binaries(_)))))
            }
            (false, true) => None,
        }
    }

    pub(super) fn renew_nodes(
        &mut self,
        api: &Api<'_>,
        servers: Option<StepId>,
    ) -> Result<(), Diagnostic> {
        let mut renewals = Vec::new();
        for site in self.sites(|node| self.renewed.contains(node.name.as_str())) {
            let mut turns = Vec::new();
            for role in ROLES.into_iter().filter_map(|name| site.setup.role(name)) {
                let is_left =
                    |it: &Resource| matches!(it, Resource::Binaries(_) | Resource::Service(_));
                let rest = match self.before_renewal(site, role) {
                    None => Cow::Borrowed(role),
                    Some(Cow::Owned(_)) => Cow::Owned(part_of(role, is_left)),
                    Some(Cow::Borrowed(_)) => Cow::Owned(part_of(role, |_| false)),
                };
                turns.push(self.role_turn(site, &rest)?);
            }
            renewals.push((site, turns));
        }
        let mut rollouts = ROLES.map(|_| Vec::new());
        for batch in self.renewal_batches(renewals) {
            self.extend_lane(api.up);
            self.renew(batch, api.host, servers, &mut rollouts);
        }
        self.rollouts.extend(rollouts);
        Ok(())
    }

    /// While Kubernetes is upgraded: passes once every API server is. Its clients need that.
    pub(super) fn upgraded_servers(&mut self, servers: &Ready<'a>) -> Option<StepId> {
        let is_behind =
            skew::is_behind(&self.running().api_servers, &self.wanted_release().kubernetes);
        self.join(servers.values().copied().filter(|_| is_behind), Edge::Needs)
    }

    pub(super) fn hold_kube_proxy(&mut self, servers: Option<StepId>) {
        let steps = self.plan.steps().filter(|(_, step)| step.topic == "kube-proxy");
        for id in Vec::from_iter(steps.map(|(id, _)| id)) {
            self.link(servers, id, Edge::Needs);
        }
    }

    /// Whatever restarts on the workers restarts on one of them first.
    fn renewal_batches(&self, mut renewals: Vec<Renewal<'a>>) -> Vec<Vec<Renewal<'a>>> {
        renewals.sort_by_key(|(site, _)| !site.is_vital());
        let size = self.worker_batch_size();
        let (mut batches, mut tried, mut room) = (Vec::<Vec<_>>::new(), BTreeSet::new(), 0);
        for (site, turns) in renewals {
            let restarts = turns.iter().filter(|turn| turn.step.disruption.is_some());
            let known = tried.len();
            tried.extend(restarts.map(|turn| (turn.step.topic.clone(), site.is_vital())));
            let is_alone = site.is_vital() || tried.len() > known;
            if is_alone || room == 0 {
                batches.push(Vec::new());
                room = if is_alone { 1 } else { size };
            }
            batches.last_mut().expect("there is room in one").push((site, turns));
            room -= 1;
        }
        batches
    }

    pub(super) fn worker_batch_size(&self) -> usize {
        let workers = self.sites(|node| node.roles.worker).len();
        self.cluster.draining.batch.among(workers)
    }

    fn renew(
        &mut self,
        batch: Vec<Renewal<'a>>,
        host: &str,
        servers: Option<StepId>,
        rollouts: &mut [Vec<StepId>],
    ) {
        let mut nodes = Vec::new();
        for (site, turns) in batch {
            let drain = self
                .drain_step(site.name, host, REASON)
                .filter(|_| site.is_working())
                .map(|step| self.add(step, servers));
            drain.inspect(|drain| self.link(self.lane, *drain, Edge::After));
            nodes.push((site, drain, turns.into_iter()));
        }
        for (role, rollout) in ROLES.into_iter().zip(rollouts) {
            let mut steps = Vec::new();
            for (site, drain, turns) in &mut nodes {
                let Some(mut turn) = turns.next().filter(|turn| !turn.step.is_empty()) else {
                    continue;
                };
                turn.wait_for(drain.iter().copied().chain(servers), Edge::Needs);
                turn.wait_for(self.lane, Edge::After);
                let is_restart = turn.step.disruption.is_some();
                let id = self.add_turn(turn);
                self.progress(*site).roles.entry(role.into()).or_default().push(id);
                rollout.extend(is_restart.then_some(id));
                steps.push(id);
            }
            self.extend_lane(steps);
        }
        let ends: Vec<_> =
            nodes.iter().map(|(site, drain, _)| self.bring_back(*site, host, *drain)).collect();
        self.extend_lane(ends);
    }

    /// Returns the step after which the node is in service again.
    fn bring_back(&mut self, site: NodeView<'a>, host: &str, drain: Option<StepId>) -> StepId {
        let mut checks =
            Step::on(site.name, "kubelet", "wait for the control plane's pods").kind(Kind::Wait);
        let pods = Vec::from_iter(site.setup.pods.keys().copied());
        // A kubelet of another release may replace every static pod, some seconds after it starts.
        if site.changes_version("kubelet") && !pods.is_empty() {
            checks = checks.performing(Lifecycle::AwaitSteadyPods(pods.clone()));
        }
        checks.operations.extend(pods.into_iter().map(Operation::AwaitHealthy));
        let (node, version) = (site.name.into(), self.cluster.kube_version.clone());
        let wait = Step::through(host, "kubelet", "wait for the upgraded kubelet").about(site.name);
        let wait = wait.kind(Kind::Wait).performing(Lifecycle::AwaitKubelet { node, version });
        let is_drained =
            drain.is_some() || self.node_object(site.name).is_some_and(|it| it.drained);
        let uncordon = is_drained.then(|| Self::uncordon_step(site.name, host, REASON));

        let kubelet =
            self.progress[site.name].roles.get("kubelet").and_then(|steps| steps.last().copied());
        let mut last = self.add(wait.because(REASON), kubelet.into_iter().chain(drain));
        self.link(self.lane, last, Edge::After);
        for step in [checks.because(REASON)].into_iter().chain(uncordon).filter(|it| !it.is_empty())
        {
            last = self.add(step, [last]);
        }
        last
    }
}
