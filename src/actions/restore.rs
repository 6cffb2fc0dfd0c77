//! `bootstrap restore`

use anyhow::{Context, Result};

use super::common::event::Notice;
use super::common::outcome::Outcome;
use super::common::project::Project;
use super::common::run::{Run, RunOptions};
use super::common::ui::Ui;
use crate::artifacts::backup::{Backup, Snapshot};
use crate::plan::{self, Origin, Plan};
use crate::remote::waiting;
use crate::state::Survey;

/// Where [`restore`] takes etcd's data from.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum RestoreSource<'a> {
    /// A backup file, opened with [`Backup::open`]. It has the keys too, so the nodes may be new.
    Backup(&'a Backup),
    /// An etcd snapshot that is on a node.
    Snapshot {
        /// The node's name.
        node: &'a str,
        /// The snapshot's path on that node.
        path: &'a str,
    },
    /// The data of the etcd member on this node, after a loss of quorum.
    Member(&'a str),
}

/// Replaces etcd's data, and starts the cluster on it.
///
/// It runs two plans: the first stops the cluster and replaces the data, and the second is an
/// apply. The first destroys the current data, so it needs consent.
pub async fn restore(
    project: &Project,
    source: RestoreSource<'_>,
    options: &RunOptions,
    ui: &dyn Ui,
) -> Result<Outcome> {
    let name;
    let (origin, backup) = match source {
        RestoreSource::Backup(backup) => (Origin::Backup(&backup.index), Some(backup)),
        RestoreSource::Snapshot { node, path } => {
            name = node.to_lowercase();
            (Origin::Snapshot { node: &name, path }, None)
        }
        RestoreSource::Member(node) => {
            name = node.to_lowercase();
            (Origin::Survivor(&name), None)
        }
    };
    Run::locked("restore", project, options, ui, async |run| {
        run.backup = backup;
        let survey = match backup {
            Some(backup) => run.survey_assuming(|facts| backup.index.recall(facts)).await?,
            None => run.survey().await?,
        };
        let plan = plan::restore(&survey.desired, &survey.observed, origin)?;
        if let Origin::Snapshot { node, path } = origin {
            fetch_snapshot(run, &survey, node, path).await?;
        }
        replace_and_start(run, &survey, &plan).await
    })
    .await
}

/// Fetches a node's snapshot for the restore, and refuses one that the cluster could not run on.
pub(super) async fn fetch_snapshot(
    run: &mut Run<'_>,
    survey: &Survey,
    node: &str,
    path: &str,
) -> Result<()> {
    let (fleet, what) = (run.session.fleet(), || format!("{path} from {node}"));
    let fetch = waiting::announced(what, Snapshot::fetch(&fleet.connections[node], path));
    let snapshot =
        run.interruptible(fetch).await.with_context(|| format!("cannot read {path} on {node}"))?;
    plan::check_snapshot(&survey.desired, &survey.observed, &snapshot.summary(survey)?)?;
    run.snapshot.get_or_insert(snapshot);
    Ok(())
}

/// Executes `plan`, which replaces the data, and then starts the cluster.
pub(super) async fn replace_and_start(
    run: &mut Run<'_>,
    survey: &Survey,
    plan: &Plan,
) -> Result<Outcome> {
    let result = run.execute(survey, plan).await?;
    if !result.is_complete {
        if !run.is_check() {
            let cleanup =
                plan::after_failed_restore(&survey.desired, &survey.observed, result.began_hazard);
            if let Err(error) = run.clean_up(survey, &cleanup).await {
                tracing::warn!("a copy of the etcd database may remain on the nodes: {error:#}");
            }
            run.session.notify(Notice::RestoreIncomplete);
        }
        return Ok(result.outcome);
    }
    run.session.notify(Notice::DataRestored);
    let start = |it: &Survey| Ok(plan::plan_after_restore(&it.desired, &it.observed)?);
    Ok(run.plan_and_execute(start).await?.outcome)
}
