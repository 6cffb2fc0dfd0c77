//! `bootstrap graph`: the plan's steps and their order.

use anyhow::Result;

use super::exit::Exit;
use super::options::{ClusterArgs, ScopeArgs};
use super::review::diagram::Format;
use super::{output, terminal};
use crate::actions;

#[derive(clap::Args)]
pub struct Args {
    /// Output format
    #[arg(long, value_enum, default_value = "dot")]
    format: Format,

    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let (project, terminal) = args.cluster.open("graph", None)?;
    let planned = actions::plan(&project, &args.scope.select(&project)?, &terminal).await?;
    output::print(&terminal::logged_review(planned.proposal()).diagram(args.format))?;
    Ok(planned.outcome().into())
}
