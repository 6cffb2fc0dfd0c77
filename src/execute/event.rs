//! Progress events and the final report of a run.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::plan::StepId;

/// Barriers pass without events.
#[derive(Clone, Debug)]
pub enum Event {
    Started(StepId),
    Finished { step: StepId, outcome: Outcome },
}

#[derive(Clone, Debug)]
pub enum Outcome {
    /// `output` is what the step's commands printed; it holds no key.
    Done { took: Duration, output: String },
    /// `cause` includes the relevant log lines, and whether the change was undone.
    Failed { took: Duration, cause: String, unreachable: bool },
}

/// A step without an outcome never started: one before it failed, or the run was interrupted.
#[derive(Debug, Default)]
pub struct Report {
    pub outcomes: BTreeMap<StepId, Outcome>,
    pub interrupted: bool,
}

impl Report {
    pub fn succeeded(&self) -> bool {
        !self.interrupted
            && self.outcomes.values().all(|outcome| matches!(outcome, Outcome::Done { .. }))
    }
}
