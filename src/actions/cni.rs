//! `bootstrap cni`

use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::{Context, Result};

use super::common::event::Notice;
use super::common::outcome::Outcome;
use super::common::project::Project;
use super::common::run::{Run, RunOptions};
use super::common::session::Session;
use super::common::ui::Ui;
use crate::model::switch::{Phase, Progress};
use crate::plan::{self, switch};
use crate::state::Survey;
use crate::{observe, spec};

const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// The request for [`switch_cni`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CniSwitch {
    /// The CNI that the inventory names: a plugin, or a plugin and its mode (`bridge-vxlan`).
    pub to: String,
    /// Proceed even if that CNI does not enforce the cluster's NetworkPolicies.
    pub allow_unenforced_policies: bool,
}

impl CniSwitch {
    /// A switch that is refused if NetworkPolicies would no longer be enforced.
    pub fn to(cni: impl Into<String>) -> Self {
        Self { to: cni.into(), allow_unenforced_policies: false }
    }
}

/// Moves a running cluster to the inventory's CNI, or resumes a switch that has stopped.
///
/// If the switch stops partway, the failure is recorded in the cluster for [`watch_cni`].
pub async fn switch_cni(
    project: &Project,
    request: &CniSwitch,
    options: &RunOptions,
    ui: &dyn Ui,
) -> Result<Outcome> {
    if let Some(cluster) = spec::sketch(&project.inventory) {
        switch::check_request(&request.to, &cluster.network)?;
    }
    Run::locked("cni switch", project, options, ui, async |run| run_switch(run, request).await)
        .await
}

async fn run_switch(run: &mut Run<'_>, request: &CniSwitch) -> Result<Outcome> {
    let survey = run.survey().await?;
    let (desired, observed, fleet) = (&survey.desired, &survey.observed, &run.session.fleet());
    let cluster = &desired.cluster;
    switch::check_request(&request.to, &cluster.network)?;
    let workloads = observe::workloads(fleet, cluster).await?;
    let Some(switch) =
        switch::Switch::new(desired, observed, workloads, request.allow_unenforced_policies)?
    else {
        run.session.notify(Notice::CniUnchanged(&cluster.network.fabric));
        return Ok(Outcome::Success);
    };
    let result = run.execute(&survey, &plan::plan_switch(desired, observed, &switch)?).await?;
    if result.is_complete || run.is_check() {
        return Ok(result.outcome);
    }
    let stopped = observe::switch_progress(fleet, cluster)
        .await
        .context("admission webhooks may still be disabled; run `bootstrap cni cleanup`")?;
    if let Some(progress) = stopped.filter(|progress| progress.phase != Phase::Completed) {
        let mut failures = result.failures;
        if failures.is_empty() {
            failures.insert("cluster".into(), "the switch was interrupted".into());
        }
        let cleanup = switch::after_failure(desired, observed, progress.clone(), failures);
        run.clean_up(&survey, &cleanup).await?;
        run.session.notify(Notice::CniSwitchStopped(&progress));
    }
    Ok(result.outcome)
}

/// Restores the admission webhooks that a CNI switch has disabled, and removes what it has left.
pub async fn cleanup_cni(project: &Project, options: &RunOptions, ui: &dyn Ui) -> Result<Outcome> {
    let planner = |Survey { desired, observed }: &Survey| {
        observed.api.as_ref().context("no API server answers")?;
        Ok(switch::cleanup(desired, observed))
    };
    Run::single_plan("cni cleanup", project, options, ui, planner).await
}

/// Follows a CNI switch, and calls `on_change` with each new state until it breaks or the switch
/// completes or fails. Returns the last state, or `None` once no switch is under way.
pub async fn watch_cni(
    project: &Project,
    ui: &dyn Ui,
    mut on_change: impl FnMut(&Progress) -> Result<ControlFlow<()>>,
) -> Result<Option<Progress>> {
    let session = Session::open(project, ui).await?;
    let cluster = session.survey().await?.desired.cluster;
    let mut last = None;
    while let Some(progress) = observe::switch_progress(&session.fleet(), &cluster).await? {
        let is_enough = last.as_ref() != Some(&progress) && on_change(&progress)?.is_break();
        if is_enough || progress.phase == Phase::Completed || !progress.failures.is_empty() {
            return Ok(Some(progress));
        }
        last = Some(progress);
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    Ok(None)
}
