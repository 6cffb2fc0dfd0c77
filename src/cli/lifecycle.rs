//! `remove-node`, `replace-member`, `reset`, `reboot` and `defrag`.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::exit::Exit;
use super::options::{ClusterArgs, RunArgs};
use crate::actions::{self, Selection};
use crate::plan::Reboot;

#[derive(clap::Args)]
#[group(id = "lifecycle")]
pub struct Args {
    #[command(flatten)]
    pub run: RunArgs,
    #[command(flatten)]
    pub cluster: ClusterArgs,
}

#[derive(clap::Args)]
pub struct RemoveArgs {
    /// The nodes to remove, by inventory host name or Kubernetes node name
    #[arg(required = true, value_name = "NAME")]
    names: Vec<String>,

    #[command(flatten)]
    common: Args,
}

#[derive(clap::Args)]
pub struct ReplaceArgs {
    /// The nodes whose etcd members to replace
    #[arg(required = true, value_name = "NODE")]
    names: Vec<String>,

    #[command(flatten)]
    common: Args,
}

#[derive(clap::Args)]
pub struct RebootArgs {
    /// Reboot only the hosts that match this Ansible pattern
    #[arg(short, long, value_name = "PATTERN")]
    limit: Option<String>,

    /// The shell command that reboots a machine
    #[arg(long, value_name = "COMMAND", default_value = "systemctl reboot")]
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    command: String,

    /// How long to wait for each machine to come back
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = timeout)]
    wait: Duration,

    #[command(flatten)]
    common: Args,
}

fn timeout(text: &str) -> Result<Duration> {
    let timeout = humantime::parse_duration(text)?;
    ensure!((1..=86_400).contains(&timeout.as_secs()), "it must be between 1s and 24h");
    Ok(timeout)
}

pub async fn remove_node(RemoveArgs { names, common }: RemoveArgs) -> Result<Exit> {
    let (project, options, terminal) = common.run.open("remove-node", &common.cluster, None)?;
    Ok(actions::remove_node(&project, &names, &options, &terminal).await?.into())
}

pub async fn replace_member(ReplaceArgs { names, common }: ReplaceArgs) -> Result<Exit> {
    let (project, options, terminal) = common.run.open("replace-member", &common.cluster, None)?;
    Ok(actions::replace_member(&project, &names, &options, &terminal).await?.into())
}

pub async fn reset(args: Args) -> Result<Exit> {
    let (project, options, terminal) = args.run.open("reset", &args.cluster, None)?;
    Ok(actions::reset(&project, &options, &terminal).await?.into())
}

pub async fn reboot(RebootArgs { limit, command, wait, common }: RebootArgs) -> Result<Exit> {
    let (project, options, terminal) = common.run.open("reboot", &common.cluster, None)?;
    let selection = Selection::new(&project, limit.as_deref(), &[])?;
    let reboot = Reboot { command, patience: wait };
    Ok(actions::reboot(&project, &selection, &reboot, &options, &terminal).await?.into())
}

pub async fn defrag(args: Args) -> Result<Exit> {
    let (project, options, terminal) = args.run.open("defrag", &args.cluster, None)?;
    Ok(actions::defrag(&project, &options, &terminal).await?.into())
}
