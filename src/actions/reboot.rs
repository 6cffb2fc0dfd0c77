//! `bootstrap reboot`

use anyhow::Result;

use super::common::outcome::Outcome;
use super::common::project::Project;
use super::common::run::{Run, RunOptions};
use super::common::selection::Selection;
use super::common::ui::Ui;
use crate::plan::{self, Reboot};
use crate::state::Survey;

/// Drains and reboots the selected hosts in turn. The selection's tags are ignored.
pub async fn reboot(
    project: &Project,
    selection: &Selection,
    reboot: &Reboot,
    options: &RunOptions,
    ui: &dyn Ui,
) -> Result<Outcome> {
    let planner = |Survey { desired, observed }: &Survey| {
        let nodes = selection.scope(&desired.cluster)?.nodes;
        Ok(plan::reboots(desired, observed, nodes.as_ref(), reboot)?)
    };
    Run::single_plan("reboot", project, options, ui, planner).await
}
