//! `bootstrap apply`

use std::path::PathBuf;

use anyhow::Result;

use super::exit::Exit;
use super::options::{BundleArgs, ClusterArgs, RunArgs, ScopeArgs};
use crate::actions::{self, SavedPlan};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,

    /// Apply a plan saved by `plan --out`; fails if the inventory or the nodes have changed
    #[arg(long, value_name = "FILE", conflicts_with_all = ["limit", "tags"])]
    plan: Option<PathBuf>,

    #[command(flatten)]
    bundle: BundleArgs,
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub async fn run(mut args: Args) -> Result<Exit> {
    let saved = args.plan.as_deref().map(SavedPlan::read).transpose()?;
    if let Some(saved) = saved.as_ref().filter(|_| args.cluster.source.inventory.is_empty()) {
        args.cluster.source.inventory = saved.inventory().to_vec();
    }
    let command = if args.run.check { "plan" } else { "apply" };
    let (project, options, terminal) = args.run.open(command, &args.cluster, args.bundle.path())?;
    let outcome = match &saved {
        Some(saved) => actions::apply_saved(&project, saved, &options, &terminal).await?,
        None => {
            actions::apply(&project, &args.scope.select(&project)?, &options, &terminal).await?
        }
    };
    Ok(outcome.into())
}
