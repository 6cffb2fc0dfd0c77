//! `bootstrap rotate`: replaces a key of a running cluster.

use anyhow::Result;

use super::exit::Exit;
use super::options::{ClusterArgs, RunArgs};
use crate::actions;
use crate::model::SigningKey;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Replace the CAs, and every certificate that they signed
    Ca {
        /// Replace only this CA
        #[arg(long, value_name = "CA")]
        only: Option<Ca>,
        #[command(flatten)]
        args: Args,
    },
    /// Replace the key that signs service account tokens, and the pods' tokens
    ServiceAccountKey(Args),
    /// Apply, replace the key for encryption at rest, and rewrite the stored objects with it
    EncryptionKey(Args),
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Ca {
    Cluster,
    FrontProxy,
    Etcd,
}

pub async fn run(command: Command) -> Result<Exit> {
    use SigningKey::{Etcd, FrontProxy, Kubernetes, ServiceAccount};
    let (args, roots): (_, Option<&[_]>) = match command {
        Command::Ca { only: None, args } => (args, Some(&[Kubernetes, FrontProxy, Etcd])),
        Command::Ca { only: Some(Ca::Cluster), args } => (args, Some(&[Kubernetes])),
        Command::Ca { only: Some(Ca::FrontProxy), args } => (args, Some(&[FrontProxy])),
        Command::Ca { only: Some(Ca::Etcd), args } => (args, Some(&[Etcd])),
        Command::ServiceAccountKey(args) => (args, Some(&[ServiceAccount])),
        Command::EncryptionKey(args) => (args, None),
    };
    let (project, options, terminal) = args.run.open("rotate", &args.cluster, None)?;
    let outcome = match roots {
        Some(roots) => actions::rotate_signing_keys(&project, roots, &options, &terminal).await?,
        None => actions::rotate_encryption_key(&project, &options, &terminal).await?,
    };
    Ok(outcome.into())
}
