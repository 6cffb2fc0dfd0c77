//! The connections of one run, and what is seen and planned through them.

use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use anyhow::Result;

use super::access::{Access, AccessArgs};
use super::exit::Exit;
use super::output::words::{count, duration};
use super::output::{self, Page, Tone, log};
use super::project::{self, Project};
use super::review::{Depth, Review};
use crate::actions::survey::Assumption;
use crate::plan::{self, Plan, Scope};
use crate::remote::fleet::Fleet;
use crate::remote::lock::{Lock, LockError};
use crate::remote::ssh::Connector;
use crate::spec;
use crate::state::Survey;

pub struct Session {
    pub project: Project,
    /// A node that is set aside stays so, or each later look would wait for it again.
    fleet: Mutex<Fleet>,
    pub start: Instant,
}

#[derive(Debug, thiserror::Error)]
#[error("no host can be reached")]
pub struct NobodyAnswers;

impl Session {
    /// Starts the log, connects, and names the hosts that are set aside.
    pub async fn open(command: &str, project: Project, access: &AccessArgs) -> Result<Self> {
        Self::open_to(command, project, access, |_| true).await
    }

    /// The same for the nodes that hold the cluster's keys and data. No worker is contacted.
    pub async fn open_to_control_plane(
        command: &str,
        project: Project,
        access: &AccessArgs,
    ) -> Result<Self> {
        let holders = spec::holders_of_data(&project.inventory);
        Self::open_to(command, project, access, |name| holders.contains(name)).await
    }

    pub async fn open_to(
        command: &str,
        project: Project,
        access: &AccessArgs,
        is_needed: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let access = access.resolve()?;
        log::start(command);
        log::write(&project.warnings);
        let session = Self::connect(project, &access, is_needed).await?;
        output::say(&session.absences());
        Ok(session)
    }

    pub async fn connect(
        project: Project,
        access: &Access,
        is_needed: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let start = Instant::now();
        let mut targets = project.targets(access)?;
        targets.retain(|target| is_needed(&target.name));
        let fleet = Fleet::connect(&Connector::new(access.options.clone())?, &targets).await?;
        let hosts = count(fleet.connections.len(), "host");
        tracing::info!("connected to {hosts} in {}", duration(start.elapsed()));
        Ok(Self { project, fleet: fleet.into(), start })
    }

    pub fn fleet(&self) -> Fleet {
        self.fleet.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn absences(&self) -> Page {
        let mut page = Page::default();
        for (node, cause) in &self.fleet().unreachable {
            page.add(0, Tone::Caution, format!("warning: {node} is set aside: {cause}"));
        }
        page
    }

    fn set_aside(&self, causes: impl IntoIterator<Item = (String, String)>) {
        let mut fleet = self.fleet.lock().unwrap_or_else(PoisonError::into_inner);
        let new =
            Vec::from_iter(causes.into_iter().filter(|(it, _)| fleet.connections.contains_key(it)));
        new.iter().for_each(|(node, cause)| tracing::warn!("{node} is set aside: {cause}"));
        fleet.set_aside(new);
    }

    pub async fn lock(&self, purpose: &str) -> Result<Lock, LockError> {
        let (lock, sick) = Lock::acquire_healthy(&self.fleet().connections, purpose).await?;
        self.set_aside(sick.into_iter().map(|(node, error)| (node, error.to_string())));
        Ok(lock)
    }

    pub async fn survey(&self) -> Result<Survey> {
        self.survey_assuming(|_| {}).await
    }

    pub async fn survey_assuming(&self, assume: impl Assumption) -> Result<Survey> {
        let Project { inventory, roles, bundle, .. } = &self.project;
        self.look(async |fleet| {
            Survey::take(inventory, roles, fleet, bundle.as_ref(), assume).await
        })
        .await
    }

    /// See [`Survey::of_data`].
    pub async fn survey_data(&self) -> Result<Survey> {
        self.look(async |fleet| Survey::of_data(&self.project.inventory, fleet).await).await
    }

    async fn look(&self, take: impl AsyncFnOnce(&Fleet) -> Result<Survey>) -> Result<Survey> {
        let (start, fleet) = (Instant::now(), self.fleet());
        if fleet.connections.is_empty() {
            return Err(NobodyAnswers.into());
        }
        let survey = take(&fleet).await;
        project::learn_secrets(&self.project.inventory);
        tracing::info!("looked at the nodes in {}", duration(start.elapsed()));
        let survey = survey?;
        self.set_aside(survey.observed.unreachable.clone());
        Ok(survey)
    }
}

pub struct Proposal {
    pub plan: Plan,
    pub review: Review,
    /// Whether the operator has reviewed this very plan before.
    pub is_saved: bool,
}

impl Proposal {
    pub fn new(survey: &Survey, scope: &Scope) -> Result<Self> {
        Ok(Self::of(plan::plan(&survey.desired, &survey.observed, scope)?, survey))
    }

    pub fn of(plan: Plan, survey: &Survey) -> Self {
        Self { review: Review::new(&plan, &survey.observed.unreachable), plan, is_saved: false }
    }

    #[must_use]
    pub fn logged(self) -> Self {
        log::write(&self.review.page(Depth::Everything));
        self
    }

    pub fn show(&self, diff: bool) -> Result<()> {
        output::show(&self.review.page(self.review.depth(diff)))
    }
}

/// How a command ends that has nothing else to complain of.
pub fn reach(survey: &Survey) -> Exit {
    Exit::Unreachable.when(!survey.observed.unreachable.is_empty())
}
