//! What every action that changes a cluster does: connect, lock, survey, show, ask, execute.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, anyhow, bail, ensure};

use super::consent::{Consent, Declined};
use super::event::{Event, Notice, Proposal};
use super::interrupt::{Interrupt, Interrupted};
use super::outcome::Outcome;
use super::project::Project;
use super::session::{Execution, Session};
use super::tally::Tally;
use super::ui::Ui;
use crate::actions::survey::Assumption;
use crate::artifacts::Cache;
use crate::artifacts::backup::{Backup, Snapshot};
use crate::base::secret::redact::redact;
use crate::execute::{self, Report};
use crate::inventory::Inventory;
use crate::plan::{Plan, Step};
use crate::remote::lock::Lock;
use crate::state::Survey;

/// The options of every action that changes a cluster. Start from the default and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunOptions {
    /// Do not ask, even for a plan that destroys data or changes etcd's membership.
    pub yes: bool,
    /// Show the first plan and stop. The lock is not taken.
    pub check: bool,
    /// How many steps may run at once.
    pub concurrency: usize,
}

impl RunOptions {
    pub(crate) const DEFAULT_CONCURRENCY: u16 = 64;
}

impl Default for RunOptions {
    fn default() -> Self {
        Self { yes: false, check: false, concurrency: Self::DEFAULT_CONCURRENCY.into() }
    }
}

/// A session that holds the cluster lock, and may execute plans.
pub(crate) struct Run<'a> {
    pub session: Session<'a>,
    /// Whether the plan was saved earlier, and so has been reviewed.
    pub is_saved: bool,
    /// Nodes or hosts that may be unreachable without affecting the outcome.
    pub may_be_unreachable: &'a [String],
    /// The backup that is being restored.
    pub backup: Option<&'a Backup>,
    /// The snapshot that is being restored, once it has been fetched from its node.
    pub snapshot: Option<Snapshot>,
    concurrency: usize,
    interrupt: Interrupt,
    /// `None` in check mode.
    lock: Option<Lock>,
    /// Moved forward by the time that the user took to answer.
    start: Instant,
    is_confirmed: bool,
    /// Whether an earlier plan of this run has changed anything.
    has_changed: bool,
}

/// How far a plan got.
#[derive(Default)]
pub(crate) struct PlanResult {
    pub outcome: Outcome,
    /// Whether it was executed, and every step succeeded.
    pub is_complete: bool,
    /// Whether a step that needed consent has run, successfully or not.
    pub began_hazard: bool,
    /// Why steps failed, by node; cluster-wide steps are under `cluster`.
    pub failures: BTreeMap<String, String>,
}

impl<'a> Run<'a> {
    /// Connects, and runs `body` under the cluster lock. Another run that finds the lock held
    /// shows `purpose` in its error.
    pub async fn locked(
        purpose: &str,
        project: &'a Project,
        options: &RunOptions,
        ui: &'a dyn Ui,
        body: impl AsyncFnOnce(&mut Self) -> Result<Outcome>,
    ) -> Result<Outcome> {
        let session = Session::open(project, ui).await?;
        let interrupt = ui.interrupt()?;
        let lock = match options.check {
            true => None,
            false => Some(interrupt.or_abandon(session.lock(purpose)).await??),
        };
        let mut run = Self {
            start: session.start,
            session,
            is_saved: false,
            may_be_unreachable: &[],
            backup: None,
            snapshot: None,
            concurrency: options.concurrency,
            interrupt,
            lock,
            is_confirmed: options.yes,
            has_changed: false,
        };
        // Boxed, or the nested futures exceed the recursion limit of a caller's crate.
        let result = Box::pin(body(&mut run)).await;
        if let Some(lock) = &run.lock {
            lock.release().await;
        }
        result.map_err(|error| account_for_changes(error, run.has_changed))
    }

    /// Runs an action that consists of one plan.
    pub async fn single_plan(
        purpose: &str,
        project: &'a Project,
        options: &RunOptions,
        ui: &'a dyn Ui,
        planner: impl FnOnce(&Survey) -> Result<Plan>,
    ) -> Result<Outcome> {
        let body = async |run: &mut Self| Ok(run.plan_and_execute(planner).await?.outcome);
        Self::locked(purpose, project, options, ui, body).await
    }

    pub async fn survey(&self) -> Result<Survey> {
        self.survey_assuming(|_| {}).await
    }

    pub async fn survey_assuming(&self, assume: impl Assumption) -> Result<Survey> {
        self.interruptible(self.session.survey_assuming(assume)).await
    }

    /// Surveys the nodes against another inventory of the same hosts.
    pub async fn survey_of(&self, inventory: &Arc<Inventory>) -> Result<Survey> {
        self.interruptible(self.session.survey_of(inventory, |_| {})).await
    }

    /// Drops `work` on an interrupt, so it must change nothing.
    pub async fn interruptible<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.interrupt.or_abandon(work).await?
    }

    pub fn is_check(&self) -> bool {
        self.lock.is_none()
    }

    /// Surveys the nodes, and executes the plan that `planner` makes of them.
    pub async fn plan_and_execute(
        &mut self,
        planner: impl FnOnce(&Survey) -> Result<Plan>,
    ) -> Result<PlanResult> {
        let survey = self.survey().await?;
        self.execute(&survey, &planner(&survey)?).await
    }

    /// Shows the plan and, unless in check mode, gets consent and executes it.
    pub async fn execute(&mut self, survey: &Survey, plan: &Plan) -> Result<PlanResult> {
        let evictions = self.interrupt.or_abandon(self.session.evictions(survey, plan)).await?;
        self.session.ui.show_plan(Proposal { plan, survey, evictions: evictions.as_ref() })?;
        let reach = self.reach(survey);
        if !self.is_check() {
            self.get_consent(plan).await?;
        }
        let Some(lock) = &self.lock else {
            return Ok(PlanResult { outcome: reach, ..PlanResult::default() });
        };
        let execution = Execution {
            lock,
            interrupt: &self.interrupt,
            concurrency: self.concurrency,
            backup: self.backup,
            snapshot: self.snapshot.clone(),
        };
        let report = self.session.execute(plan, &survey.desired.cluster, execution).await?;
        self.has_changed |= plan.has_changes();

        let tally = Tally::new(plan, &report);
        self.session.ui.report(Event::Summary { tally: &tally, took: self.start.elapsed() });
        if plan.held_back {
            self.session.notify(Notice::HeldBack);
        }
        let held_back = Outcome::Failed.when(plan.held_back && reach == Outcome::Success);
        Ok(PlanResult {
            outcome: tally.outcome.max(reach).max(held_back),
            is_complete: tally.is_complete(),
            began_hazard: report.outcomes.keys().any(|id| plan.graph[*id].hazard.is_some()),
            failures: failures(plan, &report),
        })
    }

    /// Executes the plan that must follow a failure: even after an interrupt, and without events.
    pub async fn clean_up(&self, survey: &Survey, plan: &Plan) -> Result<()> {
        let Some(lock) = &self.lock else { return Ok(()) };
        let context = execute::Context {
            cluster: &survey.desired.cluster,
            fleet: &self.session.fleet(),
            lock,
            cache: &Cache::locate()?,
            backup: None,
            concurrency: plan.graph.node_count(),
            interrupted: &false.into(),
        };
        let report = execute::run(plan, context, |_| {}).await;
        failures(plan, &report).into_values().next().map_or(Ok(()), |cause| bail!("{cause}"))
    }

    /// `Unreachable` if a node is set aside that `may_be_unreachable` does not name.
    fn reach(&self, Survey { desired, observed }: &Survey) -> Outcome {
        let is_excused = |node: &String| {
            let host = desired.cluster.nodes.get(node).map(|node| &node.host);
            let names = |name: &String| name.eq_ignore_ascii_case(node) || Some(name) == host;
            self.may_be_unreachable.iter().any(names)
        };
        Outcome::Unreachable.when(!observed.unreachable.keys().all(is_excused))
    }

    /// One answer covers all plans of a run.
    async fn get_consent(&mut self, plan: &Plan) -> Result<()> {
        let ui = self.session.ui;
        ensure!(
            ui.is_interactive() || !plan.has_questions(),
            "the inventory asks to confirm each node's upgrade, and there is no terminal to confirm on; \
             pass -e upgrade_node_confirm=false -e upgrade_node_post_upgrade_confirm=false"
        );
        match Consent::of(plan, self.is_confirmed, self.is_saved, ui.is_interactive()) {
            Consent::Given => {}
            Consent::Missing => bail!(
                "this plan {}, and there is no terminal to confirm on; review it, then pass --yes",
                Vec::from_iter(plan.hazards()).join(" and ")
            ),
            Consent::Ask => {
                let asked = Instant::now();
                ensure!(self.interruptible(ui.confirm()).await?, Declined);
                self.start += asked.elapsed();
                self.is_confirmed = true;
            }
        }
        Ok(())
    }
}

/// Replaces errors that say "nothing was changed" if an earlier plan of the run made changes.
pub(crate) fn account_for_changes(error: anyhow::Error, has_changed: bool) -> anyhow::Error {
    if has_changed && (error.is::<Interrupted>() || error.is::<Declined>()) {
        return anyhow!(
            "stopped between two plans: the first one is done, and `bootstrap apply` does the rest"
        );
    }
    error
}

fn failures(plan: &Plan, report: &Report) -> BTreeMap<String, String> {
    let failure = |(id, step): (_, &Step)| match report.outcomes.get(&id)? {
        execute::Outcome::Failed { cause, .. } => {
            let cause = redact(&format!("{}: {cause}", step.title));
            Some((step.subject.clone().unwrap_or("cluster".into()), cause))
        }
        execute::Outcome::Done { .. } => None,
    };
    plan.steps().filter_map(failure).collect()
}
