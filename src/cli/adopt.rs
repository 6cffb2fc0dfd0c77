//! `bootstrap adopt`

use anyhow::Result;

use super::exit::Exit;
use super::options::{BundleArgs, ClusterArgs, RunArgs};
use crate::actions;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    bundle: BundleArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let (project, options, terminal) = args.run.open("adopt", &args.cluster, args.bundle.path())?;
    Ok(actions::adopt(&project, &options, &terminal).await?.into())
}
