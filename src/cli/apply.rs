//! `bootstrap apply`: lock, look, plan, ask, run.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};

use super::access::AccessArgs;
use super::execution::{ExecutionArgs, Tally};
use super::exit::Exit;
use super::interrupt::Interrupt;
use super::kubeconfig;
use super::output::{self, Page, Tone};
use super::project::Project;
use super::review::Saved;
use super::scope::{ScopeArgs, Selection};
use super::session::{self, Proposal, Session};
use super::source::SourceArgs;
use crate::lock::Lock;
use crate::plan::Plan;
use crate::survey::Survey;

#[derive(clap::Args)]
pub struct Args {
    /// Do not ask
    #[arg(short, long)]
    yes: bool,

    /// Apply what `plan --out` saved, unless the inventory or the nodes have changed since
    #[arg(long, value_name = "FILE", conflicts_with_all = ["limit", "tags"])]
    plan: Option<PathBuf>,

    /// Show the plan and change nothing
    #[arg(short = 'C', long)]
    check: bool,

    /// Show everything, the contents of new files too
    #[arg(short = 'D', long)]
    diff: bool,

    /// Take every program and image from what `bundle` wrote
    #[arg(long, value_name = "FILE")]
    bundle: Option<PathBuf>,

    #[command(flatten)]
    execution: ExecutionArgs,
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    access: AccessArgs,
}

struct Apply {
    args: Args,
    saved: Option<Saved>,
    selection: Selection,
    session: Session,
    start: Instant,
}

pub async fn run(mut args: Args) -> Result<Exit> {
    let start = Instant::now();
    let saved = args.plan.as_deref().map(Saved::read).transpose()?;
    if let Some(saved) = saved.as_ref().filter(|_| args.source.inventory.is_empty()) {
        args.source.inventory.clone_from(&saved.inventory);
    }
    let project = Project::open(&args.source)?.with_bundle(args.bundle.as_deref())?;
    let selection = args.scope.select(&project.inventory)?;
    let command = if args.check { "plan" } else { "apply" };
    let session = Session::open(command, project, &args.access).await?;
    let apply = Apply { args, saved, selection, session, start };
    if apply.args.check {
        let (survey, _) = apply.propose().await?;
        return Ok(session::reach(&survey));
    }

    let interrupt = Interrupt::listen()?;
    let connections = &apply.session.fleet.connections;
    let lock = interrupt.or_abandon(Lock::acquire(connections, "apply")).await??;
    let result = apply.converge(&lock, &interrupt).await;
    lock.release().await;
    result
}

impl Apply {
    async fn propose(&self) -> Result<(Survey, Proposal)> {
        let survey = self.session.survey().await?;
        let cluster = &survey.desired.cluster;
        let scope = match &self.saved {
            Some(saved) => saved.check_inventory(cluster.digest).map(|()| saved.scope())?,
            None => self.selection.scope(cluster)?,
        };
        let proposal = Proposal::new(&survey, &scope)?.logged();
        if let Some(saved) = &self.saved {
            saved.check_plan(&proposal.plan)?;
        }
        proposal.show(self.args.diff)?;
        Ok((survey, proposal))
    }

    async fn converge(&self, lock: &Lock, interrupt: &Interrupt) -> Result<Exit> {
        let (survey, Proposal { plan, .. }) = interrupt.or_abandon(self.propose()).await??;
        let asked = Instant::now();
        interrupt.or_abandon(self.get_consent(&plan)).await??;
        let start = self.start + asked.elapsed();

        let (cluster, session) = (&survey.desired.cluster, &self.session);
        let report = self.args.execution.run(&plan, cluster, session, lock, interrupt).await?;
        let tally = Tally::new(&plan, &report);
        let saved =
            if tally.is_complete() { self.save_kubeconfig(&survey, &plan).await } else { Ok(()) };
        output::say(&tally.page(start.elapsed()));
        saved.context("the plan was applied, but the kubeconfig was not saved")?;

        let reach = session::reach(&survey);
        if plan.held_back {
            let text = "A safety rule held changes back: see the plan's notes.";
            output::say(&Page::of(Tone::Bad, text));
        }
        Ok(tally.exit.max(reach).max(Exit::Error.when(plan.held_back && reach == Exit::Success)))
    }

    async fn get_consent(&self, plan: &Plan) -> Result<()> {
        match Consent::of(plan, self.args.yes, self.saved.is_some(), output::is_attended()) {
            Consent::Given => {}
            Consent::Missing => bail!(
                "this plan changes etcd's membership, and there is no terminal to ask on; \
                 review it, then pass --yes"
            ),
            Consent::Ask => ensure!(ask().await?, "not confirmed; nothing was changed"),
        }
        Ok(())
    }

    async fn save_kubeconfig(&self, survey: &Survey, plan: &Plan) -> Result<()> {
        let Some(path) = &survey.desired.cluster.local_kubeconfig else { return Ok(()) };
        // After a change, the credentials may be newer than the survey.
        let survey = if plan.has_changes() { &self.session.survey().await? } else { survey };
        match survey.admin_kubeconfig() {
            Ok(config) => kubeconfig::save(&config, path)?,
            // --limit or --tags may have left the control plane out.
            Err(error) => tracing::warn!("{} was not written: {error}", path.display()),
        }
        Ok(())
    }
}

#[derive(Debug, PartialEq)]
pub enum Consent {
    Given,
    Ask,
    Missing,
}

impl Consent {
    pub fn of(plan: &Plan, yes: bool, is_saved: bool, is_attended: bool) -> Self {
        match (plan.needs_consent(), is_attended) {
            _ if yes => Self::Given,
            (true, true) => Self::Ask,
            (true, false) => Self::Missing,
            (false, true) if plan.has_changes() && !is_saved => Self::Ask,
            (false, _) => Self::Given,
        }
    }
}

async fn ask() -> Result<bool> {
    write!(io::stderr(), "\nApply this plan? [y/N] ")?;
    let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await?.transpose()?;
    Ok(answer.is_some_and(|answer| ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())))
}
