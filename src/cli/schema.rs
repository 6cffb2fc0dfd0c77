//! `bootstrap schema`

use anyhow::Result;

use super::output;
use crate::spec;

#[derive(clap::Args)]
pub struct Args {
    /// Print the schema of a group_vars or host_vars file instead
    #[arg(long)]
    variables: bool,

    /// Print the variable reference as Markdown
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
