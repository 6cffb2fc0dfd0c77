//! `bootstrap adopt`: takes over a cluster that kubeadm or kubespray built.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::access::AccessArgs;
use super::exit::Exit;
use super::output::{self, Page, Tone};
use super::project::Project;
use super::run::{Run, RunArgs};
use super::session::{Proposal, Session};
use super::source::SourceArgs;
use crate::observe::discovery::Foreign;
use crate::plan::{self, Scope};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,

    /// Take every program and image from what `bundle` wrote
    #[arg(long, value_name = "FILE")]
    bundle: Option<PathBuf>,

    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    access: AccessArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let project = Project::open(&args.source)?.with_bundle(args.bundle.as_deref())?;
    let session = Session::open("adopt", project, &args.access).await?;
    args.run.locked("adopt", &session, adopt).await
}

async fn adopt(run: &Run<'_>) -> Result<Exit> {
    let (fleet, first) = (&run.session.fleet(), run.survey().await?);
    let foreign = Foreign::look(fleet, &first).await?;
    if foreign.is_empty() {
        ensure!(
            first.observed.has_served(),
            "these nodes run no cluster; `bootstrap apply` builds one"
        );
        output::say(&Page::of(Tone::Good, "The cluster is bootstrap's already."));
        return Ok(Exit::Success);
    }
    let survey = run.survey_assuming(|facts| foreign.recall(&first.desired.cluster, facts)).await?;
    foreign.check(&survey.desired.cluster)?;
    let handover = foreign.handover(fleet, &survey).await?;

    let differences =
        plan::plan(&survey.desired, &handover.foresee(&survey.observed), &Scope::default())?;
    output::show(&Page::of(
        Tone::Strong,
        "The cluster differs from the inventory by what the next apply would do:",
    ))?;
    Proposal::of(differences, &survey).logged().show(true)?;
    output::show(&Page::of(Tone::Strong, "\nAdopting it does only this:"))?;
    let plan = plan::adopt(&survey.desired, &survey.observed, &handover)?;
    let ending = run.carry_out(&survey, Proposal::of(plan, &survey).logged()).await?;
    if ending.is_complete {
        output::say(&Page::of(Tone::Good, "Adopted. Review `bootstrap plan`, and then apply."));
    }
    Ok(ending.exit)
}
