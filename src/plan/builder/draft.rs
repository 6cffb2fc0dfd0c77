//! A plan that has all its steps. From here on, steps are only left out.

use std::collections::BTreeSet;

use petgraph::visit::{Dfs, EdgeFiltered};

use crate::desired::Desired;
use crate::plan::{Edge, Plan, Scope, StepId};

pub struct Draft {
    pub(super) plan: Plan,
    pub(super) held: BTreeSet<StepId>,
    /// The steps of each rollout in batches, in order.
    pub(super) rollouts: Vec<Vec<StepId>>,
}

impl Draft {
    pub(super) fn new(first_install: bool) -> Self {
        let plan = Plan { first_install, ..Plan::default() };
        Self { plan, held: BTreeSet::new(), rollouts: Vec::new() }
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Holds back an unsafe step, and with it every step that needs it.
    pub fn hold_back(&mut self, step: StepId, why: &str) {
        self.hold([step], format!("Held back `{}`: {why}.", self.plan.graph[step].label()));
    }

    /// Holds back several steps under one notice.
    pub fn hold(&mut self, steps: impl IntoIterator<Item = StepId>, notice: String) {
        self.plan.held_back = true;
        self.plan.notice(notice);
        self.held.extend(steps);
    }

    /// The steps that are held back, and all that need them.
    pub fn left_out(&self) -> BTreeSet<StepId> {
        let needs = EdgeFiltered::from_fn(&self.plan.graph, |edge| *edge.weight() == Edge::Needs);
        let mut search = Dfs::empty(&needs);
        search.stack.extend(&self.held);
        std::iter::from_fn(|| search.next(&needs)).collect()
    }

    /// Drops the steps that are held back or out of scope. If a rollout loses its canary, the next
    /// node becomes the canary.
    pub fn narrow(self, scope: &Scope, desired: &Desired) -> Plan {
        let mut plan = scope.narrow(self.plan, self.held, desired);
        for rollout in self.rollouts {
            let kept = Vec::from_iter(rollout.iter().filter(|id| !plan.graph[**id].is_empty()));
            if let Some((first, rest)) = kept.split_first().filter(|(id, _)| ***id != rollout[0]) {
                for later in rest {
                    plan.graph.add_edge(**first, **later, Edge::After);
                }
            }
        }
        plan
    }
}
