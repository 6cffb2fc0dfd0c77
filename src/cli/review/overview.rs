//! One row for each kind of step that changes something, however often it runs.

use indexmap::{IndexMap, IndexSet};

use super::Kind;
use super::fold::{Folded, Nodes};
use crate::cli::output::words;

/// How many of the things that a step interrupts are named.
const NAMED: usize = 3;

pub struct Row<'a> {
    pub nodes: &'a Nodes<'a>,
    /// The title, and how often each node has it if that is more than once.
    pub title: String,
    pub disruption: Option<String>,
}

/// In the order of planning.
pub fn rows<'a>(steps: &'a [Folded<'a>]) -> Vec<Row<'a>> {
    let mut rows = IndexMap::<_, usize>::new();
    for folded in steps.iter().filter(|folded| folded.step().kind == Kind::Change) {
        *rows.entry((&folded.nodes, &folded.step().title, disruption(folded))).or_default() += 1;
    }
    let row = |((nodes, title, disruption), times): ((_, &String, _), _)| {
        let title = if times == 1 { title.clone() } else { format!("{title}, {times} times") };
        Row { nodes, title, disruption }
    };
    rows.into_iter().map(row).collect()
}

impl Row<'_> {
    pub fn place(&self) -> String {
        match self.nodes.is_empty() {
            true => "cluster".into(),
            false => words::some_nodes(self.nodes.iter().copied()),
        }
    }
}

fn disruption(folded: &Folded) -> Option<String> {
    let disruption = folded.step().disruption?;
    if disruption.repair {
        return Some("it is down already".into());
    }
    Some(disruption.words.map_or_else(|| interrupted(folded), String::from))
}

fn interrupted(folded: &Folded) -> String {
    let changes = folded.share(|step| &step.changes, |change| (change.action, &change.target));
    let stops = changes.iter().map(|shared| shared.items[0]).filter(|change| change.interrupts);
    let targets = Vec::from_iter(IndexSet::<_>::from_iter(stops.map(|change| &*change.target)));
    match targets.len() {
        0 => "interrupts workloads".into(),
        1..=NAMED => format!("interrupts {}", targets.join(", ")),
        all => format!("interrupts {} and {} more", targets[..NAMED].join(", "), all - NAMED),
    }
}
