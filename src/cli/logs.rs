//! `bootstrap logs`: a unit's journal or a static pod's log, over SSH alone.

use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::access::AccessArgs;
use super::exit::Exit;
use super::interrupt::Interrupt;
use super::output::{self, clean};
use super::project::Project;
use super::session::{NobodyAnswers, Session};
use super::source::SourceArgs;
use crate::remote::scripts;
use crate::remote::ssh::Connection;
use crate::remote::{self, Script, waiting};

const DEADLINE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Args {
    node: String,
    /// A unit, such as kubelet, or a static pod, such as kube-apiserver
    #[arg(value_parser = component)]
    component: String,
    /// Go on printing what is added
    #[arg(short, long)]
    follow: bool,
    /// How many of the last lines
    #[arg(short = 'n', long, value_name = "N", default_value_t = 200)]
    #[arg(value_parser = clap::value_parser!(u32).range(..=1_000_000))]
    lines: u32,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    access: AccessArgs,
}

fn component(text: &str) -> Result<String> {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "._-+@:".contains(it);
    ensure!(!text.is_empty() && text.chars().all(is_plain), "write letters, digits and `._-+@:`");
    Ok(text.into())
}

pub async fn run(args: Args) -> Result<Exit> {
    let (project, name) = (Project::open(&args.source)?, args.node.to_lowercase());
    let session = Session::open_to("logs", project, &args.access, |it| it == name).await?;
    let fleet = session.fleet();
    ensure!(fleet.unreachable.is_empty(), NobodyAnswers);
    let node = fleet
        .connections
        .get(&name)
        .with_context(|| format!("the inventory has no node {name:?}"))?;
    let what = || format!("the log of {} on {name}", args.component);
    let log = waiting::announced(what, read(node, &name, &args.component, args.lines)).await?;
    output::print(&clean(&log))?;
    if !args.follow {
        return Ok(Exit::Success);
    }
    let mut script = library();
    script.call("follow_log", [&args.component, &name]);
    let (mut lines, interrupt) = (node.converse(script.as_str()).await?, Interrupt::listen()?);
    while let Ok(line) = interrupt.or_abandon(lines.hear()).await {
        if !output::print_to_reader(&(clean(&line?) + "\n"))? {
            break;
        }
    }
    Ok(Exit::Success)
}

pub async fn read(node: &Connection, name: &str, component: &str, lines: u32) -> Result<String> {
    let mut script = library();
    script.call("show_log", [component, name, &lines.to_string()]);
    let output = remote::succeeded(node.run(script.as_str(), DEADLINE).await?)?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// It needs no scratch directory, and so works while /run is full.
pub fn library() -> Script {
    let mut script = Script::default();
    script.code(scripts::HELPERS).code(scripts::LOGS);
    script
}
