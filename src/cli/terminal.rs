//! The command line's [`Ui`]: prompts, progress and the log file.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;
use futures::future::LocalBoxFuture;

use super::access::AccessArgs;
use super::output::words::{count, duration};
use super::output::{self, Page, Tone, log};
use super::progress::Progress;
use super::review::{Depth, Review};
use super::timeline::Timeline;
use super::{signals, summary};
use crate::actions::{Access, Event, Interrupt, Notice, Proposal, Ui};
use crate::artifacts::Cache;
use crate::execute::Report;
use crate::plan::Plan;

pub struct Terminal<'a> {
    /// Show plans in full.
    pub diff: bool,
    /// Where to write a trace of each plan's execution.
    pub trace: Option<&'a Path>,
    /// Names the log file.
    command: &'static str,
    access: &'a AccessArgs,
    /// The inventory's warnings, which were printed before the log file existed.
    warnings: Page,
    /// Set while a plan is being executed.
    running: RefCell<Option<(Progress, Timeline)>>,
}

impl<'a> Terminal<'a> {
    pub fn new(command: &'static str, access: &'a AccessArgs, warnings: Page) -> Self {
        Self { diff: false, trace: None, command, access, warnings, running: RefCell::default() }
    }

    fn end_plan(&self, plan: &Plan, report: &Report) {
        let Some((progress, timeline)) = self.running.take() else { return };
        drop(progress);
        if plan.has_changes() && report.succeeded() {
            output::say(&timeline.page(plan));
        }
        // The run's own outcome matters more than its trace.
        if let Some(path) = self.trace
            && let Err(error) = output::write_private(path, &output::json(&timeline.trace(plan)))
        {
            tracing::warn!("{error:#}");
        }
    }
}

impl Ui for Terminal<'_> {
    fn access(&self) -> Result<Access> {
        self.access.resolve()
    }

    fn interrupt(&self) -> Result<Interrupt> {
        signals::listen()
    }

    fn show_plan(&self, proposal: Proposal<'_>) -> Result<()> {
        show(&logged_review(proposal), self.diff)
    }

    fn show_adoption_drift(&self, proposal: Proposal<'_>) -> Result<()> {
        let heading = |text| output::show(&Page::of(Tone::Strong, text));
        heading("After adoption, the next apply would make these changes:")?;
        show(&logged_review(proposal), true)?;
        heading("\nThe adoption itself does only this:")
    }

    fn show_adoption_advice(&self, variables: &str) -> Result<()> {
        let heading =
            "\nTo keep what the cluster has, add these lines to the inventory's variables:";
        let mut page = Page::of(Tone::Strong, heading);
        page.add(0, Tone::Plain, variables.trim_end());
        output::show(&page)
    }

    fn is_interactive(&self) -> bool {
        output::is_attended()
    }

    fn confirm(&self) -> LocalBoxFuture<'_, Result<bool>> {
        Box::pin(ask("Apply this plan?"))
    }

    fn confirm_step<'a>(&'a self, question: &'a str) -> LocalBoxFuture<'a, Result<bool>> {
        Box::pin(ask(question))
    }

    fn report(&self, event: Event<'_>) {
        match event {
            Event::Connecting => {
                log::start(self.command);
                log::write(&self.warnings);
            }
            Event::Connected { hosts, took } => {
                tracing::info!("connected to {} in {}", count(hosts, "host"), duration(took));
            }
            Event::Unreachable(nodes) => output::say(&unreachable(nodes)),
            Event::Surveyed { took } => tracing::info!("observed the nodes in {}", duration(took)),
            Event::Compared(proposal) => drop(logged_review(proposal)),
            Event::PlanStarted(plan) => {
                self.running.replace(Some((Progress::new(plan), Timeline::default())));
            }
            Event::Step { plan, event, elapsed } => {
                if let Some((progress, timeline)) = &mut *self.running.borrow_mut() {
                    timeline.observe(event, elapsed);
                    progress.observe(plan, event);
                }
            }
            Event::PlanEnded { plan, report } => self.end_plan(plan, report),
            Event::Summary { tally, took } => output::say(&summary::page(tally, took)),
            Event::Notice(notice) => output::say(&Page::of(tone(notice), notice.to_string())),
        }
    }

    fn cache(&self) -> Result<Cache> {
        Ok(Cache::locate()?.showing(&output::BARS))
    }
}

pub fn review(Proposal { plan, survey, evictions }: Proposal<'_>) -> Review {
    Review::of(plan, survey).with_evictions(evictions)
}

/// The log gets every plan in full, whatever is shown.
pub fn logged_review(proposal: Proposal<'_>) -> Review {
    let review = review(proposal);
    log::write(&review.page(Depth::Everything));
    review
}

pub fn show(review: &Review, diff: bool) -> Result<()> {
    output::show(&review.document(review.depth(diff)))
}

pub fn unreachable(nodes: &BTreeMap<String, String>) -> Page {
    let mut page = Page::default();
    for (node, cause) in nodes {
        page.add(0, Tone::Caution, format!("warning: {node} is set aside: {cause}"));
    }
    page
}

fn tone(notice: Notice<'_>) -> Tone {
    match notice {
        Notice::KubeconfigWritten(_) | Notice::DataRestored => Tone::Plain,
        Notice::AlreadyAdopted | Notice::Adopted | Notice::CniUnchanged(_) => Tone::Good,
        Notice::Stopping | Notice::CniSwitchStopped(_) | Notice::CertificateIssued { .. } => {
            Tone::Caution
        }
        Notice::HeldBack | Notice::RestoreIncomplete => Tone::Bad,
    }
}

async fn ask(question: &str) -> Result<bool> {
    write!(io::stderr(), "\n{question} [y/N] ")?;
    let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await?.transpose()?;
    Ok(answer.is_some_and(|answer| ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())))
}
