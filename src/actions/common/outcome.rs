//! How an action ends.

use crate::state::Survey;

/// The result of an action that returned no error. If several apply, the greatest is returned.
#[must_use = "a failed step is an outcome, not an error"]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Outcome {
    /// Everything was done.
    #[default]
    Success,
    /// Some nodes were set aside as unreachable or unhealthy, or were lost during a step.
    Unreachable,
    /// A step or a check failed, the plan was interrupted, or a safety rule held changes back.
    Failed,
}

impl Outcome {
    /// The outcome of an action in which nothing but the survey could go wrong.
    pub(crate) fn of(survey: &Survey) -> Self {
        Self::Unreachable.when(!survey.observed.unreachable.is_empty())
    }

    pub(crate) fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::Success }
    }
}
