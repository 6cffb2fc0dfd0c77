//! `bootstrap plan`

use std::path::PathBuf;

use anyhow::Result;

use super::common::event::Proposal;
use super::common::outcome::Outcome;
use super::common::project::Project;
use super::common::saved_plan::SavedPlan;
use super::common::selection::Selection;
use super::common::session::Session;
use super::common::ui::Ui;
use crate::plan::{Plan, Scope};
use crate::state::{Evictions, Survey};

/// The result of [`plan`].
pub struct Planned {
    plan: Plan,
    survey: Survey,
    evictions: Option<Result<Evictions>>,
    scope: Scope,
    inventory: Vec<PathBuf>,
}

/// Finds out what [`apply`](super::apply()) would change. It changes nothing and takes no lock.
pub async fn plan(project: &Project, selection: &Selection, ui: &dyn Ui) -> Result<Planned> {
    let session = Session::open(project, ui).await?;
    let survey = session.survey().await?;
    let scope = selection.scope(&survey.desired.cluster)?;
    let plan = crate::plan::plan(&survey.desired, &survey.observed, &scope)?;
    let evictions = session.evictions(&survey, &plan).await;
    Ok(Planned { plan, survey, evictions, scope, inventory: project.paths.clone() })
}

impl Planned {
    /// The plan, and the state that it was made from.
    pub fn proposal(&self) -> Proposal<'_> {
        Proposal { plan: &self.plan, survey: &self.survey, evictions: self.evictions.as_ref() }
    }

    /// [`Outcome::Unreachable`] if the plan was made without some nodes.
    pub fn outcome(&self) -> Outcome {
        Outcome::of(&self.survey)
    }

    /// What [`apply_saved`](super::apply_saved) needs to apply exactly this plan later.
    pub fn to_saved(&self) -> Result<SavedPlan> {
        SavedPlan::new(&self.plan, self.survey.desired.cluster.digest, &self.inventory, &self.scope)
    }
}
