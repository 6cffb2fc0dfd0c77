//! The plan under construction, and what later topics need to know of earlier ones.

use std::collections::{BTreeMap, BTreeSet};

use super::safety::{Census, Service};
use super::{Edge, Kind, Plan, Step, StepId};
use crate::base::digest::Digest;
use crate::desired::{Component, Desired, Setup};
use crate::model::{Cluster, Node};
use crate::state::{NodeState, Observed};

/// A node that answered: what it is, what it should have and what it has.
#[derive(Clone, Copy)]
pub(super) struct NodeView<'a> {
    pub name: &'a str,
    pub node: &'a Node,
    pub setup: &'a Setup,
    pub state: &'a NodeState,
}

impl NodeView<'_> {
    pub fn is_vital(&self) -> bool {
        self.node.roles.is_vital()
    }

    pub fn is_healthy(&self, component: Component) -> bool {
        self.state.healthy.contains(&component)
    }
}

/// The steps that are planned for one node so far.
#[derive(Default)]
pub(super) struct Progress {
    pub claim: Option<StepId>,
    pub packages: Option<StepId>,
    pub credentials: Option<StepId>,
    /// By role: the steps after which it, and all that comes before it, is in place.
    pub roles: BTreeMap<String, Vec<StepId>>,
    /// The step that starts kubelet, if it is not running.
    pub kubelet_start: Option<StepId>,
    /// The step that outputs the manifests, if they are not known yet.
    pub render: Option<StepId>,
    pub kubeadm_files: Option<StepId>,
    /// The paths that get new content.
    pub written: BTreeSet<String>,
    pub steps: Vec<StepId>,
}

pub(super) struct Planner<'a> {
    pub desired: &'a Desired,
    pub cluster: &'a Cluster,
    pub observed: &'a Observed,
    pub plan: Plan,
    pub progress: BTreeMap<&'a str, Progress>,
    pub downloads: BTreeMap<(Digest, Option<String>), StepId>,
    /// Passes once the control plane's records no longer name another inventory.
    pub claimed: Option<StepId>,
    /// The end of the last rollout. Rollouts take turns, so one failure stops all later ones.
    pub lane: Option<StepId>,
    /// Every step that touches a static pod.
    pub pod_steps: Vec<StepId>,
    /// The steps of each rollout in batches, in order.
    pub rollouts: Vec<Vec<StepId>>,
    pub created_roots: Vec<StepId>,
    /// Whether a switch takes care of the pod network.
    pub is_switching: bool,
    /// The nodes whose kubelet and runtime change after the control plane, and under a drain.
    pub renewed: BTreeSet<&'a str>,
    pub held: BTreeSet<StepId>,
}

impl<'a> Planner<'a> {
    pub fn new(desired: &'a Desired, observed: &'a Observed) -> Self {
        let first_install = !observed.has_served() && observed.membership().is_none();
        Self {
            desired,
            cluster: &desired.cluster,
            observed,
            plan: Plan { first_install, ..Plan::default() },
            progress: observed
                .nodes
                .keys()
                .map(|name| (name.as_str(), Progress::default()))
                .collect(),
            downloads: BTreeMap::new(),
            claimed: None,
            lane: None,
            pod_steps: Vec::new(),
            rollouts: Vec::new(),
            created_roots: Vec::new(),
            is_switching: false,
            renewed: BTreeSet::new(),
            held: BTreeSet::new(),
        }
    }

    /// The nodes that answered and that `wanted` picks, in name order.
    pub fn sites(&self, wanted: impl Fn(&Node) -> bool) -> Vec<NodeView<'a>> {
        sites(self.desired, self.observed).filter(|site| wanted(site.node)).collect()
    }

    pub fn site(&self, name: &str) -> Option<NodeView<'a>> {
        let (name, state) = self.observed.nodes.get_key_value(name)?;
        Some(NodeView {
            name,
            state,
            node: &self.cluster.nodes[name],
            setup: &self.desired.setups[name],
        })
    }

    pub fn census(&self, service: Service) -> Census {
        Census::of(service, self.cluster, self.observed)
    }

    pub fn control_plane(&self) -> Vec<NodeView<'a>> {
        self.sites(|node| node.roles.control_plane)
    }

    pub fn progress(&mut self, site: NodeView<'_>) -> &mut Progress {
        self.progress.get_mut(site.name).expect("every site has its progress")
    }

    /// The steps after which these roles are in place on the node.
    pub fn after_roles(&self, site: NodeView<'_>, roles: &[impl AsRef<str>]) -> Vec<StepId> {
        let done = &self.progress[site.name].roles;
        roles.iter().filter_map(|role| done.get(role.as_ref())).flatten().copied().collect()
    }

    pub fn add(&mut self, step: Step, needs: impl IntoIterator<Item = StepId>) -> StepId {
        let is_change = step.kind == Kind::Change;
        let progress = step.subject.as_deref().and_then(|subject| self.progress.get_mut(subject));
        let id = self.plan.graph.add_node(step);
        let claim = progress.and_then(|progress| {
            progress.steps.extend(is_change.then_some(id));
            progress.claim
        });
        // Nothing changes before the records say that bootstrap owns it.
        let claims = [claim, self.claimed].into_iter().flatten().filter(|_| is_change);
        self.link(needs.into_iter().chain(claims), id, Edge::Needs);
        id
    }

    pub fn link(&mut self, earlier: impl IntoIterator<Item = StepId>, later: StepId, edge: Edge) {
        for earlier in BTreeSet::from_iter(earlier) {
            self.plan.graph.add_edge(earlier, later, edge);
        }
    }

    /// One step that stands for many, so that edges do not grow with the square of the nodes.
    pub fn join(&mut self, steps: impl IntoIterator<Item = StepId>, edge: Edge) -> Option<StepId> {
        let mut steps = steps.into_iter().peekable();
        steps.peek()?;
        let barrier = self.plan.graph.add_node(Step::barrier());
        self.link(steps, barrier, edge);
        Some(barrier)
    }

    pub fn notice(&mut self, notice: String) {
        if !self.plan.notices.contains(&notice) {
            self.plan.notices.push(notice);
        }
    }

    /// Leaves a step out for safety's sake, and with it all that needs it.
    pub fn hold_back(&mut self, step: StepId, why: &str) {
        self.notice(format!("Held back `{}`: {why}.", self.plan.graph[step].label()));
        self.hold([step]);
    }

    /// The same for steps that one notice explains.
    pub fn hold(&mut self, steps: impl IntoIterator<Item = StepId>) {
        self.plan.held_back = true;
        self.held.extend(steps);
    }

    pub fn finish(self) -> (Plan, BTreeSet<StepId>) {
        (self.plan, self.held)
    }
}

pub(super) fn sites<'a>(
    desired: &'a Desired,
    observed: &'a Observed,
) -> impl Iterator<Item = NodeView<'a>> {
    observed.nodes.iter().map(|(name, state)| NodeView {
        name,
        state,
        node: &desired.cluster.nodes[name],
        setup: &desired.setups[name],
    })
}

/// The hosts with a role that `wanted` picks, and of which nothing is known.
pub(super) fn unseen<'a>(
    cluster: &'a Cluster,
    observed: &Observed,
    wanted: impl Fn(crate::model::Roles) -> bool,
) -> Vec<&'a str> {
    let placed = cluster.nodes.iter().map(|(name, node)| (name, node.roles));
    let all = placed.chain(cluster.unplaced.iter().map(|(name, roles)| (name, *roles)));
    all.filter(|(name, roles)| wanted(*roles) && !observed.nodes.contains_key(*name))
        .map(|(name, _)| name.as_str())
        .collect()
}
