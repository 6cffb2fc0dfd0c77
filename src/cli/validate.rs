//! `bootstrap validate`

use anyhow::Result;

use super::output::{self, Page, redact};
use super::source::SourceArgs;
use crate::inventory::Inventory;
use crate::spec;

#[derive(clap::Args)]
pub struct Args {
    /// Name the variables that are honoured, and those that are not
    #[arg(long)]
    list: bool,

    #[command(flatten)]
    source: SourceArgs,
}

pub fn run(args: Args) -> Result<()> {
    let inventory = spec::prepare(Inventory::load(&args.source.sources()?)?)?;
    let mut report = spec::validate(&inventory);
    super::roles::checked(&inventory, &mut report.diagnostics);
    redact::learn(spec::secrets(&inventory));
    if report.diagnostics.has_errors() {
        return Err(report.diagnostics.into());
    }
    output::say(&Page::of_diagnostics(report.diagnostics.iter()));
    output::print(&redact::redact(&format!(
        "The inventory is valid.\n{}",
        report.account(args.list)
    )))
}
