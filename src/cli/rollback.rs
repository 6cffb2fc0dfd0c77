//! `bootstrap rollback`

use anyhow::Result;

use super::exit::Exit;
use super::options::{BundleArgs, ClusterArgs, RunArgs};
use crate::actions;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    bundle: BundleArgs,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let (project, options, terminal) =
        args.run.open("rollback", &args.cluster, args.bundle.path())?;
    Ok(actions::rollback(&project, &options, &terminal).await?.into())
}
