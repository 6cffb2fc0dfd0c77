//! `bootstrap replace-member`

use std::collections::BTreeSet;

use anyhow::Result;

use super::common::outcome::Outcome;
use super::common::project::Project;
use super::common::run::{Run, RunOptions};
use super::common::ui::Ui;
use crate::plan::{self, Scope};
use crate::state::Survey;

/// Replaces the etcd members on these nodes, for example because their data is corrupt.
///
/// It runs two plans: the first removes the members' data, and the second is an apply that
/// adds them to the cluster again.
pub async fn replace_member(
    project: &Project,
    nodes: &[String],
    options: &RunOptions,
    ui: &dyn Ui,
) -> Result<Outcome> {
    let nodes = BTreeSet::from_iter(nodes.iter().map(|name| name.to_lowercase()));
    let names = Vec::from_iter(nodes.clone());
    let scope = Scope { nodes: Some(nodes), tags: None };
    let remove = |it: &Survey| Ok(plan::member_replacement(&it.desired, &it.observed, &names)?);
    let rejoin = |it: &Survey| Ok(plan::plan(&it.desired, &it.observed, &scope)?);
    Run::locked("replace-member", project, options, ui, async |run| {
        let removal = run.plan_and_execute(remove).await?;
        if !removal.is_complete {
            return Ok(removal.outcome);
        }
        Ok(run.plan_and_execute(rejoin).await?.outcome)
    })
    .await
}
