//! `bootstrap status`

pub(crate) mod health;
pub(crate) mod problems;

use anyhow::{Context, Result};

use super::common::event::{Event, Proposal};
use super::common::outcome::Outcome;
use super::common::project::Project;
use super::common::session::Session;
use super::common::ui::Ui;
use crate::desired::Component;
use crate::execute::Checker;
use crate::plan::{self, Scope};
use crate::state::Survey;
use health::{Health, NetworkCheck};

/// Reports the health of the nodes, etcd and the certificates, and any drift from the inventory.
///
/// With `check_network`, it also starts a pod on every node and tries other pods, a Service and DNS
/// from it. Only a failure of that check is [`Outcome::Failed`]; for the rest, see [`Health`].
pub async fn status(
    project: &Project,
    check_network: bool,
    ui: &dyn Ui,
) -> Result<(Health, Outcome)> {
    let session = Session::open(project, ui).await?;
    let survey = session.survey().await?;
    let plan = plan::plan(&survey.desired, &survey.observed, &Scope::default());
    if let Ok(plan) = &plan {
        ui.report(Event::Compared(Proposal::new(plan, &survey)));
    }
    let mut health = Health::new(&survey, plan.map_err(Into::into));
    if check_network {
        health.network_check = Some(match probe_network(&session, &survey).await {
            Ok(all) => {
                NetworkCheck { passed: true, account: format!("{all} requests were answered") }
            }
            Err(error) => NetworkCheck { passed: false, account: format!("{error:#}") },
        });
    }
    let has_failed = health.network_check.as_ref().is_some_and(|check| !check.passed);
    Ok((health, Outcome::of(&survey).max(Outcome::Failed.when(has_failed))))
}

/// Returns how many requests were answered.
async fn probe_network(
    session: &Session<'_>,
    Survey { desired, observed }: &Survey,
) -> Result<usize> {
    let serving = observed.nodes.iter().find(|(_, it)| it.healthy.contains(&Component::ApiServer));
    let (host, _) = serving.context("no API server answers")?;
    let checker =
        Checker { cluster: &desired.cluster, fleet: &session.fleet(), host, name: "status" };
    checker.run(&plan::network_check(desired, observed)).await
}
