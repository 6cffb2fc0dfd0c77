//! `bootstrap validate`

use anyhow::Result;

use super::output::{self, Page, redact};
use super::source::SourceArgs;
use crate::actions::validate::validate;

#[derive(clap::Args)]
pub struct Args {
    /// List which of the inventory's variables are supported, and which are not
    #[arg(long)]
    list: bool,

    #[command(flatten)]
    source: SourceArgs,
}

pub fn run(args: Args) -> Result<()> {
    let report = validate(&args.source.sources()?)?;
    output::say(&Page::of_diagnostics(report.diagnostics.iter()));
    output::print(&redact::redact(&format!(
        "The inventory is valid.\n{}",
        report.account(args.list)
    )))
}
