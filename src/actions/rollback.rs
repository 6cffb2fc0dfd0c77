//! `bootstrap rollback`

use anyhow::Result;

use super::common::outcome::Outcome;
use super::common::project::Project;
use super::common::run::{Run, RunOptions};
use super::common::ui::Ui;
use super::restore::{fetch_snapshot, replace_and_start};
use crate::plan::{self, Operation, Recovery};

/// Returns to the versions and the etcd snapshot from before the last upgrade.
///
/// Like a [`restore`](super::restore()), it runs two plans and needs consent: whatever was written
/// since the upgrade is lost.
pub async fn rollback(project: &Project, options: &RunOptions, ui: &dyn Ui) -> Result<Outcome> {
    Run::locked("rollback", project, options, ui, async |run| {
        let survey = run.survey().await?;
        let plan = plan::rollback(&survey.desired, &survey.observed)?;
        for (_, step) in plan.steps() {
            if let ([Operation::Recovery(Recovery::FetchSnapshot { path })], Some(node)) =
                (&step.operations[..], &step.host)
            {
                fetch_snapshot(run, &survey, node, path).await?;
            }
        }
        replace_and_start(run, &survey, &plan).await
    })
    .await
}
