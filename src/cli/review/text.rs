//! The human-readable plan.

use std::rc::Rc;

use indexmap::IndexSet;

use super::fold::{self, Folded, Nodes, Shared};
use super::header::Header;
use super::settings::Setting;
use super::{Change, Kind, Review, overview};
use crate::cli::output::words::{self, count};
use crate::cli::output::{Page, Tone};

/// How many of a step's targets an outline names.
const OUTLINE_TARGETS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Each step, and a hint of what it touches.
    Outline,
    /// Reasons, changes, and what is updated, with each setting once.
    Updates,
    /// Every diff in full.
    Everything,
}

impl Review {
    /// The depth that `--diff` or its absence means for this plan.
    pub fn depth(&self, diff: bool) -> Depth {
        match (diff, self.summary.first_install) {
            (true, _) => Depth::Everything,
            (false, true) => Depth::Outline,
            (false, false) => Depth::Updates,
        }
    }

    /// The page, under a header if there is anything to review.
    pub fn document(&self, depth: Depth) -> Page {
        let mut page = Page::default();
        for line in self.cluster.iter().filter(|_| self.is_pending()).flat_map(Header::lines) {
            page.add(0, Tone::Plain, line);
        }
        page.gap();
        page.append(self.page(depth));
        page
    }

    /// Has no timestamp, so it stays the same as long as the plan does.
    pub fn page(&self, depth: Depth) -> Page {
        let mut page = self.details(depth);
        page.gap();
        for notice in &self.notices {
            page.add(0, Tone::Caution, format!("Note: {}", notice.replace('\n', "\n  ")));
        }
        page.gap();
        if depth == Depth::Outline && self.summary.changes > 0 {
            page.add(0, Tone::Faint, "This is an outline; --diff shows every change.");
        }
        page.add(0, Tone::Strong, self.headline());
        if let Some(chores) = self.chores().filter(|_| self.summary.changes == 0) {
            page.add(0, Tone::Faint, format!("An apply only {chores}."));
        }
        page
    }

    /// The steps, and what they disrupt and evict.
    pub(super) fn details(&self, depth: Depth) -> Page {
        let mut writer = Writer { page: Page::default(), depth };
        if self.summary.changes > 0 {
            let steps = fold::steps(&self.steps);
            for (nodes, steps) in fold::sections(&steps) {
                writer.section(nodes, &steps);
            }
            writer.disruptions(&steps);
        }
        if let Some(evictions) = &self.evictions {
            writer.page.gap();
            writer.page.append(evictions.page(depth == Depth::Everything));
        }
        writer.page
    }

    pub fn headline(&self) -> String {
        let summary = &self.summary;
        let place = match summary.nodes.len() {
            0 => "to the cluster".to_owned(),
            nodes => format!("on {}", count(nodes, "node")),
        };
        let changes = format!("{} {place}", count(summary.changes, "change"));
        let mut line = match (summary.changes, summary.disruptions) {
            (0, _) if summary.held_back => "Nothing can be changed now.".to_owned(),
            (0, _) => "No changes.".to_owned(),
            _ if summary.first_install => format!("Plan: a new cluster, {changes}."),
            (_, 0) => format!("Plan: {changes}, none disruptive."),
            (_, disruptions) => format!("Plan: {changes}, {disruptions} disruptive."),
        };
        if summary.held_back {
            line += " A safety rule holds changes back.";
        }
        if !self.unreachable.is_empty() {
            let nodes = words::some_nodes(self.unreachable.keys().map(String::as_str));
            line += &format!(" Set aside: {nodes}.");
        }
        line
    }

    /// What a plan without changes still does.
    fn chores(&self) -> Option<&'static str> {
        let has = |kind| self.steps.iter().any(|step| step.kind == kind);
        match (has(Kind::Wait), has(Kind::Record)) {
            (true, true) => Some("waits for health and updates bootstrap's records on the nodes"),
            (true, false) => Some("waits for health"),
            (false, true) => Some("updates bootstrap's records on the nodes"),
            (false, false) => None,
        }
    }
}

struct Writer {
    page: Page,
    depth: Depth,
}

impl Writer {
    fn section(&mut self, nodes: &Nodes, steps: &[&Folded]) {
        let size =
            if nodes.len() > 3 { format!(" ({} nodes)", nodes.len()) } else { String::new() };
        self.page.gap();
        self.page.add(0, Tone::Strong, self.names(nodes) + &size);
        let mut chores = IndexSet::new();
        for folded in steps {
            let step = folded.step();
            match step.kind {
                Kind::Change if self.depth == Depth::Outline => self.outline(folded),
                Kind::Change => self.step(folded),
                Kind::Wait => self.page.add(2, Tone::Faint, &step.title),
                Kind::Support | Kind::Record => drop(chores.insert(step.title.as_str())),
            }
        }
        if !chores.is_empty() {
            self.page.add(2, Tone::Faint, format!("also: {}", Vec::from_iter(chores).join("; ")));
        }
    }

    fn title(&mut self, folded: &Folded) {
        let step = folded.step();
        self.page.add(2, Tone::Plain, format!("{} [{}]", step.title, step.topic));
    }

    fn outline(&mut self, folded: &Folded) {
        self.title(folded);
        let targets = folded.share(|step| &step.changes, |change| &change.target);
        let named = targets.iter().take(OUTLINE_TARGETS).map(|shared| &*shared.items[0].target);
        let mut line = named.collect::<Vec<_>>().join(", ");
        if targets.len() > OUTLINE_TARGETS {
            line += &format!(" and {} more", targets.len() - OUTLINE_TARGETS);
        }
        self.page.add(4, Tone::Faint, line);
    }

    fn step(&mut self, folded: &Folded) {
        self.title(folded);
        let in_full = self.depth == Depth::Everything;
        let reasons =
            folded.share(|step| if in_full { &step.reasons } else { &step.brief_reasons }, |it| it);
        for reason in reasons {
            let line = format!("why: {}{}", reason.items[0], self.only(&reason.nodes, folded));
            self.page.add(4, Tone::Faint, line);
        }
        // Changes are alike if the lines that they add and remove are, whatever stands around them.
        let mut changes = folded.share(
            |step| &step.changes,
            |change| {
                let edits = self.shown_diff(change).next().map(|_| change.edits);
                let settings = self.shown_settings(change).map(|it| (it, &change.repeats));
                let details = (edits, settings, &change.notes, change.known_after_apply);
                (change.action, &change.target, details)
            },
        );
        // The variants of one file stand together.
        let targets: IndexSet<_> = changes.iter().map(|shared| &shared.items[0].target).collect();
        changes.sort_by_key(|shared| targets.get_index_of(&shared.items[0].target));
        for change in changes {
            self.change(&change, folded);
        }
        if folded.step().undo {
            self.page.add(4, Tone::Faint, "undone if it fails");
        }
    }

    fn change(&mut self, shared: &Shared<Rc<Change>>, folded: &Folded) {
        let change = shared.items[0];
        let (mark, tone) = change.mark;
        let mut line = format!("{mark} {} {}", change.action, change.target);
        line += &self.only(&shared.nodes, folded);
        if change.known_after_apply {
            line += " (known after apply)";
        }
        let diff: Vec<_> = self.shown_diff(change).collect();
        let differs = |other: &&Rc<Change>| !Rc::ptr_eq(other, change) && other.diff != change.diff;
        let varies = !diff.is_empty() && shared.items.iter().any(differs);
        if let Some(source) = shared.source.filter(|_| varies) {
            line += &format!(" (context from {source})");
        }
        let settings = self.shown_settings(change);
        if let Some(repeats) = settings.and(change.repeats.as_ref()) {
            let files = Vec::from_iter(repeats.files.iter().map(String::as_str)).join(", ");
            line += &format!(" ({} as in {files})", count(repeats.count, "edit"));
        }
        self.page.add(4, tone, line);
        self.settings(settings.unwrap_or_default());
        for note in &change.notes {
            self.page.add(8, Tone::Plain, note);
        }
        for line in diff {
            let tone = match line.chars().next() {
                Some('+') => Tone::Good,
                Some('-') => Tone::Bad,
                Some(' ') => Tone::Plain,
                _ => Tone::Faint,
            };
            self.page.add(8, tone, line);
        }
    }

    fn settings(&mut self, settings: &[Setting]) {
        for group in
            settings.chunk_by(|one, next| (&one.path, one.is_item) == (&next.path, next.is_item))
        {
            if group[0].is_item {
                self.page.add(8, Tone::Plain, format!(" {}:", group[0].path));
            }
            for setting in group {
                let (sign, tone) =
                    if setting.is_added { ('+', Tone::Good) } else { ('-', Tone::Bad) };
                let lead = if setting.is_item { " ".into() } else { format!("{}:", setting.path) };
                self.page.add(8, tone, format!("{sign}{lead} {}", setting.text()));
            }
        }
    }

    fn shown_settings<'a>(&self, change: &'a Change) -> Option<&'a [Setting]> {
        change.settings.as_deref().filter(|_| self.depth != Depth::Everything)
    }

    fn shown_diff<'a>(&self, change: &'a Change) -> impl Iterator<Item = &'a str> + use<'a> {
        let is_shown =
            self.depth == Depth::Everything || !(change.is_whole || change.settings.is_some());
        change.diff_lines().take_while(move |_| is_shown)
    }

    fn disruptions(&mut self, steps: &[Folded]) {
        let rows = overview::rows(steps);
        let disruptive = rows.iter().filter_map(|row| Some((row, row.disruption.as_ref()?)));
        for (position, (row, effect)) in disruptive.enumerate() {
            if position == 0 {
                self.page.gap();
                self.page.add(0, Tone::Strong, "Disruptions");
            }
            let line = format!("{}: {} ({effect})", self.names(row.nodes), row.title);
            self.page.add(2, Tone::Caution, line);
        }
    }

    fn only(&self, nodes: &Nodes, folded: &Folded) -> String {
        if *nodes == folded.nodes { String::new() } else { format!(" (on {})", self.names(nodes)) }
    }

    fn names(&self, nodes: &Nodes) -> String {
        match self.depth {
            _ if nodes.is_empty() => "cluster".to_owned(),
            Depth::Everything => words::nodes(nodes.iter().copied()),
            Depth::Outline | Depth::Updates => words::some_nodes(nodes.iter().copied()),
        }
    }
}
