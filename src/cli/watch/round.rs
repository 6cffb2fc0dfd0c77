//! One look at the cluster, and the repair that may follow.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::Result;

use super::metrics::{Metrics, Sight};
use super::policy::{Objection, Policy};
use super::{Args, Reporter};
use crate::cli::access::Access;
use crate::cli::execution::Tally;
use crate::cli::interrupt::{Interrupt, Interrupted};
use crate::cli::output::{self, Page, Tone};
use crate::cli::project::Project;
use crate::cli::session::{Proposal, Session};
use crate::cli::status::problems;
use crate::plan::Scope;
use crate::remote::lock::{Lock, LockError};
use crate::state::Survey;

pub struct Watcher<'a> {
    args: &'a Args,
    access: Access,
    interrupt: &'a Interrupt,
    metrics: &'a Mutex<Metrics>,
    policy: Policy,
    reporter: Reporter,
}

impl<'a> Watcher<'a> {
    pub fn new(
        args: &'a Args,
        access: Access,
        interrupt: &'a Interrupt,
        metrics: &'a Mutex<Metrics>,
    ) -> Self {
        let (policy, reporter) = Default::default();
        Self { args, access, interrupt, metrics, policy, reporter }
    }

    /// Whatever goes wrong is reported, and the next round starts afresh.
    pub async fn round(&mut self) {
        let mut report = Page::default();
        match self.look_and_repair(&mut report).await {
            Err(error) if error.is::<Interrupted>() => return,
            Err(error) => report.append(Page::of_error(&error)),
            Ok(()) => {}
        }
        if report != Page::default() {
            self.reporter.report(report);
        }
    }

    async fn look_and_repair(&mut self, report: &mut Page) -> Result<()> {
        let (start, mut sight) = (Instant::now(), Sight::default());
        let seen = self.interrupt.or_abandon(self.look(report, &mut sight)).await?;
        self.metrics().looked(sight, start.elapsed());
        let (session, survey, proposal) = seen?;

        let mut finding = proposal.review.page(proposal.review.depth(false));
        if !proposal.plan.has_changes() {
            self.policy.forgive();
        } else if self.args.fix {
            match self.objection(&survey, &proposal) {
                Some(objection) => not_repairing(&mut finding, objection),
                None => match self.lock(&session).await? {
                    Err(error) => not_repairing(&mut finding, error),
                    Ok(lock) => {
                        let result = self.repair(&session, &lock, report).await;
                        lock.release().await;
                        return result;
                    }
                },
            }
        }
        report.append(finding);
        Ok(())
    }

    async fn look(
        &self,
        report: &mut Page,
        sight: &mut Sight,
    ) -> Result<(Session, Survey, Proposal)> {
        let project = Project::load(&self.args.source)?;
        sight.inventory_is_valid = true;
        report.append(project.warnings.clone());

        let session = Session::connect(project, &self.access, |_| true).await?;
        sight.reached(&session.fleet());
        let survey = session.survey().await;
        report.append(session.absences());
        let survey = survey?;
        let problems = problems(&survey);
        problems.iter().for_each(|problem| report.append(problem.headline()));
        sight.surveyed(&survey, &problems);
        let proposal = Proposal::new(&survey, &Scope::default())?;
        sight.planned(&proposal.review);
        Ok((session, survey, proposal))
    }

    async fn lock(&self, session: &Session) -> Result<Result<Lock, LockError>, Interrupted> {
        self.interrupt.or_abandon(session.lock("watch --fix")).await
    }

    /// Looks again first: what seemed drift may have been another run, halfway through.
    async fn repair(&mut self, session: &Session, lock: &Lock, report: &mut Page) -> Result<()> {
        let start = Instant::now();
        let survey = self.interrupt.or_abandon(session.survey()).await??;
        let proposal = Proposal::new(&survey, &Scope::default())?;
        let Proposal { plan, review, .. } = &proposal;
        report.append(review.page(review.depth(false)));
        if !plan.has_changes() {
            return Ok(());
        }
        if let Some(objection) = self.objection(&survey, &proposal) {
            not_repairing(report, objection);
            return Ok(());
        }
        report.add(0, Tone::Strong, "Repairing.");
        // A repair is news even if it is the same as the last one.
        self.reporter = Reporter::default();
        self.reporter.report(std::mem::take(report));

        let Proposal { plan, .. } = &proposal.logged();
        let cluster = &survey.desired.cluster;
        let outcomes = self.args.execution.run(plan, cluster, session, lock, self.interrupt).await;
        let tally = outcomes.map(|outcomes| Tally::new(plan, &outcomes));
        let succeeded = tally.as_ref().is_ok_and(Tally::is_complete);
        self.metrics().repaired(succeeded);
        if succeeded {
            self.policy.forgive();
        } else {
            self.policy.failed(self.args.interval, Instant::now());
        }
        output::say(&tally?.page(start.elapsed()));
        Ok(())
    }

    fn objection(&self, survey: &Survey, proposal: &Proposal) -> Option<Objection> {
        self.policy.objection(&proposal.plan, survey.is_last_applied(), Instant::now())
    }

    fn metrics(&self) -> MutexGuard<'a, Metrics> {
        self.metrics.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn not_repairing(page: &mut Page, reason: impl std::fmt::Display) {
    page.add(0, Tone::Caution, format!("Not repairing: {reason}"));
}
