//! Spreads disruptive steps over time, as edges.

use super::planner::{NodeView, Planner};
use super::{Edge, Plan, Step, StepId};

/// A node's step, before it has a place in the plan.
pub(super) struct PendingStep<'a> {
    pub site: NodeView<'a>,
    pub step: Step,
    pub after: Vec<(StepId, Edge)>,
}

impl PendingStep<'_> {
    pub fn is_repair(&self) -> bool {
        self.step.disruption.as_ref().is_none_or(|disruption| disruption.repair)
    }

    pub fn wait_for(&mut self, steps: impl IntoIterator<Item = StepId>, edge: Edge) {
        self.after.extend(steps.into_iter().map(|step| (step, edge)));
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pace {
    OneByOne,
    /// One node, then the inventory's share of them at a time. A node on which the API depends goes alone.
    Batches,
}

impl<'a> Planner<'a> {
    pub(super) fn add_turn(&mut self, turn: PendingStep<'_>) -> StepId {
        let id = self.add(turn.step, []);
        for edge in [Edge::Needs, Edge::After] {
            self.link(
                turn.after.iter().filter(|(_, kind)| *kind == edge).map(|(step, _)| *step),
                id,
                edge,
            );
        }
        id
    }

    /// Adds the turns in their order, after every earlier rollout. Each step ends with its own
    /// health check, so an edge is all that "the next waits for health" takes.
    pub(super) fn roll(
        &mut self,
        turns: Vec<PendingStep<'a>>,
        pace: Pace,
    ) -> Vec<(NodeView<'a>, StepId)> {
        let share = (turns.len() * usize::from(self.cluster.batch_percent) / 100).max(1);
        let mut turns = turns.into_iter().peekable();
        let (mut added, mut size) = (Vec::new(), 1);
        while let Some(first) = turns.next() {
            let room = if first.site.is_vital() { 0 } else { size - 1 };
            let others =
                std::iter::from_fn(|| turns.next_if(|turn| !turn.site.is_vital())).take(room);
            let batch = [first].into_iter().chain(others);
            let batch = Vec::from_iter(batch.map(|turn| (turn.site, self.add_turn(turn))));
            for &(_, id) in &batch {
                self.link(self.lane, id, Edge::After);
            }
            self.lane = self.join(batch.iter().map(|(_, id)| *id), Edge::After);
            added.extend(batch);
            size = if pace == Pace::Batches { share } else { 1 };
        }
        if pace == Pace::Batches {
            self.rollouts.push(added.iter().map(|(_, id)| *id).collect());
        }
        added
    }

    /// Makes later rollouts wait for these steps too.
    pub(super) fn extend_lane(&mut self, steps: impl IntoIterator<Item = StepId>) {
        self.lane = self.join(steps.into_iter().chain(self.lane), Edge::After);
    }
}

/// Where narrowing has left a rollout's first node out, the next one takes its place.
pub(super) fn keep_one_node_first(plan: &mut Plan, rollouts: &[Vec<StepId>]) {
    for rollout in rollouts {
        let kept: Vec<_> = rollout.iter().filter(|id| !plan.graph[**id].is_empty()).collect();
        if let Some((first, rest)) = kept.split_first().filter(|(id, _)| ***id != rollout[0]) {
            rest.iter().for_each(|later| _ = plan.graph.add_edge(**first, **later, Edge::After));
        }
    }
}
