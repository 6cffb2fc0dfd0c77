//! `plan --summary`: one screen, whatever the size of the cluster or the plan.

use console::{measure_text_width, truncate_str};
use indexmap::IndexMap;

use super::header::Header;
use super::overview::{self, Row};
use super::{Review, fold};
use crate::cli::output::words::count;
use crate::cli::output::{Page, Tone, clean};

const HEIGHT: usize = 24;
const WIDTH: usize = 100;
const SETTING_LINES: usize = 3;
const WARNING_LINES: usize = 6;
/// A longer list of nodes is counted, to leave room for the step's title.
const NODES_WIDTH: usize = 30;

type Line = (Tone, String);

impl Review {
    pub fn screen(&self) -> Page {
        let header = self.cluster.iter().flat_map(Header::lines).map(|it| (Tone::Plain, it));
        let mut lines = Vec::from_iter(header);

        let settings = self.changed_settings().map(|names| format!("Settings: {names}"));
        let settings = settings.iter().flat_map(|text| wrapped(Tone::Plain, text));
        let mut footer = at_most(SETTING_LINES, settings.collect());
        footer.extend(self.evictions.iter().flat_map(|it| it.total()).map(|it| (Tone::Plain, it)));
        let warnings = self.warnings().into_iter();
        let warnings = warnings.flat_map(|it| wrapped(Tone::Caution, &format!("Note: {it}")));
        footer.extend(at_most(WARNING_LINES, warnings.collect()));
        footer.push((Tone::Strong, self.headline()));

        let room = HEIGHT - lines.len() - footer.len();
        lines.extend(at_most(room, table(&overview::rows(&fold::steps(&self.steps)))));
        lines.extend(footer);

        let mut page = Page::default();
        for (tone, line) in lines {
            // Redacts first: a secret that is cut short is no longer recognized.
            let line = clean(&line).replace(['\n', '\t'], " ");
            page.add(0, tone, truncate_str(&line, WIDTH, "..."));
        }
        page
    }

    /// The flags and fields that change in Kubernetes' own configuration.
    pub(super) fn changed_settings(&self) -> Option<String> {
        let changes = self.steps.iter().flat_map(|step| &step.changes);
        let updates = changes.filter(|change| !change.is_whole);
        let mut names = IndexMap::<_, bool>::new();
        for setting in updates.flat_map(|change| change.settings.iter().flatten()) {
            // A list that loses an item is still there.
            let is_list = setting.is_item && setting.flag().is_none();
            *names.entry(setting.name()).or_default() |= setting.is_added || is_list;
        }
        let label = |(name, stays)| format!("{name}{}", if stays { "" } else { " (removed)" });
        (!names.is_empty()).then(|| Vec::from_iter(names.into_iter().map(label)).join(", "))
    }
}

fn table(rows: &[Row]) -> Vec<Line> {
    let place = |row: &Row| match row.place() {
        names if measure_text_width(&names) <= NODES_WIDTH => names,
        _ => count(row.nodes.len(), "node"),
    };
    let width = rows.iter().map(|row| place(row).len()).max().unwrap_or_default();
    let line = |row: &Row| match row.disruption {
        Some(_) => (Tone::Caution, format!("  {:width$}  {} (disruptive)", place(row), row.title)),
        None => (Tone::Plain, format!("  {:width$}  {}", place(row), row.title)),
    };
    rows.iter().map(line).collect()
}

fn wrapped(tone: Tone, text: &str) -> Vec<Line> {
    let mut lines = Vec::<Line>::new();
    for word in clean(text).split_whitespace() {
        match lines.last_mut() {
            Some((_, line)) if line.len() + word.len() < WIDTH => *line += &format!(" {word}"),
            Some(_) => lines.push((tone, format!("  {word}"))),
            None => lines.push((tone, word.into())),
        }
    }
    lines
}

fn at_most(room: usize, mut lines: Vec<Line>) -> Vec<Line> {
    if lines.len() > room {
        let rest = lines.split_off(room - 1).len();
        lines.push((
            Tone::Faint,
            format!("  and {rest} more lines; see the plan without --summary"),
        ));
    }
    lines
}
