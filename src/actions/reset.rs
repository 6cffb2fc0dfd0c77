//! `bootstrap reset`

use anyhow::Result;

use super::common::outcome::Outcome;
use super::common::project::Project;
use super::common::run::{Run, RunOptions};
use super::common::ui::Ui;
use crate::plan;
use crate::state::Survey;

/// Wipes every machine of the inventory. It destroys the cluster, so it needs consent.
pub async fn reset(project: &Project, options: &RunOptions, ui: &dyn Ui) -> Result<Outcome> {
    let planner = |it: &Survey| Ok(plan::reset(&it.desired, &it.observed)?);
    Run::single_plan("reset", project, options, ui, planner).await
}
