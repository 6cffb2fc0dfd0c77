//! `bootstrap kubeconfig`: an admin's or a user's credentials. The one output that is not redacted.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use secrecy::ExposeSecret;

use super::exit::Exit;
use super::options::ClusterArgs;
use super::output;
use crate::actions::{self, User};

#[derive(clap::Args)]
pub struct Args {
    /// Write to this file (mode 0600, overwriting it) instead of standard output
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,

    /// Issue a certificate for this user, instead of printing the admin's
    #[arg(long = "as", value_name = "NAME")]
    name: Option<String>,

    /// The user's group
    #[arg(long, value_name = "GROUP", requires = "name")]
    group: Option<String>,

    /// How long the user's certificate is valid
    #[arg(long, value_name = "DURATION", requires = "name", default_value = "24h")]
    #[arg(value_parser = humantime::parse_duration)]
    ttl: Duration,

    #[command(flatten)]
    cluster: ClusterArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let user =
        args.name.map(|name| User::new(&name, args.group.as_deref(), args.ttl)).transpose()?;
    let (project, terminal) = args.cluster.open("kubeconfig", None)?;
    let (config, outcome) = match &user {
        Some(user) => actions::kubeconfig_for(&project, user, &terminal).await?,
        None => actions::kubeconfig(&project, &terminal).await?,
    };
    match &args.out {
        Some(path) => actions::kubeconfig::save(&config, path, &terminal)?,
        None => output::print(config.expose_secret())?,
    }
    Ok(outcome.into())
}
