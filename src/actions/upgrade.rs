//! `bootstrap upgrade`

use std::sync::Arc;

use anyhow::{Result, anyhow};

use super::apply::{conclude, converge};
use super::common::interrupt::Interrupted;
use super::common::outcome::Outcome;
use super::common::project::Project;
use super::common::run::{Run, RunOptions};
use super::common::selection::Selection;
use super::common::ui::Ui;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::inventory::Inventory;
use crate::model::compatibility::EtcdLine;
use crate::model::route::{Start, Stop};
use crate::plan::{self, Kind, Plan, Scope, UpgradeCheck};
use crate::state::Survey;
use crate::{observe, spec};

/// A stop, and the inventory that describes it.
struct Leg {
    stop: Stop,
    inventory: Arc<Inventory>,
}

/// Takes the cluster to the inventory's versions, through every release that lies on the way.
///
/// It first returns an error that lists every blocker, except those of the `waived` checks. If it is
/// interrupted, calling it again goes on from where the cluster is.
pub async fn upgrade(
    project: &Project,
    waived: &[UpgradeCheck],
    options: &RunOptions,
    ui: &dyn Ui,
) -> Result<Outcome> {
    Run::locked("upgrade", project, options, ui, async |run| {
        let target = run
            .survey_assuming(|facts| spec::assume_etcd_follows(&project.inventory, facts))
            .await?;
        let start = plan::starting_point(&target.desired, &target.observed)?;
        let stops = route(project, &start, &target)?;
        let mut blockers = check(run, &target, &start, &stops, waived).await?;
        let legs = legs(project, &start, &stops)
            .map_err(|problems| blockers.extend(problems))
            .unwrap_or_default();
        // The planner's own refusals are reported along with the rest.
        let mut first = None;
        if let Some(leg) = legs.first() {
            let survey = run.survey_of(&leg.inventory).await?;
            first =
                leg.plan(&survey).map_err(|it| blockers.extend(it)).ok().map(|plan| (survey, plan));
        }
        let Some((mut survey, mut plan)) = first.filter(|_| blockers.is_empty()) else {
            return Err(blockers.into());
        };
        if stops.len() > 1 {
            plan.notices.splice(..0, preview(&stops));
            // The one answer is needed now, even if this stop alone would need none.
            if let Some(step) = plan.graph.node_weights_mut().find(|it| it.kind == Kind::Change) {
                step.hazard.get_or_insert("upgrades the cluster");
            }
        }

        for (number, leg) in (1..).zip(&legs) {
            if number > 1 {
                survey = run.survey_of(&leg.inventory).await.map_err(explain_interrupt)?;
                plan = leg.plan(&survey)?;
                plan.notices
                    .insert(0, format!("This is stop {number} of {}: {}.", legs.len(), leg.stop));
            }
            let result = run.execute(&survey, &plan).await?;
            if !result.is_complete || plan.held_back {
                return Ok(result.outcome);
            } else if number == legs.len()
                && survey.desired.cluster.digest == target.desired.cluster.digest
            {
                return conclude(run, &survey, &plan, Scope::default(), result).await;
            }
        }
        // The last stop had versions that the inventory does not name. This records it as written.
        converge(run, &Selection::all()).await
    })
    .await
}

/// Elsewhere an apply finishes what was interrupted between two plans. Here it does not.
fn explain_interrupt(error: anyhow::Error) -> anyhow::Error {
    match error.is::<Interrupted>() {
        true => anyhow!("the upgrade has paused at a stop; run this command again to go on"),
        false => error,
    }
}

fn route(
    project: &Project,
    start: &Start,
    Survey { desired, .. }: &Survey,
) -> Result<Vec<Stop>, Diagnostic> {
    let goal = spec::goal(&project.inventory, desired.cluster.network.fabric.plugin);
    start.route(&goal).map_err(|minor| {
        Diagnostic::error(format!("no release of Kubernetes {minor} is built in")).hint(format!(
            "name one, as in `upgrade_stops: [{{kube_version: {}}}]`",
            minor.patch(0)
        ))
    })
}

async fn check(
    run: &Run<'_>,
    Survey { desired, observed }: &Survey,
    start: &Start,
    stops: &[Stop],
    waived: &[UpgradeCheck],
) -> Result<Diagnostics> {
    let has_v2 = |etcd| EtcdLine::of(etcd).has_v2_store();
    let leaves_v2 = has_v2(&start.etcd.oldest) && stops.iter().any(|it| !has_v2(&it.etcd));
    let (fleet, drained) = (run.session.fleet(), plan::drained_nodes(desired, observed, stops));
    let survey = observe::before_upgrade(&fleet, &desired.cluster, &drained, leaves_v2);
    Ok(plan::blockers(desired, observed, &run.interruptible(survey).await?, waived))
}

fn legs(project: &Project, start: &Start, stops: &[Stop]) -> Result<Vec<Leg>, Diagnostics> {
    let (mut legs, mut problems) = (Vec::new(), Diagnostics::default());
    if project.bundle.is_some() && stops.len() > 1 {
        let stops = Vec::from_iter(stops.iter().map(Stop::to_string)).join(", then ");
        problems.push(
            Diagnostic::error("a bundle holds one release, and this upgrade has several stops")
                .hint(format!("use `files_repo`, or upgrade with a bundle for each of: {stops}")),
        );
    }
    for stop in stops {
        match spec::at_stop(&project.inventory, start, stop) {
            Ok(inventory) => legs.push(Leg { stop: stop.clone(), inventory }),
            Err(more) => problems.extend(more),
        }
    }
    if problems.is_empty() { Ok(legs) } else { Err(problems) }
}

impl Leg {
    fn plan(&self, Survey { desired, observed }: &Survey) -> Result<Plan, Diagnostics> {
        match self.stop.with_nodes {
            true => plan::plan(desired, observed, &Scope::default()),
            false => plan::plan_stop(desired, observed),
        }
    }
}

fn preview(stops: &[Stop]) -> impl Iterator<Item = String> {
    let head =
        format!("This is the first of {} stops, and one answer covers them all.", stops.len());
    [head]
        .into_iter()
        .chain((1..).zip(stops).map(|(number, stop)| format!("Stop {number}: {stop}.")))
}
