//! `bootstrap defrag`

use anyhow::Result;

use super::common::outcome::Outcome;
use super::common::project::Project;
use super::common::run::{Run, RunOptions};
use super::common::ui::Ui;
use crate::plan;
use crate::state::Survey;

/// Defragments etcd one member at a time, and clears its `NOSPACE` alarm.
pub async fn defrag(project: &Project, options: &RunOptions, ui: &dyn Ui) -> Result<Outcome> {
    let planner = |it: &Survey| Ok(plan::defragmentation(&it.desired, &it.observed)?);
    Run::single_plan("defrag", project, options, ui, planner).await
}
