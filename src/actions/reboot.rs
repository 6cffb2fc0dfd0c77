//! `bootstrap reboot`

use anyhow::{Result, bail};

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
    Run::locked("reboot", project, options, ui, async |run| {
        let connections = run.session.fleet().connections;
        let planner = |Survey { desired, observed }: &Survey| {
            let nodes = selection.scope(&desired.cluster)?.nodes;
            let is_selected = |name: &String| nodes.as_ref().is_none_or(|it| it.contains(name));
            if let Some((name, _)) =
                connections.iter().find(|(name, it)| it.is_local() && is_selected(name))
            {
                bail!(
                    "{name} is this machine, so its reboot would end the run; \
                     leave it out with `--limit 'all:!{name}'`, and reboot it yourself"
                );
            }
            Ok(plan::reboots(desired, observed, nodes.as_ref(), reboot)?)
        };
        Ok(run.plan_and_execute(planner).await?.outcome)
    })
    .await
}
