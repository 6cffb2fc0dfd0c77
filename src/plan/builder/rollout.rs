//! Orders disruptive steps into rollouts, by adding edges.

use super::Builder;
use crate::plan::view::NodeView;
use crate::plan::{Edge, Step, StepId};

/// A node's step, before it has a place in the plan.
pub struct PendingStep<'a> {
    pub node: NodeView<'a>,
    pub step: Step,
    pub after: Vec<(StepId, Edge)>,
}

impl PendingStep<'_> {
    /// Whether the step disrupts nothing that is healthy.
    pub fn is_repair(&self) -> bool {
        self.step.disruption.as_ref().is_none_or(|disruption| disruption.repair)
    }

    pub fn wait_for(&mut self, steps: impl IntoIterator<Item = StepId>, edge: Edge) {
        self.after.extend(steps.into_iter().map(|step| (step, edge)));
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    OneByOne,
    /// One canary node, then `batch_percent` of the nodes at a time. Control-plane, etcd and load
    /// balancer nodes always go alone.
    Batches,
}

impl Builder {
    pub fn add_pending(&mut self, PendingStep { step, after, .. }: PendingStep<'_>) -> StepId {
        let id = self.add(step, []);
        for edge in [Edge::Needs, Edge::After] {
            let earlier = after.iter().filter(|(_, kind)| *kind == edge);
            self.link(earlier.map(|(step, _)| *step), id, edge);
        }
        id
    }

    /// Adds the steps in order, after every earlier rollout. Each step ends with its own health
    /// check, so a plain edge makes the next one wait for health.
    pub fn roll<'a>(
        &mut self,
        steps: Vec<PendingStep<'a>>,
        pace: Pace,
    ) -> Vec<(NodeView<'a>, StepId)> {
        let share = (steps.len() * self.batch_percent / 100).max(1);
        let mut steps = steps.into_iter().peekable();
        let (mut added, mut size) = (Vec::new(), 1);
        while let Some(first) = steps.next() {
            let room = if first.node.is_vital() { 0 } else { size - 1 };
            let others = std::iter::from_fn(|| steps.next_if(|it| !it.node.is_vital())).take(room);
            let batch = [first].into_iter().chain(others);
            let batch = Vec::from_iter(batch.map(|it| (it.node, self.add_pending(it))));
            for &(_, id) in &batch {
                self.link(self.rollout_tail, id, Edge::After);
            }
            self.rollout_tail = self.join(batch.iter().map(|(_, id)| *id), Edge::After);
            added.extend(batch);
            size = if pace == Pace::Batches { share } else { 1 };
        }
        if pace == Pace::Batches {
            self.note_rollout(added.iter().map(|(_, id)| *id).collect());
        }
        added
    }

    /// Registers a batched rollout that the caller ordered, so that it keeps a canary when the plan
    /// is narrowed.
    pub fn note_rollout(&mut self, steps: Vec<StepId>) {
        self.draft.rollouts.push(steps);
    }

    /// Passes once every rollout so far has ended.
    pub fn rollout_tail(&self) -> Option<StepId> {
        self.rollout_tail
    }

    /// Makes later rollouts wait for these steps too.
    pub fn extend_rollout(&mut self, steps: impl IntoIterator<Item = StepId>) {
        self.rollout_tail = self.join(steps.into_iter().chain(self.rollout_tail), Edge::After);
    }

    /// Appends a step to a strict sequence, in which each step needs the one before.
    pub fn then(&mut self, step: Step) {
        self.rollout_tail = Some(self.add(step, self.rollout_tail));
    }

    /// Appends steps that run side by side.
    pub fn then_all(&mut self, steps: impl IntoIterator<Item = Step>) {
        self.then_chains(steps.into_iter().map(|step| [step]));
    }

    /// Appends chains of steps. The chains run side by side.
    pub fn then_chains(
        &mut self,
        chains: impl IntoIterator<Item = impl IntoIterator<Item = Step>>,
    ) {
        let (start, mut ends) = (self.rollout_tail, Vec::new());
        for chain in chains {
            ends.extend(chain.into_iter().fold(start, |last, step| Some(self.add(step, last))));
        }
        self.rollout_tail = self.join(ends, Edge::Needs).or(start);
    }
}
