//! `bootstrap kubeconfig`: an admin's credentials. The one output that is not redacted.

use std::path::PathBuf;

use anyhow::Result;
use secrecy::ExposeSecret;

use super::exit::Exit;
use super::options::ClusterArgs;
use super::output;
use crate::actions;

#[derive(clap::Args)]
pub struct Args {
    /// Write to this file (mode 0600, overwriting it) instead of standard output
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,

    #[command(flatten)]
    cluster: ClusterArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let (project, terminal) = args.cluster.open("kubeconfig", None)?;
    let (config, outcome) = actions::kubeconfig(&project, &terminal).await?;
    match &args.out {
        Some(path) => actions::kubeconfig::save(&config, path, &terminal)?,
        None => output::print(config.expose_secret())?,
    }
    Ok(outcome.into())
}
