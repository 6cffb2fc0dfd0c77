//! `bootstrap apply`

use anyhow::{Context, Result};

use super::common::event::{Event, Proposal};
use super::common::outcome::Outcome;
use super::common::private_file::write_program;
use super::common::project::Project;
use super::common::run::{PlanResult, Run, RunOptions};
use super::common::saved_plan::SavedPlan;
use super::common::selection::Selection;
use super::common::ui::Ui;
use super::kubeconfig;
use crate::model::{Cluster, LocalKubectl};
use crate::plan::{self, Plan, Scope, gates};
use crate::state::Survey;

/// Makes the cluster match the inventory: installs, scales, upgrades, reconfigures or repairs it.
///
/// If the plan makes further changes possible, such as the next etcd version, verifying the kubelets
/// or add-ons that wait for a readiness gate, those are planned and applied too. Afterwards the
/// admin kubeconfig is saved, if the inventory asks for that.
pub async fn apply(
    project: &Project,
    selection: &Selection,
    options: &RunOptions,
    ui: &dyn Ui,
) -> Result<Outcome> {
    Run::locked("apply", project, options, ui, async |run| converge(run, selection).await).await
}

pub(super) async fn converge(run: &mut Run<'_>, selection: &Selection) -> Result<Outcome> {
    let survey = run.survey().await?;
    let cluster = &survey.desired.cluster;
    let scope = selection.scope(cluster)?;
    let plan = plan::plan(&survey.desired, &survey.observed, &scope)?;
    let result = run.execute(&survey, &plan).await?;
    conclude(run, &survey, &plan, scope, result).await
}

/// Executes the plans that `plan` has made possible, and saves what the inventory asks for.
pub(super) async fn conclude(
    run: &mut Run<'_>,
    survey: &Survey,
    plan: &Plan,
    scope: Scope,
    mut result: PlanResult,
) -> Result<Outcome> {
    let cluster = &survey.desired.cluster;
    if result.is_complete && plan.has_changes() && scope.tags.is_none() {
        let has_sequel = cluster.etcd.goal.is_some()
            || plan::defers_kubelet_ca(&survey.desired, &survey.observed);
        if has_sequel && scope.nodes.is_none() {
            result = follow_up(run, &scope).await?.unwrap_or(result);
        }
        // The plan may have satisfied readiness gates that add-ons were waiting for.
        if result.is_complete && !cluster.readiness.rules.is_empty() {
            let tags = Some([gates::TOPIC, "apps"].map(String::from).into());
            result = follow_up(run, &Scope { tags, ..scope }).await?.unwrap_or(result);
        }
    }
    finish(run, survey, plan.has_changes(), &result).await
}

/// Applies a saved plan, and nothing else.
///
/// It plans again, and returns an error if the inventory or the plan is no longer the same.
pub async fn apply_saved(
    project: &Project,
    saved: &SavedPlan,
    options: &RunOptions,
    ui: &dyn Ui,
) -> Result<Outcome> {
    Run::locked("apply", project, options, ui, async |run| {
        let survey = run.survey().await?;
        saved.check_inventory(survey.desired.cluster.digest)?;
        let plan = plan::plan(&survey.desired, &survey.observed, &saved.scope())?;
        if let Err(stale) = saved.check_plan(&plan) {
            ui.report(Event::Compared(Proposal::new(&plan, &survey)));
            return Err(stale.into());
        }
        run.is_saved = true;
        let result = run.execute(&survey, &plan).await?;
        finish(run, &survey, plan.has_changes(), &result).await
    })
    .await
}

/// Plans again, and executes what the last plan has made possible, if anything.
async fn follow_up(run: &mut Run<'_>, scope: &Scope) -> Result<Option<PlanResult>> {
    let survey = run.survey().await?;
    let plan = plan::plan(&survey.desired, &survey.observed, scope)?;
    if !plan.has_changes() {
        return Ok(None);
    }
    run.execute(&survey, &plan).await.map(Some)
}

pub(super) async fn finish(
    run: &Run<'_>,
    survey: &Survey,
    has_changed: bool,
    result: &PlanResult,
) -> Result<Outcome> {
    if result.is_complete {
        save_kubeconfig(run, survey, has_changed)
            .await
            .context("the plan was applied, but the kubeconfig was not saved")?;
        save_kubectl(run, &survey.desired.cluster)
            .await
            .context("the plan was applied, but kubectl was not saved")?;
    }
    Ok(result.outcome)
}

async fn save_kubeconfig(run: &Run<'_>, survey: &Survey, has_changed: bool) -> Result<()> {
    let Some(path) = &survey.desired.cluster.local_kubeconfig else { return Ok(()) };
    // After a change, the credentials may be newer than the survey.
    let survey = if has_changed { &run.survey().await? } else { survey };
    match survey.admin_kubeconfig() {
        Ok(config) => kubeconfig::save(&config, path, run.session.ui)?,
        // --limit or --tags may have left the control plane out.
        Err(error) => tracing::warn!("{} was not written: {error}", path.display()),
    }
    Ok(())
}

async fn save_kubectl(run: &Run<'_>, cluster: &Cluster) -> Result<()> {
    let machine = cluster.control_plane_nodes().find_map(|node| node.machine.as_ref());
    let Some((path, machine)) = cluster.get::<LocalKubectl>().0.zip(machine) else { return Ok(()) };
    let binary = run.session.cache()?.fetch(&machine.artifacts["kubectl"].artifact).await?;
    write_program(path.as_ref(), &tokio::fs::read(binary.path).await?)
}
