//! `bootstrap support`

use std::path::PathBuf;

use anyhow::Result;

use super::exit::Exit;
use super::options::ClusterArgs;
use super::output::{self, Page, Tone};
use super::review::Depth;
use super::{status, terminal};
use crate::actions::support::{Renderer, support};

#[derive(clap::Args)]
pub struct Args {
    /// The .tar.gz file to write
    #[arg(short, long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let (project, terminal) = args.cluster.open("support", None)?;
    let renderer = Renderer {
        plan: |proposal| terminal::review(proposal).page(Depth::Everything).render(false),
        status: |health| status::page(health).render(false),
    };
    let outcome = support(&project, &args.out, &renderer, &terminal).await?;
    let text = format!(
        "Wrote {}. It contains host names and IP addresses; review it before you share it.",
        args.out.display()
    );
    output::say(&Page::of(Tone::Good, text));
    Ok(outcome.into())
}
