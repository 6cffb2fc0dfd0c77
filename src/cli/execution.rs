//! Runs a plan in view of the operator, and says where things stand afterwards.

use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use anyhow::Result;
use indexmap::IndexMap;

use super::exit::Exit;
use super::interrupt::Interrupt;
use super::output::words::{self, count, duration};
use super::output::{self, Page, Tone};
use super::progress::Progress;
use super::session::Session;
use super::timeline::Timeline;
use crate::artifacts::Cache;
use crate::artifacts::bundle::OfflineBundle;
use crate::execute::{self, Context, Event, Outcome, Report};
use crate::model::Cluster;
use crate::plan::{Kind, Plan, Step};
use crate::remote::lock::Lock;

/// How many lines a list of steps gets; the log has them all.
const LONGEST_LIST: usize = 12;

#[derive(clap::Args)]
pub struct ExecutionArgs {
    /// How many steps may run at once
    #[arg(short, long, value_name = "N", default_value_t = 64)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    forks: u16,

    /// Write when each step ran, for ui.perfetto.dev
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
}

impl ExecutionArgs {
    pub async fn run(
        &self,
        plan: &Plan,
        cluster: &Cluster,
        session: &Session,
        lock: &Lock,
        interrupt: &Interrupt,
    ) -> Result<Report> {
        let (project, fleet) = (&session.project, &session.fleet());
        let packed = project.bundle.as_ref().map(OfflineBundle::packed);
        let cache = &Cache::locate()?.showing(&output::BARS).supplied_by(packed);
        let (concurrency, interrupted) = (self.forks.into(), interrupt.flag());
        let backup = project.backup.as_ref();
        let context = Context { cluster, fleet, lock, cache, backup, concurrency, interrupted };
        let mut progress = Progress::new(plan);
        let mut timeline = Timeline::new(plan);
        let run = execute::run_holding(
            plan,
            context,
            project.snapshot.get().cloned(),
            |event: &Event| {
                timeline.observe(event, session.start.elapsed());
                progress.observe(event);
            },
        );
        let report = to_its_end(run, interrupt).await;
        drop(progress);
        if plan.has_changes() && report.succeeded() {
            output::say(&timeline.page());
        }
        // The run's own outcome matters more than its trace.
        if let Some(path) = &self.trace
            && let Err(error) = output::write_private(path, &output::json(&timeline.trace()))
        {
            tracing::warn!("{error:#}");
        }
        Ok(report)
    }
}

async fn to_its_end(run: impl Future<Output = Report>, interrupt: &Interrupt) -> Report {
    let mut run = pin!(run);
    if let Ok(report) = interrupt.or_abandon(&mut run).await {
        return report;
    }
    let text = "Letting the running steps end. Interrupt again to stop at once.";
    output::say(&Page::of(Tone::Caution, text));
    run.await
}

/// The steps of a run, by how they ended.
#[derive(Default)]
pub struct Tally<'a> {
    done: Vec<&'a Step>,
    failed: Vec<&'a Step>,
    not_started: Vec<&'a Step>,
    interrupted: bool,
    pub exit: Exit,
}

impl<'a> Tally<'a> {
    pub fn new(plan: &'a Plan, report: &Report) -> Self {
        let mut tally = Self::default();
        for (id, step) in plan.steps() {
            match report.outcomes.get(&id) {
                Some(Outcome::Done { .. }) => tally.done.push(step),
                Some(Outcome::Failed { unreachable, .. }) => {
                    let exit = if *unreachable { Exit::Unreachable } else { Exit::Error };
                    tally.exit = tally.exit.max(exit);
                    tally.failed.push(step);
                }
                None => tally.not_started.push(step),
            }
        }
        // A signal during the last step comes too late to matter.
        tally.interrupted = report.interrupted && !tally.not_started.is_empty();
        let is_unexplained = tally.failed.is_empty() && !tally.not_started.is_empty();
        tally.exit = tally.exit.max(Exit::Error.when(tally.interrupted || is_unexplained));
        tally
    }

    pub fn is_complete(&self) -> bool {
        self.exit == Exit::Success
    }

    pub fn page(&self, took: Duration) -> Page {
        let took = duration(took);
        if self.is_complete() {
            let line = match self.done.iter().filter(|step| step.kind == Kind::Change).count() {
                0 => format!("Finished in {took}, with nothing changed."),
                changes => format!("Applied {} in {took}.", count(changes, "change")),
            };
            return Page::of(Tone::Good, line);
        }
        let mut page = Page::default();
        list(&mut page, "Done", &self.done);
        list(&mut page, "Failed", &self.failed);
        list(&mut page, "Not started", &self.not_started);
        if let Some(path) = output::log::path() {
            page.add(0, Tone::Plain, format!("The full log is {}", path.display()));
        }
        let line = format!(
            "{} after {took}: {} done, {} failed, {} not started. Run it again to go on from here.",
            if self.interrupted { "Interrupted" } else { "Failed" },
            count(self.done.len(), "step"),
            self.failed.len(),
            self.not_started.len(),
        );
        page.add(0, Tone::Bad, line);
        page
    }
}

fn list(page: &mut Page, heading: &str, steps: &[&Step]) {
    let mut titles = IndexMap::<_, Vec<_>>::new();
    for step in steps {
        titles.entry(&step.title).or_default().push(step.subject.as_deref().unwrap_or("cluster"));
    }
    if !titles.is_empty() {
        page.add(0, Tone::Strong, heading);
    }
    for (title, nodes) in titles.iter().take(LONGEST_LIST) {
        page.add(2, Tone::Plain, format!("{}: {title}", words::some_nodes(nodes.iter().copied())));
    }
    let rest: usize = titles.values().skip(LONGEST_LIST).map(Vec::len).sum();
    if rest > 0 {
        page.add(2, Tone::Faint, format!("and {rest} more"));
    }
}
