//! `bootstrap apply`: makes the cluster what the inventory says.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::access::AccessArgs;
use super::exit::Exit;
use super::kubeconfig;
use super::project::Project;
use super::review::Saved;
use super::run::{Ending, Run, RunArgs};
use super::scope::{ScopeArgs, Selection};
use super::session::{Proposal, Session};
use super::source::SourceArgs;
use crate::plan::{Scope, gates};
use crate::state::Survey;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,

    /// Apply what `plan --out` saved, unless the inventory or the nodes have changed since
    #[arg(long, value_name = "FILE", conflicts_with_all = ["limit", "tags"])]
    plan: Option<PathBuf>,

    /// Take every program and image from what `bundle` wrote
    #[arg(long, value_name = "FILE")]
    bundle: Option<PathBuf>,

    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    access: AccessArgs,
}

pub async fn run(mut args: Args) -> Result<Exit> {
    let saved = args.plan.as_deref().map(Saved::read).transpose()?;
    if let Some(saved) = saved.as_ref().filter(|_| args.source.inventory.is_empty()) {
        args.source.inventory.clone_from(&saved.inventory);
    }
    let project = Project::open(&args.source)?.with_bundle(args.bundle.as_deref())?;
    let selection = args.scope.select(&project.inventory)?;
    let command = if args.run.check { "plan" } else { "apply" };
    let session = Session::open(command, project, &args.access).await?;
    args.run.locked(command, &session, async |run| converge(run, &selection, saved).await).await
}

async fn converge(run: &Run<'_>, selection: &Selection, saved: Option<Saved>) -> Result<Exit> {
    let survey = run.survey().await?;
    let cluster = &survey.desired.cluster;
    let scope = match &saved {
        Some(saved) => saved.check_inventory(cluster.digest).map(|()| saved.scope())?,
        None => selection.scope(cluster)?,
    };
    let proposal =
        Proposal { is_saved: saved.is_some(), ..Proposal::new(&survey, &scope)?.logged() };
    if let Some(saved) = &saved {
        saved.check_plan(&proposal.plan)?;
    }
    let has_changes = proposal.plan.has_changes();
    let mut ending = run.carry_out(&survey, proposal).await?;
    if ending.is_complete && has_changes && saved.is_none() && scope.tags.is_none() {
        if cluster.etcd.goal.is_some() && scope.nodes.is_none() {
            ending = follow_up(run, &scope).await?.unwrap_or(ending);
        }
        // What has been set up may have met conditions, and so have made room for add-ons.
        if ending.is_complete && !cluster.readiness.rules.is_empty() {
            let tags = Some([gates::TOPIC, "apps"].map(String::from).into());
            ending = follow_up(run, &Scope { tags, ..scope }).await?.unwrap_or(ending);
        }
    }
    if ending.is_complete {
        save_kubeconfig(run, &survey, has_changes)
            .await
            .context("the plan was applied, but the kubeconfig was not saved")?;
    }
    Ok(ending.exit)
}

/// Looks again, and carries out what the last plan has made possible.
async fn follow_up(run: &Run<'_>, scope: &Scope) -> Result<Option<Ending>> {
    let survey = run.survey().await?;
    let proposal = Proposal::new(&survey, scope)?;
    if !proposal.plan.has_changes() {
        return Ok(None);
    }
    run.carry_out(&survey, proposal.logged()).await.map(Some)
}

async fn save_kubeconfig(run: &Run<'_>, survey: &Survey, has_changed: bool) -> Result<()> {
    let Some(path) = &survey.desired.cluster.local_kubeconfig else { return Ok(()) };
    // After a change, the credentials may be newer than the survey.
    let survey = if has_changed { &run.survey().await? } else { survey };
    match survey.admin_kubeconfig() {
        Ok(config) => kubeconfig::save(&config, path)?,
        // --limit or --tags may have left the control plane out.
        Err(error) => tracing::warn!("{} was not written: {error}", path.display()),
    }
    Ok(())
}
