//! A plan: steps, and the edges that order them.

use std::collections::BTreeSet;

use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use serde::Serialize;

use super::{Class, Kind, Step};
use crate::base::digest::Digest;

pub type StepId = NodeIndex;

/// Either way the later step starts only once the earlier one has succeeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Edge {
    /// The later step cannot work without the earlier one, and is left out with it.
    Needs,
    /// Ordering only: the later step stays in the plan if the earlier one is left out.
    After,
}

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub graph: DiGraph<Step, Edge>,
    /// What the operator should know: outages, hosts that left, steps that were left out.
    pub notices: Vec<String>,
    /// Whether the plan creates the cluster.
    pub first_install: bool,
    /// Whether a safety rule held a change back.
    pub held_back: bool,
}

impl Plan {
    /// All steps but barriers, in the order in which they were planned.
    pub fn steps(&self) -> impl Iterator<Item = (StepId, &Step)> {
        self.graph
            .node_indices()
            .map(|id| (id, &self.graph[id]))
            .filter(|(_, step)| step.kind != Kind::Barrier)
    }

    pub(crate) fn has_questions(&self) -> bool {
        self.steps().any(|(_, step)| step.question().is_some())
    }

    pub fn has_changes(&self) -> bool {
        self.steps().any(|(_, step)| step.kind == Kind::Change)
    }

    /// Whether the plan needs an answer or `--yes`, even without a terminal.
    pub fn needs_consent(&self) -> bool {
        !self.hazards().is_empty()
    }

    /// Why the plan needs confirmation. Each completes the sentence "this plan ...".
    pub fn hazards(&self) -> BTreeSet<&'static str> {
        let hazard = |step: &Step| {
            step.hazard
                .or(step.disrupts(Class::EtcdMembership).then_some("changes etcd's membership"))
        };
        self.graph.node_weights().filter_map(hazard).collect()
    }

    /// Adds it unless the plan has it already.
    pub(super) fn notice(&mut self, notice: String) {
        if !self.notices.contains(&notice) {
            self.notices.push(notice);
        }
    }

    pub fn predecessors(&self, id: StepId) -> impl Iterator<Item = StepId> {
        self.graph.neighbors_directed(id, Direction::Incoming)
    }

    /// Equal for two plans that would do the same to the same state.
    pub fn digest(&self) -> Digest {
        let steps: Vec<_> = self.graph.node_weights().collect();
        let edges = self
            .graph
            .raw_edges()
            .iter()
            .map(|edge| (edge.source().index(), edge.target().index()));
        Digest::of_data(&(steps, edges.collect::<Vec<_>>()))
    }
}

impl Step {
    pub fn disrupts(&self, class: Class) -> bool {
        self.disruption.as_ref().is_some_and(|disruption| disruption.class == class)
    }
}
