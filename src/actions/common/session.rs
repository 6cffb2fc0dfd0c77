//! The SSH connections of one action, and what is observed and executed through them.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;

use super::event::{Event, Notice};
use super::interrupt::Interrupt;
use super::project::{self, Access, Project};
use super::ui::Ui;
use crate::actions::survey::Assumption;
use crate::artifacts::Cache;
use crate::artifacts::backup::{Backup, Snapshot};
use crate::artifacts::bundle::OfflineBundle;
use crate::base::secret::redact;
use crate::execute::{self, Report};
use crate::inventory::Inventory;
use crate::model::Cluster;
use crate::plan::Plan;
use crate::remote::fleet::Fleet;
use crate::remote::lock::{Lock, LockError};
use crate::remote::ssh::Connector;
use crate::state::{Evictions, Survey};
use crate::{observe, spec};

pub(crate) struct Session<'a> {
    pub project: &'a Project,
    pub ui: &'a dyn Ui,
    /// A node that is set aside stays so, or each later survey would wait for it again.
    fleet: RefCell<Fleet>,
    pub start: Instant,
}

/// The arguments of [`Session::execute`].
pub(crate) struct Execution<'a> {
    pub lock: &'a Lock,
    pub interrupt: &'a Interrupt,
    pub concurrency: usize,
    /// The backup that is being restored.
    pub backup: Option<&'a Backup>,
    /// The snapshot that is being restored, if it has been fetched from its node.
    pub snapshot: Option<Snapshot>,
}

#[derive(Debug, thiserror::Error)]
#[error("every host is unreachable or set aside")]
pub(crate) struct NoHostReachable;

/// Asks how to log in, and keeps the passwords out of all output.
pub(crate) fn access(ui: &dyn Ui) -> Result<Access> {
    let access = ui.access()?;
    redact::learn(access.login.password.iter().chain(&access.login.sudo_password).cloned());
    Ok(access)
}

impl<'a> Session<'a> {
    /// Connects to every host, and reports those that are set aside.
    pub async fn open(project: &'a Project, ui: &'a dyn Ui) -> Result<Self> {
        Self::open_to(project, ui, |_| true).await
    }

    /// Connects only to the nodes that hold the cluster's keys and data.
    pub async fn open_to_control_plane(project: &'a Project, ui: &'a dyn Ui) -> Result<Self> {
        let holders = spec::holders_of_data(&project.inventory);
        Self::open_to(project, ui, |name| holders.contains(name)).await
    }

    pub async fn open_to(
        project: &'a Project,
        ui: &'a dyn Ui,
        is_needed: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let access = access(ui)?;
        ui.report(Event::Connecting);
        let session = Self::connect(project, ui, &access, is_needed).await?;
        ui.report(Event::Unreachable(&session.fleet().unreachable));
        Ok(session)
    }

    pub async fn connect(
        project: &'a Project,
        ui: &'a dyn Ui,
        access: &Access,
        is_needed: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let start = Instant::now();
        let mut targets = project.targets(access)?;
        targets.retain(|target| is_needed(&target.name));
        let fleet = Fleet::connect(&Connector::new(access.options.clone())?, &targets).await?;
        ui.report(Event::Connected { hosts: fleet.connections.len(), took: start.elapsed() });
        Ok(Self { project, ui, fleet: fleet.into(), start })
    }

    pub fn fleet(&self) -> Fleet {
        self.fleet.borrow().clone()
    }

    pub fn cache(&self) -> Result<Cache> {
        Ok(self.ui.cache()?.supplied_by(self.project.bundle.as_ref().map(OfflineBundle::packed)))
    }

    pub fn notify(&self, notice: Notice<'_>) {
        self.ui.report(Event::Notice(notice));
    }

    /// Locks the nodes, and sets aside those that are too unhealthy to be locked.
    pub async fn lock(&self, purpose: &str) -> Result<Lock, LockError> {
        let (lock, sick) = Lock::acquire_healthy(&self.fleet().connections, purpose).await?;
        self.set_aside(sick.into_iter().map(|(node, error)| (node, error.to_string())));
        Ok(lock)
    }

    pub async fn survey(&self) -> Result<Survey> {
        self.survey_assuming(|_| {}).await
    }

    pub async fn survey_assuming(&self, assume: impl Assumption) -> Result<Survey> {
        self.survey_of(&self.project.inventory, assume).await
    }

    pub async fn survey_of(
        &self,
        inventory: &Arc<Inventory>,
        assume: impl Assumption,
    ) -> Result<Survey> {
        let Project { roles, bundle, .. } = self.project;
        self.observe(async |fleet| {
            Survey::take(inventory, roles, fleet, bundle.as_ref(), assume).await
        })
        .await
    }

    /// See [`Survey::of_data`].
    pub async fn survey_data(&self) -> Result<Survey> {
        self.observe(async |fleet| Survey::of_data(&self.project.inventory, fleet).await).await
    }

    /// What the plan's drains would evict. `None` if it has none.
    pub async fn evictions(&self, survey: &Survey, plan: &Plan) -> Option<Result<Evictions>> {
        observe::evictions(&self.fleet(), &survey.desired.cluster, plan).await
    }

    /// Executes the plan and reports its progress. After an interrupt, running steps finish.
    pub async fn execute(
        &self,
        plan: &Plan,
        cluster: &Cluster,
        Execution { lock, interrupt, concurrency, backup, snapshot }: Execution<'_>,
    ) -> Result<Report> {
        let (fleet, interrupted) = (&self.fleet(), interrupt.flag());
        let cache = &self.cache()?;
        let context =
            execute::Context { cluster, fleet, lock, cache, backup, concurrency, interrupted };
        self.ui.report(Event::PlanStarted(plan));
        let ask =
            async |question: &str| interrupt.or_abandon(self.ui.confirm_step(question)).await?;
        // Boxed to keep the future within a caller's recursion limit.
        let mut steps = Box::pin(execute::run_attended(plan, context, snapshot, ask, |event| {
            self.ui.report(Event::Step { plan, event, elapsed: self.start.elapsed() });
        }));
        let report = match interrupt.or_abandon(&mut steps).await {
            Ok(report) => report,
            Err(_) => {
                self.notify(Notice::Stopping);
                steps.await
            }
        };
        self.ui.report(Event::PlanEnded { plan, report: &report });
        Ok(report)
    }

    async fn observe(&self, take: impl AsyncFnOnce(&Fleet) -> Result<Survey>) -> Result<Survey> {
        let (start, fleet) = (Instant::now(), self.fleet());
        if fleet.connections.is_empty() {
            return Err(NoHostReachable.into());
        }
        // Boxed for the same reason as in `execute`.
        let survey = Box::pin(take(&fleet)).await;
        project::learn_secrets(&self.project.inventory);
        self.ui.report(Event::Surveyed { took: start.elapsed() });
        let survey = survey?;
        self.set_aside(survey.observed.unreachable.clone());
        Ok(survey)
    }

    fn set_aside(&self, causes: impl IntoIterator<Item = (String, String)>) {
        let mut fleet = self.fleet.borrow_mut();
        let new =
            Vec::from_iter(causes.into_iter().filter(|(it, _)| fleet.connections.contains_key(it)));
        new.iter().for_each(|(node, cause)| tracing::warn!("{node} is set aside: {cause}"));
        fleet.set_aside(new);
    }
}
