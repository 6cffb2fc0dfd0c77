//! `bootstrap cni`: moves a running cluster to another CNI.

use std::ops::ControlFlow;

use anyhow::Result;
use serde_json::json;

use super::exit::Exit;
use super::lifecycle;
use super::options::{BundleArgs, ClusterArgs};
use super::output::{self, Page, Tone};
use crate::actions::{self, CniSwitch};
use crate::model::switch::Progress;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Migrate the cluster to the inventory's CNI, or resume a switch that has stopped
    Switch(SwitchArgs),
    /// Follow the progress of a CNI switch until it ends
    Watch(WatchArgs),
    /// Restore the admission webhooks, and remove a switch's leftovers
    Cleanup(lifecycle::Args),
}

#[derive(clap::Args)]
pub struct SwitchArgs {
    /// The target CNI, as in the inventory: a plugin, or a plugin and its mode (bridge-vxlan)
    #[arg(long, value_name = "NAME")]
    to: String,

    /// Proceed even if the target CNI does not enforce the cluster's NetworkPolicies
    #[arg(long)]
    allow_unenforced_policies: bool,

    #[command(flatten)]
    bundle: BundleArgs,
    #[command(flatten)]
    common: lifecycle::Args,
}

#[derive(clap::Args)]
pub struct WatchArgs {
    /// Print the current phase and exit
    #[arg(long)]
    once: bool,

    /// Print a line of JSON for each change
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    cluster: ClusterArgs,
}

pub async fn run(command: Command) -> Result<Exit> {
    match command {
        Command::Switch(args) => switch(args).await,
        Command::Watch(args) => watch(args).await,
        Command::Cleanup(args) => cleanup(args).await,
    }
}

async fn switch(
    SwitchArgs { to, allow_unenforced_policies, bundle, common }: SwitchArgs,
) -> Result<Exit> {
    let (project, options, terminal) =
        common.run.open("cni-switch", &common.cluster, bundle.path())?;
    let request = CniSwitch { to, allow_unenforced_policies };
    Ok(actions::switch_cni(&project, &request, &options, &terminal).await?.into())
}

async fn cleanup(args: lifecycle::Args) -> Result<Exit> {
    let (project, options, terminal) = args.run.open("cni-cleanup", &args.cluster, None)?;
    Ok(actions::cleanup_cni(&project, &options, &terminal).await?.into())
}

async fn watch(args: WatchArgs) -> Result<Exit> {
    let (project, terminal) = args.cluster.open("cni-watch", None)?;
    let next = if args.once { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    let on_change = |progress: &Progress| show(progress, args.json).map(|()| next);
    let Some(last) = actions::watch_cni(&project, &terminal, on_change).await? else {
        output::say(&Page::of(Tone::Plain, "No CNI switch is in progress."));
        return Ok(Exit::Success);
    };
    Ok(Exit::Error.when(!last.failures.is_empty()))
}

fn show(progress: &Progress, as_json: bool) -> Result<()> {
    let Progress { from, to, phase, failures, .. } = progress;
    let finished: Vec<_> = progress.finished().map(|phase| phase.to_string()).collect();
    if as_json {
        let (from, to) = (from.to_string(), to.to_string());
        let line = json!({ "version": 1, "from": from, "to": to, "phase": phase, "finished": finished, "failures": failures });
        return output::print(&format!("{line}\n"));
    }
    let mut page = Page::of(Tone::Strong, format!("{from} -> {to}: {phase}"));
    if !finished.is_empty() {
        page.add(2, Tone::Faint, format!("finished: {}", finished.join(", ")));
    }
    for (node, cause) in failures {
        page.add(2, Tone::Bad, format!("{node} failed: {cause}"));
    }
    output::show(&page)
}
