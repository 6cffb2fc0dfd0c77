//! `bootstrap cni`: moves a running cluster to another pod network.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;

use super::access::AccessArgs;
use super::exit::Exit;
use super::lifecycle;
use super::output::{self, Page, Tone};
use super::project::Project;
use super::run::Run;
use super::session::{Proposal, Session};
use super::source::SourceArgs;
use crate::model::switch::{Phase, Progress};
use crate::observe;
use crate::plan::{self, switch};
use crate::state::Survey;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Move the cluster to the inventory's network, or go on with a switch that has stopped
    Switch(SwitchArgs),
    /// Follow a switch until it ends
    Watch(WatchArgs),
    /// Restore the webhooks, and remove what a switch has left
    Cleanup(lifecycle::Args),
}

#[derive(clap::Args)]
pub struct SwitchArgs {
    /// The network, as the inventory has it: a plugin, or a plugin and its mode (bridge-vxlan)
    #[arg(long, value_name = "NAME")]
    to: String,

    /// Go on although the network does not enforce the cluster's policies
    #[arg(long)]
    allow_unenforced_policies: bool,

    /// Take every program and image from what `bundle` wrote
    #[arg(long, value_name = "FILE")]
    bundle: Option<PathBuf>,

    #[command(flatten)]
    common: lifecycle::Args,
}

#[derive(clap::Args)]
pub struct WatchArgs {
    /// Show where it stands, and end
    #[arg(long)]
    once: bool,

    /// Print a line of JSON for each change
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    access: AccessArgs,
}

pub async fn run(command: Command) -> Result<Exit> {
    match command {
        Command::Switch(args) => switch(args).await,
        Command::Watch(args) => watch(args).await,
        Command::Cleanup(args) => cleanup(args).await,
    }
}

async fn switch(args: SwitchArgs) -> Result<Exit> {
    let lifecycle::Args { run, source, access } = &args.common;
    let project = Project::open(source)?.with_bundle(args.bundle.as_deref())?;
    if let Some(cluster) = crate::spec::sketch(&project.inventory) {
        switch::check_request(&args.to, &cluster.network)?;
    }
    let session = Session::open("cni-switch", project, access).await?;
    run.locked("cni switch", &session, async |run| carry_out(run, &args).await).await
}

async fn carry_out(run: &Run<'_>, args: &SwitchArgs) -> Result<Exit> {
    let survey = run.survey().await?;
    let (desired, observed, fleet) = (&survey.desired, &survey.observed, &run.session.fleet());
    let cluster = &desired.cluster;
    switch::check_request(&args.to, &cluster.network)?;
    let workloads = observe::workloads(fleet, cluster).await?;
    let Some(switch) =
        switch::Switch::new(desired, observed, workloads, args.allow_unenforced_policies)?
    else {
        output::say(&Page::of(
            Tone::Good,
            format!("The cluster runs {} already.", cluster.network.fabric),
        ));
        return Ok(Exit::Success);
    };
    let plan = plan::plan_switch(desired, observed, &switch)?;
    let ending = run.carry_out(&survey, Proposal::of(plan, &survey).logged()).await?;
    if ending.is_complete || args.common.run.check {
        return Ok(ending.exit);
    }
    let stopped = observe::switch_progress(fleet, cluster)
        .await
        .context("the webhooks may still be set aside; run `bootstrap cni cleanup`")?;
    if let Some(progress) = stopped.filter(|progress| progress.phase != Phase::Completed) {
        let Progress { from, to, phase, .. } = progress;
        let mut failures = ending.failures;
        if failures.is_empty() {
            failures.insert("cluster".into(), "the switch was interrupted".into());
        }
        run.tidy_up(&survey, &switch::after_failure(desired, observed, progress, failures)).await?;
        let advice = format!(
            "The switch stands at {phase}. `bootstrap cni switch --to {to}` goes on. To go back, put {from} into the inventory and switch to that."
        );
        output::say(&Page::of(Tone::Caution, advice));
    }
    Ok(ending.exit)
}

async fn cleanup(args: lifecycle::Args) -> Result<Exit> {
    let planner = |Survey { desired, observed }: &Survey| {
        observed.api.as_ref().context("no API server answers")?;
        Ok(switch::cleanup(desired, observed))
    };
    args.run("cni cleanup", Project::open(&args.source)?, &[], planner).await
}

async fn watch(args: WatchArgs) -> Result<Exit> {
    let session = Session::open("cni-watch", Project::open(&args.source)?, &args.access).await?;
    let cluster = session.survey().await?.desired.cluster;
    let mut shown = None;
    loop {
        let Some(progress) = observe::switch_progress(&session.fleet(), &cluster).await? else {
            output::say(&Page::of(Tone::Plain, "No switch is under way."));
            return Ok(Exit::Success);
        };
        if shown.as_ref() != Some(&progress) {
            show(&progress, args.json)?;
        }
        if args.once || progress.phase == Phase::Completed || !progress.failures.is_empty() {
            return Ok(Exit::Error.when(!progress.failures.is_empty()));
        }
        shown = Some(progress);
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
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
