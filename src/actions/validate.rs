//! `bootstrap validate`

use anyhow::Result;

use super::common::roles;
use crate::base::secret::redact;
use crate::inventory::{Inventory, Sources};
use crate::spec::{self, Report};

/// Checks the inventory without connecting, and reports which variables are supported.
pub(crate) fn validate(sources: &Sources) -> Result<Report> {
    let inventory = spec::prepare(Inventory::load(sources)?)?;
    let mut report = spec::validate(&inventory);
    roles::checked(&inventory, &mut report.diagnostics);
    redact::learn(spec::secrets(&inventory));
    if report.diagnostics.has_errors() {
        return Err(report.diagnostics.into());
    }
    Ok(report)
}
