//! `bootstrap restore`

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::backup::PasswordArgs;
use super::exit::Exit;
use super::options::{BundleArgs, ClusterArgs, RunArgs};
use crate::actions::{self, RestoreSource};
use crate::artifacts::backup::Backup;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("origin").args(["file", "from"]).required(true))]
pub struct Args {
    /// A file written by `bootstrap backup`
    file: Option<PathBuf>,

    /// Recover from quorum loss with the data of this node's etcd member
    #[arg(long, value_name = "NODE", conflicts_with = "password_file")]
    from: Option<String>,

    /// With --from: restore this etcd snapshot file on that node instead
    #[arg(long, value_name = "PATH", conflicts_with = "file")]
    snapshot: Option<String>,

    #[command(flatten)]
    bundle: BundleArgs,
    #[command(flatten)]
    password: PasswordArgs,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let password = args.password.read()?;
    let (project, options, terminal) =
        args.run.open("restore", &args.cluster, args.bundle.path())?;
    let backup = args.file.map(|path| Backup::open(&path, password.as_ref())).transpose()?;
    let source = match (&backup, &args.from, &args.snapshot) {
        (Some(backup), ..) => RestoreSource::Backup(backup),
        (None, Some(node), Some(path)) => RestoreSource::Snapshot { node, path },
        (None, node, _) => RestoreSource::Member(node.as_ref().context("pass a file or --from")?),
    };
    Ok(actions::restore(&project, source, &options, &terminal).await?.into())
}
