//! Progress output: one live line per node on a terminal, otherwise one line per finished step.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::output::words::duration;
use super::output::{self, BARS, HAS_BOARD, Page, Tone, clean, log};
use crate::execute::{Event, Outcome};
use crate::plan::{Plan, StepId};

/// With more nodes than this, only busy ones have a line.
const MAX_LINES: usize = 20;
const TICK: Duration = Duration::from_millis(120);

pub struct Progress {
    board: Option<Board>,
}

impl Progress {
    pub fn new(plan: &Plan) -> Self {
        // A board would draw over the questions.
        Self { board: (!BARS.is_hidden() && !plan.has_questions()).then(|| Board::new(plan)) }
    }

    pub fn observe(&mut self, plan: &Plan, event: &Event) {
        match event {
            Event::Started(id) => tracing::info!("started {}", plan.graph[*id].label()),
            Event::Finished { step, outcome } => {
                let label = plan.graph[*step].label();
                match (outcome, &self.board) {
                    (Outcome::Done { .. }, Some(_)) => log::write(&describe(&label, outcome)),
                    _ => output::say(&describe(&label, outcome)),
                }
                if let Outcome::Done { output, .. } = outcome
                    && !output.trim().is_empty()
                {
                    tracing::debug!("output of {label}\n{}", output.trim_end());
                }
            }
        }
        if let Some(board) = &mut self.board {
            board.observe(plan, event);
        }
    }
}

fn describe(label: &str, outcome: &Outcome) -> Page {
    match outcome {
        Outcome::Done { took, .. } => {
            Page::of(Tone::Plain, format!("done    {label} ({})", duration(*took)))
        }
        Outcome::Failed { took, cause, .. } => {
            let mut page = Page::of(Tone::Bad, format!("FAILED  {label} ({})", duration(*took)));
            page.add(8, Tone::Plain, cause.replace("\r\n", "\n"));
            page
        }
    }
}

struct Board {
    total: ProgressBar,
    rows: BTreeMap<Option<String>, Row>,
    style: ProgressStyle,
}

#[derive(Default)]
struct Row {
    steps: u64,
    finished: u64,
    failed: bool,
    running: BTreeSet<StepId>,
    bar: Option<ProgressBar>,
}

impl Board {
    fn new(plan: &Plan) -> Self {
        let mut rows = BTreeMap::<_, Row>::new();
        for (_, step) in plan.steps() {
            rows.entry(step.subject.clone()).or_default().steps += 1;
        }
        let width = rows.keys().map(|node| name(node.as_deref()).len()).max().unwrap_or_default();
        let style = |text: &str| ProgressStyle::with_template(text).expect("the template is valid");
        let total = BARS.add(ProgressBar::new(plan.steps().count() as u64));
        total.set_style(style("{spinner} {pos} of {len} steps, {elapsed}"));
        total.enable_steady_tick(TICK);
        let style = style(&format!("  {{prefix:{width}.bold}} {{pos:>3}}/{{len:3}} {{wide_msg}}"));
        HAS_BOARD.store(true, Relaxed);
        let mut board = Self { total, rows, style };
        if board.rows.len() <= MAX_LINES {
            for (node, row) in &mut board.rows {
                row.draw(plan, node.as_deref(), &board.style);
            }
        }
        board
    }

    fn observe(&mut self, plan: &Plan, event: &Event) {
        let (Event::Started(id) | Event::Finished { step: id, .. }) = event;
        let node = &plan.graph[*id].subject;
        let is_crowded = self.rows.len() > MAX_LINES;
        let Some(row) = self.rows.get_mut(node) else { return };
        if let Event::Finished { outcome, .. } = event {
            row.running.remove(id);
            row.finished += 1;
            row.failed |= matches!(outcome, Outcome::Failed { .. });
            self.total.inc(1);
        } else {
            row.running.insert(*id);
        }
        if is_crowded && row.running.is_empty() {
            row.bar.take().iter().for_each(erase);
        } else {
            row.draw(plan, node.as_deref(), &self.style);
        }
    }
}

impl Drop for Board {
    fn drop(&mut self) {
        self.rows.values().filter_map(|row| row.bar.as_ref()).chain([&self.total]).for_each(erase);
        let _ = BARS.clear();
        HAS_BOARD.store(false, Relaxed);
    }
}

impl Row {
    fn draw(&mut self, plan: &Plan, node: Option<&str>, style: &ProgressStyle) {
        let titles: Vec<_> = self.running.iter().map(|id| plan.graph[*id].title.as_str()).collect();
        let message = match titles.as_slice() {
            [] if self.failed => "failed".to_owned(),
            [] if self.finished == self.steps => "done".to_owned(),
            [] => "waiting".to_owned(),
            titles => clean(&titles.join("; ")).replace(['\n', '\t'], " "),
        };
        let bar = self.bar.get_or_insert_with(|| {
            let bar = BARS.add(ProgressBar::new(self.steps));
            bar.with_style(style.clone()).with_prefix(name(node))
        });
        bar.set_position(self.finished);
        bar.set_message(message);
    }
}

fn name(node: Option<&str>) -> String {
    clean(node.unwrap_or("cluster"))
}

fn erase(bar: &ProgressBar) {
    bar.finish_and_clear();
    BARS.remove(bar);
}
