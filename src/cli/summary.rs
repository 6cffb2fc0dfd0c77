//! The summary that is printed after a plan has been executed.

use std::time::Duration;

use indexmap::IndexMap;

use super::output::words::{self, count, duration};
use super::output::{Page, Tone, log};
use crate::actions::Tally;
use crate::plan::{Kind, Step};

/// How many lines a list of steps gets; the log has them all.
const MAX_LIST_LINES: usize = 12;

pub fn page(tally: &Tally, took: Duration) -> Page {
    let took = duration(took);
    if tally.is_complete() {
        let line = match tally.done.iter().filter(|step| step.kind == Kind::Change).count() {
            0 => format!("Finished in {took}, with nothing changed."),
            changes => format!("Applied {} in {took}.", count(changes, "change")),
        };
        return Page::of(Tone::Good, line);
    }
    let mut page = Page::default();
    list(&mut page, "Done", &tally.done);
    list(&mut page, "Failed", &tally.failed);
    list(&mut page, "Not started", &tally.not_started);
    if let Some(path) = log::path() {
        page.add(0, Tone::Plain, format!("The full log is {}", path.display()));
    }
    let line = format!(
        "{} after {took}: {} done, {} failed, {} not started. Run it again to resume.",
        if tally.interrupted { "Interrupted" } else { "Failed" },
        count(tally.done.len(), "step"),
        tally.failed.len(),
        tally.not_started.len(),
    );
    page.add(0, Tone::Bad, line);
    page
}

fn list(page: &mut Page, heading: &str, steps: &[&Step]) {
    let mut titles = IndexMap::<_, Vec<_>>::new();
    for step in steps {
        titles.entry(&step.title).or_default().push(step.subject.as_deref().unwrap_or("cluster"));
    }
    if !titles.is_empty() {
        page.add(0, Tone::Strong, heading);
    }
    for (title, nodes) in titles.iter().take(MAX_LIST_LINES) {
        page.add(2, Tone::Plain, format!("{}: {title}", words::some_nodes(nodes.iter().copied())));
    }
    let rest: usize = titles.values().skip(MAX_LIST_LINES).map(Vec::len).sum();
    if rest > 0 {
        page.add(2, Tone::Faint, format!("and {rest} more"));
    }
}
