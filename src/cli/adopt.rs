//! `bootstrap adopt`

use std::path::PathBuf;

use anyhow::Result;

use super::exit::Exit;
use super::init;
use super::options::{BundleArgs, ClusterArgs, RunArgs};
use super::output::Page;
use super::terminal::Terminal;
use crate::actions;

#[derive(clap::Args)]
pub struct Args {
    /// Adopt nothing yet: write an inventory of the cluster to this new file
    #[arg(long, value_name = "FILE", requires = "from", conflicts_with = "inventory")]
    write_inventory: Option<PathBuf>,
    /// With --write-inventory: the SSH address of a control-plane node
    #[arg(long, value_name = "HOST", requires = "write_inventory", value_parser = init::plain)]
    from: Option<String>,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    bundle: BundleArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    if let Some((path, host)) = args.write_inventory.zip(args.from) {
        let terminal = Terminal::new("adopt", &args.cluster.access, Page::default());
        let text = actions::describe_cluster(&host, args.cluster.access.user.as_deref(), &terminal)
            .await?;
        init::create(&path, &text, "adopt --check")?;
        return Ok(actions::Outcome::Success.into());
    }
    let (project, options, terminal) = args.run.open("adopt", &args.cluster, args.bundle.path())?;
    Ok(actions::adopt(&project, &options, &terminal).await?.into())
}
