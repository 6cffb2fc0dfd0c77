//! What every command that changes a cluster does: lock, look, show, ask, run.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::Instant;

use anyhow::{Result, anyhow, bail, ensure};

use super::execution::{ExecutionArgs, Tally};
use super::exit::Exit;
use super::interrupt::{Interrupt, Interrupted};
use super::output::{self, Page, Tone};
use super::session::{self, Proposal, Session};
use crate::actions::survey::Assumption;
use crate::artifacts::Cache;
use crate::execute::{self, Outcome, Report};
use crate::plan::{Plan, Step};
use crate::remote::lock::Lock;
use crate::state::Survey;

#[derive(clap::Args)]
pub struct RunArgs {
    /// Do not ask
    #[arg(short, long)]
    yes: bool,

    /// Show the plan and change nothing
    #[arg(short = 'C', long)]
    pub check: bool,

    /// Show everything, the contents of new files too
    #[arg(short = 'D', long)]
    diff: bool,

    #[command(flatten)]
    execution: ExecutionArgs,
}

pub struct Run<'a> {
    pub session: &'a Session,
    args: &'a RunArgs,
    interrupt: Interrupt,
    /// `None` with `--check`.
    lock: Option<Lock>,
    /// Later by the time that the operator took to answer.
    start: Cell<Instant>,
    is_confirmed: Cell<bool>,
    /// Whether an earlier plan of this run has changed anything.
    has_changed: Cell<bool>,
}

/// How far a plan got.
#[derive(Default)]
pub struct Ending {
    pub exit: Exit,
    /// Whether it was executed, and every step succeeded.
    pub is_complete: bool,
    /// Whether a step that needed consent has run, well or not.
    pub began_hazard: bool,
    /// Why steps failed, by node; `cluster` stands for none in particular.
    pub failures: BTreeMap<String, String>,
}

impl RunArgs {
    /// Runs `body` under the cluster's lock.
    pub async fn locked(
        &self,
        command: &str,
        session: &Session,
        body: impl AsyncFnOnce(&Run) -> Result<Exit>,
    ) -> Result<Exit> {
        let interrupt = Interrupt::listen()?;
        let lock = match self.check {
            true => None,
            false => Some(interrupt.or_abandon(session.lock(command)).await??),
        };
        let (start, is_confirmed) = (Cell::new(session.start), Cell::new(self.yes));
        let run = Run {
            session,
            args: self,
            interrupt,
            lock,
            start,
            is_confirmed,
            has_changed: Cell::new(false),
        };
        let result = body(&run).await;
        if let Some(lock) = run.lock {
            lock.release().await;
        }
        result.map_err(|error| account_for_changes(error, run.has_changed.get()))
    }
}

impl Run<'_> {
    pub async fn survey(&self) -> Result<Survey> {
        self.survey_assuming(|_| {}).await
    }

    pub async fn survey_assuming(&self, assume: impl Assumption) -> Result<Survey> {
        self.interruptible(self.session.survey_assuming(assume)).await
    }

    /// For work that changes nothing.
    pub async fn interruptible<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.interrupt.or_abandon(work).await?
    }

    pub fn is_preview(&self) -> bool {
        self.lock.is_none()
    }

    /// Shows the plan and, without `--check`, asks and executes it. One answer covers all plans
    /// of a run.
    pub async fn carry_out(&self, survey: &Survey, proposal: Proposal) -> Result<Ending> {
        proposal.show(self.args.diff)?;
        let reach = session::reach(survey);
        let Some(lock) = &self.lock else { return Ok(Ending { exit: reach, ..Ending::default() }) };
        self.get_consent(&proposal).await?;

        let (plan, cluster) = (&proposal.plan, &survey.desired.cluster);
        let report =
            self.args.execution.run(plan, cluster, self.session, lock, &self.interrupt).await?;
        let tally = Tally::new(plan, &report);
        self.has_changed.set(self.has_changed.get() || plan.has_changes());
        let began_hazard = report.outcomes.keys().any(|id| plan.graph[*id].hazard.is_some());
        output::say(&tally.page(self.start.get().elapsed()));
        if plan.held_back {
            let text = "A safety rule held changes back: see the plan's notes.";
            output::say(&Page::of(Tone::Bad, text));
        }
        let held_back = Exit::Error.when(plan.held_back && reach == Exit::Success);
        let exit = tally.exit.max(reach).max(held_back);
        Ok(Ending {
            exit,
            is_complete: tally.is_complete(),
            began_hazard,
            failures: failures(plan, &report),
        })
    }

    /// Executes what must follow a failure, even after Ctrl-C, and without a word unless it fails.
    pub async fn tidy_up(&self, survey: &Survey, plan: &Plan) -> Result<()> {
        let Some(lock) = &self.lock else { return Ok(()) };
        let (cluster, fleet) = (&survey.desired.cluster, &self.session.fleet());
        let (cache, interrupted) = (&Cache::locate()?, &false.into());
        let context = execute::Context {
            cluster,
            fleet,
            lock,
            cache,
            backup: None,
            concurrency: plan.graph.node_count(),
            interrupted,
        };
        let report = execute::run(plan, context, |_| {}).await;
        failures(plan, &report).into_values().next().map_or(Ok(()), |cause| bail!("{cause}"))
    }

    async fn get_consent(&self, Proposal { plan, is_saved, .. }: &Proposal) -> Result<()> {
        match Consent::of(plan, self.is_confirmed.get(), *is_saved, output::is_attended()) {
            Consent::Given => {}
            Consent::Missing => bail!(
                "this plan {}, and there is no terminal to ask on; review it, then pass --yes",
                Vec::from_iter(plan.hazards()).join(" and ")
            ),
            Consent::Ask => {
                let asked = Instant::now();
                let answer = self.interrupt.or_abandon(ask()).await??;
                ensure!(answer, Declined);
                self.start.set(self.start.get() + asked.elapsed());
                self.is_confirmed.set(true);
            }
        }
        Ok(())
    }
}

/// Between two plans, "nothing was changed" is no longer true.
pub fn account_for_changes(error: anyhow::Error, has_changed: bool) -> anyhow::Error {
    match (error.is::<Interrupted>(), error.is::<Declined>()) {
        (true, _) | (_, true) if has_changed => anyhow!(
            "stopped between two plans: the first one is done, and `bootstrap apply` does the rest"
        ),
        _ => error,
    }
}

#[derive(Debug, thiserror::Error)]
#[error("not confirmed; nothing was changed")]
struct Declined;

fn failures(plan: &Plan, report: &Report) -> BTreeMap<String, String> {
    let failure = |(id, step): (_, &Step)| match report.outcomes.get(&id)? {
        Outcome::Failed { cause, .. } => {
            let cause = output::redact::redact(&format!("{}: {cause}", step.title)).to_string();
            Some((step.subject.clone().unwrap_or("cluster".into()), cause))
        }
        Outcome::Done { .. } => None,
    };
    plan.steps().filter_map(failure).collect()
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
