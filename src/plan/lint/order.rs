//! Which steps are certain to come before which, without comparing all pairs.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use petgraph::algo::toposort;
use petgraph::visit::{Dfs, Walker};

use crate::plan::{Plan, Step, StepId};

pub(super) struct Order<'a> {
    plan: &'a Plan,
    sorted: Vec<StepId>,
    /// By step: which steps follow it. Only the control plane's few steps ever get an entry.
    followers: RefCell<HashMap<StepId, Vec<bool>>>,
}

impl<'a> Order<'a> {
    /// The error is a step on a cycle.
    pub fn of(plan: &'a Plan) -> Result<Self, &'a Step> {
        let sorted = toposort(&plan.graph, None).map_err(|cycle| &plan.graph[cycle.node_id()])?;
        Ok(Self { plan, sorted, followers: RefCell::default() })
    }

    pub fn steps(&self) -> impl Iterator<Item = StepId> {
        self.sorted.iter().copied()
    }

    pub fn precedes(&self, earlier: StepId, later: StepId) -> bool {
        if self.plan.predecessors(later).any(|id| id == earlier) {
            return true;
        }
        let graph = &self.plan.graph;
        let search = || {
            let mut follows = vec![false; graph.node_count()];
            Dfs::new(graph, earlier).iter(graph).skip(1).for_each(|id| follows[id.index()] = true);
            follows
        };
        self.followers.borrow_mut().entry(earlier).or_insert_with(search)[later.index()]
    }

    /// Splits the steps into batches that run strictly one after another. The error is a step
    /// that may overtake a part of the batch before its own.
    pub fn batches(&self, steps: &HashSet<StepId>) -> Result<Vec<Vec<StepId>>, StepId> {
        let highest = |counts: &[usize], id| {
            self.plan.predecessors(id).map(|before| counts[before.index()]).max().unwrap_or(0)
        };
        // A step's batch is the longest chain of the others that leads to it.
        let mut begun = vec![0; self.sorted.len()];
        let mut batches: Vec<Vec<StepId>> = Vec::new();
        for id in self.steps() {
            let batch = highest(&begun, id);
            begun[id.index()] = batch + usize::from(steps.contains(&id));
            if steps.contains(&id) {
                batches.resize(batches.len().max(batch + 1), Vec::new());
                batches[batch].push(id);
            }
        }
        // A batch is known to be over from the first step that waits for all of it directly.
        let mut over = vec![0; self.sorted.len()];
        for id in self.steps() {
            let next = highest(&over, id);
            let is_in_next = |id: &StepId| steps.contains(id) && begun[id.index()] == next + 1;
            let awaited: HashSet<_> = self.plan.predecessors(id).filter(is_in_next).collect();
            let ends = batches.get(next).is_some_and(|batch| batch.len() == awaited.len());
            over[id.index()] = next + usize::from(ends);
            if steps.contains(&id) && over[id.index()] + 1 < begun[id.index()] {
                return Err(id);
            }
        }
        Ok(batches)
    }
}
