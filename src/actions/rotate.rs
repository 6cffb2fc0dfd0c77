//! `bootstrap rotate`

use anyhow::{Result, anyhow, ensure};

use super::apply;
use super::common::interrupt::Interrupted;
use super::common::outcome::Outcome;
use super::common::project::Project;
use super::common::run::{Run, RunOptions};
use super::common::ui::Ui;
use crate::model::SigningKey;
use crate::observe;
use crate::plan::{self, RotationStage};
use crate::state::Survey;

/// How many applies a pass may take. A repair can need a second one.
const MAX_APPLIES: usize = 3;

/// Replaces CAs or the service account key, in three passes: everything trusts both keys, the new
/// key signs, and the old one is dropped. If that is interrupted, calling this again finishes it.
pub async fn rotate_signing_keys(
    project: &Project,
    roots: &[SigningKey],
    options: &RunOptions,
    ui: &dyn Ui,
) -> Result<Outcome> {
    Run::locked("rotate", project, options, ui, async |run| {
        let mut survey = run.survey().await?;
        if let Some(mut plan) = plan::begin_rotation(&survey.desired, &survey.observed, roots)? {
            if roots.contains(&SigningKey::ServiceAccount) {
                plan.notices.extend(legacy_tokens(run, &survey).await?);
            }
            let result = run.execute(&survey, &plan).await?;
            if !result.is_complete {
                return Ok(result.outcome);
            }
            survey = run.survey().await.map_err(explain_interrupt)?;
        }
        run_passes(run, survey, roots).await.map_err(explain_interrupt)
    })
    .await
}

async fn run_passes(
    run: &mut Run<'_>,
    mut survey: Survey,
    roots: &[SigningKey],
) -> Result<Outcome> {
    let mut applies = 0;
    loop {
        let (plan, stage) = plan::continue_rotation(&survey.desired, &survey.observed, roots)?;
        applies = if stage == RotationStage::Converge { applies + 1 } else { 0 };
        ensure!(
            applies <= MAX_APPLIES,
            "the rotation is paused, because each apply leaves something to do; \
             see `bootstrap plan`, and then run this command again"
        );
        let result = run.execute(&survey, &plan).await?;
        if !result.is_complete || stage == RotationStage::HeldBack {
            return Ok(result.outcome);
        } else if stage == RotationStage::Finish {
            return apply::finish(run, &survey, true, &result).await;
        }
        survey = run.survey().await?;
    }
}

/// Elsewhere an apply finishes what was interrupted between two plans. Here it does not.
fn explain_interrupt(error: anyhow::Error) -> anyhow::Error {
    match error.is::<Interrupted>() {
        true => anyhow!("the rotation is paused; run this command again to finish it"),
        false => error,
    }
}

/// Nothing renews these tokens.
async fn legacy_tokens(run: &Run<'_>, survey: &Survey) -> Result<Option<String>> {
    let fleet = run.session.fleet();
    let names = run.interruptible(observe::legacy_tokens(&fleet, &survey.desired.cluster)).await?;
    Ok((!names.is_empty()).then(|| {
        format!(
            "The tokens in these Secrets will stop working; create them again afterwards: {}.",
            names.join(", ")
        )
    }))
}

/// Applies the inventory, and replaces the key for encryption at rest. If that is interrupted,
/// calling this again or [`apply`](super::apply()) finishes it.
pub async fn rotate_encryption_key(
    project: &Project,
    options: &RunOptions,
    ui: &dyn Ui,
) -> Result<Outcome> {
    let planner = |it: &Survey| Ok(plan::encryption_key_rotation(&it.desired, &it.observed)?);
    Run::single_plan("rotate encryption-key", project, options, ui, planner).await
}
