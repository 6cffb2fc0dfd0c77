//! `bootstrap adopt`

use anyhow::{Result, ensure};

use super::common::event::{Notice, Proposal};
use super::common::outcome::Outcome;
use super::common::project::Project;
use super::common::run::{Run, RunOptions};
use super::common::ui::Ui;
use crate::observe::discovery::Foreign;
use crate::plan::{self, Scope};

/// Takes over a cluster that kubeadm or kubespray built.
///
/// It does not make the cluster match the inventory: the next [`apply`](super::apply()) does, and
/// [`Ui::show_adoption_drift`] gets that plan beforehand. No node may be unreachable or set aside.
pub async fn adopt(project: &Project, options: &RunOptions, ui: &dyn Ui) -> Result<Outcome> {
    Run::locked("adopt", project, options, ui, async |run| {
        let (fleet, first) = (&run.session.fleet(), run.survey().await?);
        let foreign = Foreign::look(fleet, &first).await?;
        if foreign.is_empty() {
            ensure!(
                first.observed.has_served(),
                "these nodes run no cluster to adopt; `bootstrap apply` creates one"
            );
            run.session.notify(Notice::AlreadyAdopted);
            return Ok(Outcome::Success);
        }
        let cluster = &first.desired.cluster;
        let survey = run.survey_assuming(|facts| foreign.recall(cluster, facts)).await?;
        foreign.check(&survey.desired.cluster)?;
        let handover = foreign.handover(fleet, &survey).await?;

        let adopted = handover.foresee(&survey.observed);
        let drift = plan::plan(&survey.desired, &adopted, &Scope::default())?;
        ui.show_adoption_drift(Proposal::new(&drift, &survey))?;
        let plan = plan::adopt(&survey.desired, &survey.observed, &handover)?;
        let result = run.execute(&survey, &plan).await?;
        if result.is_complete {
            run.session.notify(Notice::Adopted);
        }
        Ok(result.outcome)
    })
    .await
}
