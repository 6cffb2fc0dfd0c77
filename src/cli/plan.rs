//! `bootstrap plan`: what an apply would change.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::exit::Exit;
use super::options::{BundleArgs, ClusterArgs, ScopeArgs};
use super::output::{self, Page, Tone};
use super::terminal;
use crate::actions;

#[derive(clap::Args)]
pub struct Args {
    /// Also save the plan, for `apply --plan`
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,

    /// Print the plan as JSON
    #[arg(long)]
    json: bool,

    /// Print only an overview that fits on one screen
    #[arg(long, conflicts_with_all = ["json", "diff"])]
    summary: bool,

    /// Print the plan as Markdown, for a change request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,

    /// Exit with 2 if there are changes
    #[arg(long)]
    detailed_exitcode: bool,

    /// Show full diffs, including the contents of new files
    #[arg(short = 'D', long)]
    diff: bool,

    #[command(flatten)]
    bundle: BundleArgs,
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let (project, terminal) = args.cluster.open("plan", args.bundle.path())?;
    let planned = actions::plan(&project, &args.scope.select(&project)?, &terminal).await?;
    let review = terminal::logged_review(planned.proposal());

    if args.json {
        output::print(&output::json(&review))?;
    } else if args.markdown {
        output::print(&review.markdown((!args.summary).then(|| review.depth(args.diff))))?;
    } else if args.summary {
        output::show(&review.screen())?;
    } else {
        terminal::show(&review, args.diff)?;
    }
    if let Some(path) = &args.out {
        planned.to_saved()?.write_with(&review, path)?;
        let quote = |path: &Path| shell_words::quote(&path.to_string_lossy()).into_owned();
        let bundle = args.bundle.path().map(|path| format!(" --bundle {}", quote(path)));
        let file = quote(path) + &bundle.unwrap_or_default();
        output::say(&Page::of(Tone::Plain, format!("Saved. Run `bootstrap apply --plan {file}`.")));
    }
    let pending = Exit::Pending.when(args.detailed_exitcode && review.is_pending());
    Ok(pending.max(planned.outcome().into()))
}
