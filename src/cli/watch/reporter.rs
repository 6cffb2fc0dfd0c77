//! Turns a round's findings into a report and into metrics.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use anyhow::Result;

use super::metrics::Metrics;
use crate::actions::Interrupted;
use crate::actions::watch::round::Finding;
use crate::cli::output::{self, Page, Tone, log};
use crate::cli::{status, terminal};

pub struct Reporter<'a> {
    metrics: &'a Mutex<Metrics>,
    /// What this round has found so far.
    report: Page,
    last: Option<Page>,
}

impl<'a> Reporter<'a> {
    pub fn new(metrics: &'a Mutex<Metrics>) -> Self {
        Self { metrics, report: Page::default(), last: None }
    }

    pub fn add(&mut self, finding: Finding<'_>) {
        match finding {
            Finding::Warnings(warnings) => {
                self.report.append(Page::of_diagnostics(warnings.iter()))
            }
            Finding::Unreachable(nodes) => self.report.append(terminal::unreachable(nodes)),
            Finding::Problems(problems) => {
                problems.iter().for_each(|problem| self.report.append(status::headline(problem)));
            }
            Finding::Checked { sample, took } => self.metrics().checked(sample, took),
            Finding::Plan(proposal) => {
                let review = terminal::review(proposal);
                self.report.append(review.page(review.depth(false)));
            }
            Finding::NotRepairing(reason) => {
                self.report.add(0, Tone::Caution, format!("Not repairing: {reason}"));
            }
            Finding::Repairing(proposal) => {
                self.report.add(0, Tone::Strong, "Repairing.");
                // Always print a repair, even if it is the same as the last one.
                self.last = None;
                self.flush();
                terminal::logged_review(proposal);
            }
            Finding::Repaired { succeeded } => self.metrics().repaired(succeeded),
        }
    }

    pub fn end_round(&mut self, result: Result<()>) {
        match result {
            Err(error) if error.is::<Interrupted>() => self.report = Page::default(),
            Err(error) => self.report.append(Page::of_error(&error)),
            Ok(()) => {}
        }
        if self.report != Page::default() {
            self.flush();
        }
    }

    /// Prints the report, unless it is the same as the one before.
    fn flush(&mut self) {
        let report = std::mem::take(&mut self.report);
        if self.last.as_ref() == Some(&report) {
            return tracing::info!("nothing new");
        }
        let time = humantime::format_rfc3339_seconds(SystemTime::now());
        let mut page = Page::of(Tone::Faint, format!("--- {time}"));
        page.append(report.clone());
        log::write(&page);
        if let Err(error) = output::show(&page) {
            tracing::warn!("{error:#}");
        }
        self.last = Some(report);
    }

    fn metrics(&self) -> MutexGuard<'a, Metrics> {
        self.metrics.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
