//! A plan under construction. It knows how steps are ordered, and nothing of what they do.

mod draft;
mod rollout;

use std::collections::{BTreeMap, BTreeSet};

use petgraph::visit::{Dfs, Reversed, Walker};

pub use draft::Draft;
pub use rollout::{Pace, PendingStep};

use super::topic::Topic;
use super::view::{NodeView, View};
use super::{Edge, Kind, Operation, Plan, Step, StepId};
use crate::base::digest::Digest;
use crate::model::Artifact;

/// Proof that the claims (steps that record what bootstrap is about to own) have been added. They
/// must precede every change.
pub struct Claimed(());

pub struct Builder {
    draft: Draft,
    /// By node: the steps that change it.
    changes: BTreeMap<String, Vec<StepId>>,
    /// By node: the step that records what bootstrap is about to own there.
    claims: BTreeMap<String, StepId>,
    /// Passes once the control plane's records no longer name another inventory.
    control_plane_claimed: Option<StepId>,
    /// By artifact and downloading node.
    downloads: BTreeMap<(Digest, Option<String>), StepId>,
    /// The end of the last rollout. Rollouts run one after another, so a failure stops all later ones.
    rollout_tail: Option<StepId>,
    batch_percent: usize,
}

impl Builder {
    pub fn new(view: View<'_>) -> Self {
        Self {
            draft: Draft::new(view.first_install),
            changes: BTreeMap::new(),
            claims: BTreeMap::new(),
            control_plane_claimed: None,
            downloads: BTreeMap::new(),
            rollout_tail: None,
            batch_percent: view.cluster.batch_percent.into(),
        }
    }

    /// A change also needs the claims: nothing changes before the records say that bootstrap owns it.
    pub fn add(&mut self, step: Step, needs: impl IntoIterator<Item = StepId>) -> StepId {
        let is_change = step.kind == Kind::Change;
        let node = step.subject.clone().filter(|_| is_change);
        let id = self.draft.plan.graph.add_node(step);
        let claim = node.as_ref().and_then(|node| self.claims.get(node)).copied();
        let claims = claim.into_iter().chain(self.control_plane_claimed.filter(|_| is_change));
        self.link(needs.into_iter().chain(claims), id, Edge::Needs);
        if let Some(node) = node {
            self.changes.entry(node).or_default().push(id);
        }
        id
    }

    /// Adds the steps that write the nodes' records, which every later change then needs.
    pub fn add_claims<'a>(
        &mut self,
        claims: impl IntoIterator<Item = (NodeView<'a>, Step)>,
    ) -> Claimed {
        let mut control_plane = Vec::new();
        for (node, step) in claims {
            let id = self.add(step, []);
            self.claims.insert(node.name.into(), id);
            control_plane.extend(node.spec.roles.control_plane.then_some(id));
        }
        self.control_plane_claimed = self.join(control_plane, Edge::Needs);
        Claimed(())
    }

    /// The step that downloads the artifact, added on first use. It runs on `node`, or on the
    /// operator's machine if that is `None`.
    pub fn download(&mut self, artifact: &Artifact, node: Option<&str>) -> StepId {
        let key = (artifact.digest, node.map(String::from));
        if let Some(step) = self.downloads.get(&key) {
            return *step;
        }
        let title = format!("fetch {}", artifact.label);
        let step = match node {
            Some(node) => Step::on(node, Topic::Download.name(), title),
            None => Step::local(Topic::Download.name(), title),
        };
        let step = step.kind(Kind::Support).because("a node needs it");
        let id = self.add(step.doing(Operation::Download(artifact.clone())), []);
        self.downloads.insert(key, id);
        id
    }

    pub fn link(&mut self, earlier: impl IntoIterator<Item = StepId>, later: StepId, edge: Edge) {
        for earlier in BTreeSet::from_iter(earlier) {
            self.draft.plan.graph.add_edge(earlier, later, edge);
        }
    }

    /// Adds a barrier after the steps, which keeps the edge count linear in the number of nodes.
    pub fn join(&mut self, steps: impl IntoIterator<Item = StepId>, edge: Edge) -> Option<StepId> {
        let mut steps = steps.into_iter().peekable();
        steps.peek()?;
        let barrier = self.add(Step::barrier(), []);
        self.link(steps, barrier, edge);
        Some(barrier)
    }

    pub fn step(&self, id: StepId) -> &Step {
        &self.draft.plan.graph[id]
    }

    /// The matching steps among those added so far.
    pub fn steps_where(&self, wanted: impl Fn(&Step) -> bool) -> Vec<StepId> {
        self.draft.plan.steps().filter(|(_, step)| wanted(step)).map(|(id, _)| id).collect()
    }

    pub fn changes_to(&self, node: &str) -> Vec<StepId> {
        self.changes.get(node).cloned().unwrap_or_default()
    }

    /// The step, and all that wait for it.
    pub fn downstream_of(&self, id: StepId) -> BTreeSet<StepId> {
        let graph = &self.draft.plan.graph;
        Dfs::new(graph, id).iter(graph).collect()
    }

    /// The step, and all that it waits for.
    pub fn upstream_of(&self, id: StepId) -> BTreeSet<StepId> {
        let graph = Reversed(&self.draft.plan.graph);
        Dfs::new(graph, id).iter(graph).collect()
    }

    /// Makes the step need confirmation. An existing hazard is kept.
    pub fn mark_hazard(&mut self, id: StepId, hazard: &'static str) {
        self.draft.plan.graph[id].hazard.get_or_insert(hazard);
    }

    pub fn notice(&mut self, notice: String) {
        self.draft.plan.notice(notice);
    }

    /// See [`Draft::hold_back`].
    pub fn hold_back(&mut self, step: StepId, why: &str) {
        self.draft.hold_back(step, why);
    }

    /// Reports a change that was not planned because it is unsafe.
    pub fn skip(&mut self, notice: String) {
        self.draft.hold([], notice);
    }

    /// For an apply, whose steps may still be held back or left out.
    pub fn into_draft(self) -> Draft {
        self.draft
    }

    /// For a command that runs whole or not at all.
    pub fn finish(self) -> Plan {
        debug_assert!(self.draft.held.is_empty(), "only a draft can leave steps out");
        self.draft.plan
    }
}
