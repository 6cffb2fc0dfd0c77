//! `bootstrap schema`

use anyhow::Result;

use super::output;
use crate::spec;

#[derive(clap::Args)]
pub struct Args {
    /// The schema of a file in group_vars or host_vars, not of an inventory
    #[arg(long)]
    variables: bool,

    /// The reference page of all variables, in Markdown
    #[arg(long, conflicts_with = "variables")]
    markdown: bool,
}

pub fn run(args: Args) -> Result<()> {
    output::print(&match args {
        Args { markdown: true, .. } => spec::reference(),
        Args { variables: true, .. } => format!("{:#}\n", spec::variables_schema()),
        Args { .. } => format!("{:#}\n", spec::inventory_schema()),
    })
}
