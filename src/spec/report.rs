//! The result of validating an inventory.

use std::collections::BTreeSet;

use crate::base::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::model::Roles;

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub diagnostics: Diagnostics,
    /// Valid settings that `plan` rejects as not implemented yet. No setting is in this class now.
    pub unbuilt: Diagnostics,
    /// The variables whose values depend on node facts.
    pub waiting: BTreeSet<&'static str>,
    /// The variables that the inventory sets and that take effect.
    pub honoured: BTreeSet<&'static str>,
    /// The variables that enable an unsupported or ignored feature.
    pub not_honoured: BTreeSet<&'static str>,
    /// kubespray's variables that the inventory sets and that change nothing by themselves.
    pub without_effect: BTreeSet<String>,
    /// The variables that are neither kubespray's nor ours.
    pub unknown: BTreeSet<String>,

    /// The roles of the cluster's hosts.
    pub roles: Vec<Roles>,
}

impl Report {
    /// The errors that stop a plan, if there are any.
    pub fn refusal(&self) -> Result<(), Diagnostics> {
        let is_error = |diagnostic: &&Diagnostic| diagnostic.severity == Severity::Error;
        let mut errors = Diagnostics::default();
        errors.extend(self.diagnostics.iter().chain(self.unbuilt.iter()).filter(is_error).cloned());
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    /// The summary that `validate` prints. With `names`, it lists the variables in each class.
    pub fn account(&self, names: bool) -> String {
        let count = |has: fn(&Roles) -> bool| self.roles.iter().filter(|roles| has(roles)).count();
        let mut lines = vec![format!(
            "Hosts: {} (control plane {}, etcd {}, workers {}, load balancers {})",
            self.roles.len(),
            count(|roles| roles.control_plane),
            count(|roles| roles.etcd),
            count(|roles| roles.worker),
            count(|roles| roles.load_balancer),
        )];

        let classes: [(_, Vec<&str>); 4] = [
            ("honoured", self.honoured.iter().copied().collect()),
            ("not honoured", self.not_honoured.iter().copied().collect()),
            ("without effect", self.without_effect.iter().map(String::as_str).collect()),
            ("unknown", self.unknown.iter().map(String::as_str).collect()),
        ];
        let classes = classes.iter().filter(|(_, members)| !members.is_empty());
        let counts: Vec<_> =
            classes.clone().map(|(class, members)| format!("{} {class}", members.len())).collect();
        lines.extend((!counts.is_empty()).then(|| format!("Variables: {}", counts.join(", "))));
        if names {
            lines.extend(
                classes.map(|(class, members)| format!("  {class}: {}", members.join(" "))),
            );
        }

        if !self.waiting.is_empty() {
            let names = Vec::from_iter(self.waiting.iter().copied()).join(", ");
            lines.push(format!("Resolved later from node facts: {names}"));
        }
        lines.extend(self.unbuilt.iter().map(|Diagnostic { origin, message, hint, .. }| {
            let origin = origin.as_ref().map(|origin| format!(" ({origin})")).unwrap_or_default();
            format!("Blocks `plan`: {message}{origin}; {}", hint.as_deref().unwrap_or_default())
        }));
        lines.join("\n") + "\n"
    }
}
