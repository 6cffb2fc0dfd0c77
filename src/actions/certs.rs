//! `bootstrap certs`

use anyhow::{Result, ensure};

use super::common::outcome::Outcome;
use super::common::project::Project;
use super::common::run::{Run, RunOptions};
use super::common::selection::Selection;
use super::common::session::Session;
use super::common::ui::Ui;
use super::status::health::{self, Certificate};
use crate::plan;

/// Lists every certificate on the nodes, ordered by expiry. Finding none is an error.
pub async fn check_certs(project: &Project, ui: &dyn Ui) -> Result<(Vec<Certificate>, Outcome)> {
    let survey = Session::open(project, ui).await?.survey().await?;
    let certificates = health::certificates(&survey);
    ensure!(!certificates.is_empty(), "no certificates found on the available nodes");
    Ok((certificates, Outcome::of(&survey)))
}

/// Applies the inventory, and reissues every certificate but the CAs' and the kubelets'.
pub async fn renew_certs(
    project: &Project,
    selection: &Selection,
    options: &RunOptions,
    ui: &dyn Ui,
) -> Result<Outcome> {
    Run::locked("certs renew", project, options, ui, async |run| {
        let mut survey = run.survey().await?;
        ensure!(survey.observed.has_served(), "there is no cluster; run `bootstrap apply`");
        survey.desired.cluster.certificates.renew_now = true;
        let scope = selection.scope(&survey.desired.cluster)?;
        let plan = plan::plan(&survey.desired, &survey.observed, &scope)?;
        Ok(run.execute(&survey, &plan).await?.outcome)
    })
    .await
}
