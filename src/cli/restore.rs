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
use crate::backup::Backup;
use crate::plan::{self, Origin, Plan, Scope};
use crate::survey::Survey;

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
        replace_and_start(run, &survey, plan).await
    };
    args.run.locked("restore", &session, body).await
}

/// Replaces the data, and then starts the cluster at the versions of `survey`.
pub async fn replace_and_start(run: &Run<'_>, survey: &Survey, plan: Plan) -> Result<Exit> {
    let ending = run.carry_out(survey, Proposal::of(plan, survey).logged()).await?;
    if !ending.is_complete {
        if !run.is_preview() {
            output::say(&Page::of(Tone::Bad, "The restore is not complete; run it again."));
        }
        return Ok(ending.exit);
    }
    output::say(&Page::of(Tone::Plain, "The data is in place. From here, `apply` can finish."));
    let survey = run.survey().await?;
    let proposal = Proposal::new(&survey, &Scope::default())?.logged();
    Ok(run.carry_out(&survey, proposal).await?.exit)
}
