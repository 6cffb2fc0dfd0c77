//! `bootstrap upgrade`

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

use super::exit::Exit;
use super::options::{BundleArgs, ClusterArgs, RunArgs};
use crate::actions;
use crate::plan::UpgradeCheck;

#[derive(clap::Args)]
pub struct Args {
    /// Upgrade despite what these checks find; repeatable
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(UpgradeCheck::VARIANTS).try_map(|it| it.parse::<UpgradeCheck>()))]
    skip_check: Vec<UpgradeCheck>,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    bundle: BundleArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let (project, options, terminal) =
        args.run.open("upgrade", &args.cluster, args.bundle.path())?;
    Ok(actions::upgrade(&project, &args.skip_check, &options, &terminal).await?.into())
}
