//! `bootstrap remove-node`

use anyhow::Result;

use super::common::outcome::Outcome;
use super::common::project::Project;
use super::common::run::{Run, RunOptions};
use super::common::ui::Ui;
use crate::plan;
use crate::state::Survey;

/// Drains the nodes, removes them from the cluster and from etcd, and wipes them.
///
/// `names` are host or node names. They may be unreachable or set aside without
/// affecting the outcome.
pub async fn remove_node(
    project: &Project,
    names: &[String],
    options: &RunOptions,
    ui: &dyn Ui,
) -> Result<Outcome> {
    let planner = |it: &Survey| Ok(plan::removal(&it.desired, &it.observed, names)?);
    Run::locked("remove-node", project, options, ui, async |run| {
        run.may_be_unreachable = names;
        Ok(run.plan_and_execute(planner).await?.outcome)
    })
    .await
}
