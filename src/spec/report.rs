//! What a reading of the inventory found.

use std::collections::BTreeSet;

use crate::diagnostic::{Diagnostic, Diagnostics, Severity};

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub diagnostics: Diagnostics,
    /// Valid settings that are not built yet, as errors: `plan` refuses them.
    pub unbuilt: Diagnostics,
    /// The variables whose values only the nodes' facts can settle.
    pub waiting: BTreeSet<&'static str>,
    /// The variables that the inventory sets and that take effect.
    pub honoured: BTreeSet<&'static str>,
    /// kubespray's variables that the inventory sets and that have no effect.
    pub without_effect: BTreeSet<String>,
    /// The variables that are neither kubespray's nor ours.
    pub unknown: BTreeSet<String>,
    /// What kubespray would do by default, and is left undone.
    pub left_undone: Vec<&'static str>,
    /// The roles of the cluster's hosts.
    pub roles: Vec<super::Roles>,
}

impl Report {
    /// The errors that stop a plan, if there are any.
    pub fn refusal(&self) -> Result<(), Diagnostics> {
        let is_error = |diagnostic: &&Diagnostic| diagnostic.severity == Severity::Error;
        let mut errors = Diagnostics::default();
        errors.extend(self.diagnostics.iter().chain(self.unbuilt.iter()).filter(is_error).cloned());
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }
}
