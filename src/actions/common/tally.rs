//! The steps of an executed plan, by result.

use super::outcome::Outcome;
use crate::execute::{self, Report};
use crate::plan::{Plan, Step};

/// The steps of an executed plan, by result.
#[derive(Default)]
#[non_exhaustive]
pub struct Tally<'a> {
    /// The steps that succeeded.
    pub done: Vec<&'a Step>,
    /// The steps that failed.
    pub failed: Vec<&'a Step>,
    /// The steps that a failure or an interrupt kept from starting.
    pub not_started: Vec<&'a Step>,
    /// Whether an interrupt kept any step from starting.
    pub interrupted: bool,
    pub(crate) outcome: Outcome,
}

impl<'a> Tally<'a> {
    pub(crate) fn new(plan: &'a Plan, report: &Report) -> Self {
        let mut tally = Self::default();
        for (id, step) in plan.steps() {
            match report.outcomes.get(&id) {
                Some(execute::Outcome::Done { .. }) => tally.done.push(step),
                Some(execute::Outcome::Failed { unreachable, .. }) => {
                    let outcome = if *unreachable { Outcome::Unreachable } else { Outcome::Failed };
                    tally.outcome = tally.outcome.max(outcome);
                    tally.failed.push(step);
                }
                None => tally.not_started.push(step),
            }
        }
        // A signal during the last step comes too late to matter.
        tally.interrupted = report.interrupted && !tally.not_started.is_empty();
        let is_unexplained = tally.failed.is_empty() && !tally.not_started.is_empty();
        tally.outcome =
            tally.outcome.max(Outcome::Failed.when(tally.interrupted || is_unexplained));
        tally
    }

    /// Whether every step succeeded.
    pub fn is_complete(&self) -> bool {
        self.outcome == Outcome::Success
    }
}
