//! Checks a plan against the safety rules, numbered as in `docs/architecture.md`. It uses the
//! operations' effects and the observed state, not the disruption that a step declares.

mod availability;
mod encryption;
mod keys;
mod membership;
mod new_cluster;
mod order;
mod recovery;
mod references;
mod rollouts;
mod rotations;
mod trust;
mod upgrades;
mod wipes;

use std::collections::BTreeSet;

pub(super) use availability::Stop;
use order::Order;

use super::safety::Service;
use super::{Operation, Plan, Step, StepId};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::desired::Desired;
use crate::model::Cluster;
use crate::state::Observed;

pub fn lint(plan: &Plan, desired: &Desired, observed: &Observed) -> Result<(), Diagnostics> {
    let order = Order::of(plan).map_err(|step| violation(step, "waits for itself"))?;
    let left_out = &BTreeSet::new();
    let review = Review { plan, desired, cluster: &desired.cluster, observed, order, left_out };
    let mut findings = Diagnostics::default();
    review.hosts(&mut findings);
    // The other rules look up the state of each step's node.
    if findings.is_empty() {
        review.references(&mut findings);
        review.new_cluster(&mut findings);
        review.recovery(&mut findings);
        review.keys(&mut findings);
        review.membership(&mut findings);
        review.availability(&mut findings);
        review.rollouts(&mut findings);
        review.upgrades(&mut findings);
        review.encryption(&mut findings);
        review.rotations(&mut findings);
        review.trust(&mut findings);
        review.wipes(&mut findings);
    }
    if findings.is_empty() { Ok(()) } else { Err(findings) }
}

/// Every stop of a service in the plan, ignoring the steps in `left_out`.
pub(super) fn stops(
    plan: &Plan,
    desired: &Desired,
    observed: &Observed,
    left_out: &BTreeSet<StepId>,
) -> Vec<Stop> {
    let Ok(order) = Order::of(plan) else { return Vec::new() };
    let review = Review { plan, desired, cluster: &desired.cluster, observed, order, left_out };
    Service::ALL.into_iter().flat_map(|service| review.stops(service)).map(|(_, it)| it).collect()
}

struct Review<'a> {
    plan: &'a Plan,
    desired: &'a Desired,
    cluster: &'a Cluster,
    observed: &'a Observed,
    order: Order<'a>,
    left_out: &'a BTreeSet<StepId>,
}

/// One operation, and where it stands in the plan.
#[derive(Clone, Copy)]
struct Act<'a> {
    id: StepId,
    step: &'a Step,
    position: usize,
    /// Empty for the operator's machine.
    host: &'a str,
    operation: &'a Operation,
}

impl<'a> Act<'a> {
    fn earlier_in_step(&self) -> &'a [Operation] {
        &self.step.operations[..self.position]
    }

    /// Whether it creates the key that a rotation puts in the place of an existing one.
    fn creates_successor(&self) -> bool {
        let Operation::CreateRoot(new) = self.operation else { return false };
        let loads = |it: &Operation| matches!(it, Operation::LoadRoot { root, .. } if root == new);
        self.earlier_in_step().iter().any(loads)
    }

    fn later_in_step(&self) -> &'a [Operation] {
        &self.step.operations[self.position + 1..]
    }
}

impl<'a> Review<'a> {
    /// Every operation, in an order in which the plan could run.
    fn acts(&self) -> impl Iterator<Item = Act<'a>> {
        let plan = self.plan;
        self.order.steps().filter(|id| !self.left_out.contains(id)).flat_map(move |id| {
            let step = &plan.graph[id];
            let host = step.host.as_deref().unwrap_or_default();
            let act = move |(position, operation)| Act { id, step, position, host, operation };
            step.operations.iter().enumerate().map(act)
        })
    }

    /// Whether `earlier` has succeeded whenever `later` starts.
    fn precedes(&self, earlier: Act<'_>, later: Act<'_>) -> bool {
        if earlier.id == later.id {
            earlier.position < later.position
        } else {
            self.order.precedes(earlier.id, later.id)
        }
    }
}

/// A violation that can only be a planner bug.
fn violation(step: &Step, fault: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("the plan is not safe: `{}` {fault}", step.label()))
        .hint("nothing was changed; this is a bug in bootstrap, please report it")
}
