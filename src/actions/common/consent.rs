//! Decides whether a plan needs confirmation.

use crate::plan::Plan;

#[derive(Debug, PartialEq)]
pub(crate) enum Consent {
    Given,
    Ask,
    /// The plan is hazardous, and nobody can be asked.
    Missing,
}

#[derive(Debug, thiserror::Error)]
#[error("not confirmed; nothing was changed")]
pub(crate) struct Declined;

impl Consent {
    /// A saved plan has been reviewed already, so it needs confirmation only if it is hazardous.
    pub fn of(plan: &Plan, yes: bool, is_saved: bool, is_interactive: bool) -> Self {
        match (plan.needs_consent(), is_interactive) {
            _ if yes => Self::Given,
            (true, true) => Self::Ask,
            (true, false) => Self::Missing,
            (false, true) if plan.has_changes() && !is_saved => Self::Ask,
            (false, _) => Self::Given,
        }
    }
}
