//! `bootstrap plan`: what an apply would change.

use std::path::PathBuf;

use anyhow::Result;

use super::access::AccessArgs;
use super::exit::Exit;
use super::output::{self, Page, Tone};
use super::project::Project;
use super::review::Saved;
use super::scope::ScopeArgs;
use super::session::{self, Proposal, Session};
use super::source::SourceArgs;

#[derive(clap::Args)]
pub struct Args {
    /// Also save the plan, for `apply --plan`
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,

    /// Print the plan as JSON
    #[arg(long)]
    json: bool,

    /// Exit with 2 if there are changes
    #[arg(long)]
    detailed_exitcode: bool,

    /// Show everything, the contents of new files too
    #[arg(short = 'D', long)]
    diff: bool,

    /// Take every program and image from what `bundle` wrote
    #[arg(long, value_name = "FILE")]
    bundle: Option<PathBuf>,

    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    access: AccessArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let project = Project::open(&args.source)?.with_bundle(args.bundle.as_deref())?;
    let selection = args.scope.select(&project.inventory)?;
    let session = Session::open("plan", project, &args.access).await?;
    let survey = session.survey().await?;
    let cluster = &survey.desired.cluster;
    let scope = selection.scope(cluster)?;
    let proposal = Proposal::new(&survey, &scope)?.logged();

    if args.json {
        output::print(&output::json(&proposal.review))?;
    } else {
        proposal.show(args.diff)?;
    }
    if let Some(path) = &args.out {
        let saved = Saved::new(&proposal.plan, cluster.digest, &session.project.paths, &scope)?;
        saved.write(&proposal.review, path)?;
        let quote = |path: &PathBuf| shell_words::quote(&path.to_string_lossy()).into_owned();
        let bundle = args.bundle.as_ref().map(|path| format!(" --bundle {}", quote(path)));
        let file = quote(path) + &bundle.unwrap_or_default();
        output::say(&Page::of(Tone::Plain, format!("Saved. Run `bootstrap apply --plan {file}`.")));
    }
    let pending = Exit::Pending.when(args.detailed_exitcode && proposal.review.is_pending());
    Ok(session::reach(&survey).max(pending))
}
