//! The connections of one run, and what is seen and planned through them.

use std::time::Instant;

use anyhow::Result;

use super::access::{Access, AccessArgs};
use super::exit::Exit;
use super::output::words::{count, duration};
use super::output::{self, Page, Tone, log};
use super::project::{self, Project};
use super::review::{Depth, Review};
use crate::fleet::Fleet;
use crate::plan::{self, Plan, Scope};
use crate::ssh::Connector;
use crate::survey::{Assumption, Survey};

pub struct Session {
    pub project: Project,
    pub fleet: Fleet,
    pub start: Instant,
}

#[derive(Debug, thiserror::Error)]
#[error("no host can be reached")]
pub struct NobodyAnswers;

impl Session {
    /// Starts the log, connects, and names the hosts that do not answer.
    pub async fn open(command: &str, project: Project, access: &AccessArgs) -> Result<Self> {
        let access = access.resolve()?;
        log::start(command);
        log::write(&project.warnings);
        let session = Self::connect(project, &access).await?;
        output::say(&session.absences());
        Ok(session)
    }

    pub async fn connect(project: Project, access: &Access) -> Result<Self> {
        let start = Instant::now();
        let targets = project.targets(access)?;
        let fleet = Fleet::connect(&Connector::new(access.options.clone())?, &targets).await?;
        let hosts = count(fleet.connections.len(), "host");
        tracing::info!("connected to {hosts} in {}", duration(start.elapsed()));
        Ok(Self { project, fleet, start })
    }

    pub fn absences(&self) -> Page {
        let mut page = Page::default();
        for (node, cause) in &self.fleet.unreachable {
            page.add(0, Tone::Caution, format!("warning: {node} is unreachable: {cause}"));
        }
        page
    }

    pub async fn survey(&self) -> Result<Survey> {
        self.survey_assuming(|_| {}).await
    }

    pub async fn survey_assuming(&self, assume: impl Assumption) -> Result<Survey> {
        if self.fleet.connections.is_empty() {
            return Err(NobodyAnswers.into());
        }
        let start = Instant::now();
        let Project { inventory, roles, bundle, .. } = &self.project;
        let survey = Survey::take(inventory, roles, &self.fleet, bundle.as_ref(), assume).await;
        project::learn_secrets(&self.project.inventory);
        tracing::info!("looked at the nodes in {}", duration(start.elapsed()));
        let survey = survey?;
        output::redact::learn(crate::spec::secrets_of_roles(&survey.desired.cluster));
        // Those that were lost after they had answered.
        for (node, cause) in &survey.observed.unreachable {
            if !self.fleet.unreachable.contains_key(node) {
                tracing::warn!("{node} is unreachable: {cause}");
            }
        }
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
