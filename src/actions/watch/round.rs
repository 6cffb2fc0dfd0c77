//! One check of the cluster, and the repair that may follow.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::policy::{Objection, Policy};
use super::sample::Sample;
use crate::actions::common::event::{Event, Proposal};
use crate::actions::common::interrupt::{Interrupt, Interrupted};
use crate::actions::common::project::{Access, Project};
use crate::actions::common::session::{self, Execution, Session};
use crate::actions::common::tally::Tally;
use crate::actions::common::ui::Ui;
use crate::actions::status::problems::{Problem, problems};
use crate::base::diagnostic::Diagnostics;
use crate::inventory::Sources;
use crate::plan::{self, Plan, Scope};
use crate::remote::lock::Lock;
use crate::state::Survey;

pub(crate) struct WatchOptions {
    /// Repair drift, while the inventory is the one last applied.
    pub fix: bool,
    pub interval: Duration,
    pub concurrency: usize,
}

/// What a round reports, in this order.
pub(crate) enum Finding<'a> {
    Warnings(&'a Diagnostics),
    Unreachable(&'a BTreeMap<String, String>),
    Problems(&'a [Problem]),
    /// The check has ended, with or without a plan.
    Checked {
        sample: Sample,
        took: Duration,
    },
    Plan(Proposal<'a>),
    NotRepairing(&'a dyn Display),
    Repairing(Proposal<'a>),
    Repaired {
        succeeded: bool,
    },
}

type Sink<'a> = dyn FnMut(Finding<'_>) + 'a;

pub(crate) struct Watcher<'a> {
    sources: Sources,
    options: WatchOptions,
    ui: &'a dyn Ui,
    access: Access,
    interrupt: Interrupt,
    policy: Policy,
}

impl<'a> Watcher<'a> {
    /// Prompts for passwords once, up front, because the rounds run unattended.
    pub fn new(sources: Sources, options: WatchOptions, ui: &'a dyn Ui) -> Result<Self> {
        let mut access = session::access(ui)?;
        access.options.interactive = false;
        let interrupt = ui.interrupt()?;
        Ok(Self { sources, options, ui, access, interrupt, policy: Policy::default() })
    }

    /// Waits until the next round is due.
    pub async fn pause(&self) -> Result<(), Interrupted> {
        self.interrupt.or_abandon(tokio::time::sleep(self.options.interval)).await
    }

    /// Reloads the inventory and reconnects, so that no error carries over to the next round.
    ///
    /// - No drift: reports the plan, and resets the backoff.
    /// - Drift without `--fix`: reports the plan.
    /// - Drift, but the policy objects or the lock cannot be taken: also reports why.
    /// - Otherwise: repairs it under the lock.
    pub async fn round(&mut self, report: &mut Sink<'_>) -> Result<()> {
        let start = Instant::now();
        let project = Project::load(&self.sources).inspect_err(|_| {
            report(Finding::Checked { sample: Sample::default(), took: start.elapsed() });
        })?;
        report(Finding::Warnings(project.warnings()));
        let mut sample = Sample { inventory_is_valid: true, ..Sample::default() };
        let checked = self.interrupt.or_abandon(self.check(&project, &mut sample, report)).await?;
        report(Finding::Checked { sample, took: start.elapsed() });
        let (session, survey, plan) = checked?;

        let mut refusal = None;
        if !plan.has_changes() {
            self.policy.reset();
        } else if self.options.fix {
            refusal = Some(match self.objection(&survey, &plan) {
                Some(objection) => objection.to_string(),
                None => match self.interrupt.or_abandon(session.lock("watch --fix")).await? {
                    Err(error) => error.to_string(),
                    Ok(lock) => {
                        let result = self.repair(&session, &lock, report).await;
                        lock.release().await;
                        return result;
                    }
                },
            });
        }
        report(Finding::Plan(Proposal::new(&plan, &survey)));
        if let Some(reason) = &refusal {
            report(Finding::NotRepairing(reason));
        }
        Ok(())
    }

    async fn check<'p>(
        &self,
        project: &'p Project,
        sample: &mut Sample,
        report: &mut Sink<'_>,
    ) -> Result<(Session<'p>, Survey, Plan)>
    where
        'a: 'p,
    {
        let session = Session::connect(project, self.ui, &self.access, |_| true).await?;
        sample.connected(&session.fleet());
        let survey = session.survey().await;
        report(Finding::Unreachable(&session.fleet().unreachable));
        let survey = survey?;
        let problems = problems(&survey);
        report(Finding::Problems(&problems));
        sample.surveyed(&survey, &problems);
        let plan = plan::plan(&survey.desired, &survey.observed, &Scope::default())?;
        sample.planned(&plan);
        Ok((session, survey, plan))
    }

    /// Plans again under the lock: what looked like drift may have been another run in progress.
    async fn repair(
        &mut self,
        session: &Session<'_>,
        lock: &Lock,
        report: &mut Sink<'_>,
    ) -> Result<()> {
        let start = Instant::now();
        let survey = &self.interrupt.or_abandon(session.survey()).await??;
        let plan = &plan::plan(&survey.desired, &survey.observed, &Scope::default())?;
        report(Finding::Plan(Proposal::new(plan, survey)));
        if !plan.has_changes() {
            return Ok(());
        }
        if let Some(objection) = self.objection(survey, plan) {
            report(Finding::NotRepairing(&objection));
            return Ok(());
        }
        report(Finding::Repairing(Proposal::new(plan, survey)));

        let (interrupt, concurrency) = (&self.interrupt, self.options.concurrency);
        let execution = Execution { lock, interrupt, concurrency, backup: None, snapshot: None };
        let steps = session.execute(plan, &survey.desired.cluster, execution).await;
        let tally = steps.map(|steps| Tally::new(plan, &steps));
        let succeeded = tally.as_ref().is_ok_and(Tally::is_complete);
        report(Finding::Repaired { succeeded });
        if succeeded {
            self.policy.reset();
        } else {
            self.policy.failed(self.options.interval, Instant::now());
        }
        self.ui.report(Event::Summary { tally: &tally?, took: start.elapsed() });
        Ok(())
    }

    fn objection(&self, survey: &Survey, plan: &Plan) -> Option<Objection> {
        self.policy.objection(plan, survey.is_last_applied(), Instant::now())
    }
}
