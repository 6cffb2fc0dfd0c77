//! How an action ends.

use crate::state::Survey;

/// How an action ended that did not return an error. Of two that apply, the greater is returned.
#[must_use = "a failed step is an outcome, not an error"]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Outcome {
    /// Everything was done.
    #[default]
    Success,
    /// Some nodes could not be reached, or were lost during a step.
    Unreachable,
    /// A step or a check failed, the plan was interrupted, or a safety rule held changes back.
    Failed,
}

impl Outcome {
    /// For an action in which nothing else went wrong.
    pub(crate) fn of(survey: &Survey) -> Self {
        Self::Unreachable.when(!survey.observed.unreachable.is_empty())
    }

    pub(crate) fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::Success }
    }
}
