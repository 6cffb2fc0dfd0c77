//! `bootstrap rollback`: back to the versions and the data from before the last upgrade.

use std::path::PathBuf;

use anyhow::Result;

use super::access::AccessArgs;
use super::exit::Exit;
use super::project::Project;
use super::restore::{check_snapshot, replace_and_start};
use super::run::{Run, RunArgs};
use super::session::Session;
use super::source::SourceArgs;
use crate::plan::{self, Operation, Recovery};

#[derive(clap::Args)]
pub struct Args {
    /// Take every program and image from what `bundle` wrote
    #[arg(long, value_name = "FILE")]
    bundle: Option<PathBuf>,

    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    access: AccessArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let project = Project::open(&args.source)?.with_bundle(args.bundle.as_deref())?;
    let session = Session::open("rollback", project, &args.access).await?;
    let body = async |run: &Run<'_>| {
        let survey = run.survey().await?;
        let plan = plan::rollback(&survey.desired, &survey.observed)?;
        for (_, step) in plan.steps() {
            if let ([Operation::Recovery(Recovery::FetchSnapshot { path })], Some(node)) =
                (&step.operations[..], &step.host)
            {
                check_snapshot(run, &survey, node, path).await?;
            }
        }
        replace_and_start(run, &survey, plan).await
    };
    args.run.locked("rollback", &session, body).await
}
