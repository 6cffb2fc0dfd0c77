//! The options that several commands share, and the first steps of those that connect.
//!
//! The structs have no doc comments, because clap would take those for a command's description.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::access::AccessArgs;
use super::source::SourceArgs;
use super::terminal::Terminal;
use crate::actions::{Project, RunOptions, Selection};

#[derive(clap::Args)]
pub struct ClusterArgs {
    #[command(flatten)]
    pub source: SourceArgs,
    #[command(flatten)]
    pub access: AccessArgs,
}

#[derive(clap::Args)]
pub struct BundleArgs {
    /// Take every binary and image from this offline bundle (see `bootstrap bundle`)
    #[arg(long = "bundle", id = "bundle", value_name = "FILE")]
    path: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Scope")]
pub struct ScopeArgs {
    /// Change only the hosts that match this Ansible pattern
    #[arg(short, long, value_name = "PATTERN")]
    pub limit: Option<String>,

    /// Run only the steps with these tags, which a plan shows in brackets; repeatable
    #[arg(short, long, value_name = "LIST", value_delimiter = ',')]
    pub tags: Vec<String>,
}

#[derive(clap::Args)]
pub struct RunArgs {
    /// Do not ask for confirmation
    #[arg(short, long)]
    yes: bool,

    /// Show the plan and change nothing
    #[arg(short = 'C', long)]
    pub check: bool,

    /// Show full diffs, including the contents of new files
    #[arg(short = 'D', long)]
    diff: bool,

    #[command(flatten)]
    execution: ExecutionArgs,
}

#[derive(clap::Args)]
pub struct ExecutionArgs {
    /// Maximum number of steps to run in parallel
    #[arg(short, long, value_name = "N", default_value_t = RunOptions::DEFAULT_CONCURRENCY)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    pub forks: u16,

    /// Write a trace of step timings to this file, for ui.perfetto.dev
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
}

impl ClusterArgs {
    /// Loads the project, and prepares the terminal for an action. `command` names the log file.
    pub fn open(
        &self,
        command: &'static str,
        bundle: Option<&Path>,
    ) -> Result<(Project, Terminal<'_>)> {
        let (mut project, warnings) = self.source.load()?;
        if let Some(path) = bundle {
            project = project.with_bundle(path)?;
        }
        Ok((project, Terminal::new(command, &self.access, warnings)))
    }
}

impl BundleArgs {
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }
}

impl ScopeArgs {
    pub fn select(&self, project: &Project) -> Result<Selection> {
        Selection::new(project, self.limit.as_deref(), &self.tags)
    }
}

impl RunArgs {
    /// [`ClusterArgs::open`] for a command that changes the cluster.
    pub fn open<'a>(
        &'a self,
        command: &'static str,
        cluster: &'a ClusterArgs,
        bundle: Option<&Path>,
    ) -> Result<(Project, RunOptions, Terminal<'a>)> {
        let (project, mut terminal) = cluster.open(command, bundle)?;
        terminal.diff = self.diff;
        terminal.trace = self.execution.trace.as_deref();
        let concurrency = self.execution.forks.into();
        Ok((project, RunOptions { yes: self.yes, check: self.check, concurrency }, terminal))
    }
}
