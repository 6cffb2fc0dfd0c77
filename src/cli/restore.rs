//! `bootstrap restore`: brings the cluster back from a backup, a snapshot or a surviving member.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::access::AccessArgs;
use super::backup::PasswordArgs;
use super::exit::Exit;
use super::output::{self, Page, Tone};
use super::project::Project;
use super::run::{Run, RunArgs};
use super::session::{Proposal, Session};
use super::source::SourceArgs;
use crate::artifacts::backup::{Backup, Snapshot};
use crate::plan::{self, Origin, Plan};
use crate::remote::waiting;
use crate::state::Survey;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("origin").args(["file", "from"]).required(true))]
pub struct Args {
    /// What `backup` wrote
    file: Option<PathBuf>,

    /// Take the data of this node's etcd member, which has lost quorum
    #[arg(long, value_name = "NODE", conflicts_with = "password_file")]
    from: Option<String>,

    /// With --from: take this snapshot on that node instead
    #[arg(long, value_name = "PATH", conflicts_with = "file")]
    snapshot: Option<String>,

    /// Take every program and image from what `bundle` wrote
    #[arg(long, value_name = "FILE")]
    bundle: Option<PathBuf>,

    #[command(flatten)]
    password: PasswordArgs,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    access: AccessArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let password = args.password.read()?;
    let mut project = Project::open(&args.source)?.with_bundle(args.bundle.as_deref())?;
    project.backup = args.file.map(|path| Backup::open(&path, password.as_ref())).transpose()?;
    let session = Session::open("restore", project, &args.access).await?;
    let node = args.from.map(|host| host.to_lowercase());
    let origin = match (&session.project.backup, &node, &args.snapshot) {
        (Some(backup), ..) => Origin::Backup(&backup.index),
        (None, Some(node), Some(path)) => Origin::Snapshot { node, path },
        (None, node, _) => Origin::Survivor(node.as_ref().context("name a file, or --from")?),
    };
    let body = async |run: &Run<'_>| {
        let survey = match origin {
            Origin::Backup(index) => run.survey_assuming(|facts| index.recall(facts)).await?,
            _ => run.survey().await?,
        };
        let plan = plan::restore(&survey.desired, &survey.observed, origin)?;
        if let Origin::Snapshot { node, path } = origin {
            check_snapshot(run, &survey, node, path).await?;
        }
        replace_and_start(run, &survey, plan).await
    };
    args.run.locked("restore", &session, body).await
}

/// Fetches a node's snapshot for the restore, and refuses one that the cluster could not run on.
pub async fn check_snapshot(run: &Run<'_>, survey: &Survey, node: &str, path: &str) -> Result<()> {
    let (fleet, what) = (run.session.fleet(), || format!("{path} from {node}"));
    let fetch = waiting::announced(what, Snapshot::fetch(&fleet.connections[node], path));
    let snapshot =
        run.interruptible(fetch).await.with_context(|| format!("cannot read {path} on {node}"))?;
    plan::check_snapshot(&survey.desired, &survey.observed, &snapshot.summary(survey)?)?;
    run.session.project.snapshot.get_or_init(|| snapshot);
    Ok(())
}

/// Replaces the data, and then starts the cluster at the versions of `survey`.
pub async fn replace_and_start(run: &Run<'_>, survey: &Survey, plan: Plan) -> Result<Exit> {
    let ending = run.carry_out(survey, Proposal::of(plan, survey).logged()).await?;
    if !ending.is_complete {
        if !run.is_preview() {
            let tidying =
                plan::after_failed_restore(&survey.desired, &survey.observed, ending.began_hazard);
            if let Err(error) = run.tidy_up(survey, &tidying).await {
                tracing::warn!("a copy of the database may be left: {error:#}");
            }
            output::say(&Page::of(Tone::Bad, "The restore is not complete; run it again."));
        }
        return Ok(ending.exit);
    }
    let text = "The data is in place, and the cluster is stopped. From here, `apply` can finish.";
    output::say(&Page::of(Tone::Plain, text));
    let survey = run.survey().await?;
    let plan = plan::plan_after_restore(&survey.desired, &survey.observed)?;
    Ok(run.carry_out(&survey, Proposal::of(plan, &survey).logged()).await?.exit)
}
