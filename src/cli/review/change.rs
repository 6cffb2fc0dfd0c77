//! One change, with its diff.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::Serialize;
use similar::TextDiff;

use super::settings::{self, Setting};
use crate::base::digest::Digest;
use crate::cli::output::Tone;
use crate::cli::output::redact::{redact, redact_versions};
use crate::plan::{self, Action, Detail};

/// Past this deadline a diff is still correct, but may not be minimal.
const DIFF_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Serialize)]
pub struct Change {
    pub action: &'static str,
    pub target: String,
    /// The hunks of a unified diff.
    pub diff: Option<String>,
    pub notes: Vec<String>,
    pub known_after_apply: bool,
    #[serde(skip)]
    pub mark: (char, Tone),
    /// Whether the diff only adds or removes a whole text.
    #[serde(skip)]
    pub is_whole: bool,
    /// Of the lines that the diff adds and removes.
    #[serde(skip)]
    pub edits: Digest,
    /// Whether it stops something, for a moment or for good.
    #[serde(skip)]
    pub interrupts: bool,
    /// The diff in short, where the text is one of Kubernetes' configuration documents.
    #[serde(skip)]
    pub settings: Option<Vec<Setting>>,
    #[serde(skip)]
    pub repeats: Option<Repeats>,
}

/// Stands for the settings of a change that other files show.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Repeats {
    pub count: usize,
    pub files: BTreeSet<String>,
}

impl Change {
    pub fn new(change: &plan::Change) -> Self {
        let (action, mark) = match change.action {
            Action::Create => ("create", ('+', Tone::Good)),
            Action::Update => ("update", ('~', Tone::Caution)),
            Action::Remove => ("remove", ('-', Tone::Bad)),
            Action::Start => ("start", ('>', Tone::Good)),
            Action::Restart => ("restart", ('!', Tone::Caution)),
            Action::Reload => ("reload", ('!', Tone::Caution)),
            Action::Stop => ("stop", ('!', Tone::Bad)),
            Action::Run => ("run", ('>', Tone::Plain)),
        };
        // Redacts first: a hunk may show the middle of a key without the lines that mark it as one.
        let texts = match &change.detail {
            Detail::Text { before, after } if before != after => {
                Some(redact_versions(before, after))
            }
            _ => None,
        };
        let diff = texts.as_ref().and_then(|(before, after)| diff(before, after));
        let notes = match &change.detail {
            Detail::Notes(notes) => notes.iter().map(|note| redact(note)).collect(),
            _ if texts.is_some() && diff.is_none() => vec!["only a secret value changes".into()],
            _ => Vec::new(),
        };
        let lines = diff.iter().flat_map(|diff| diff.split_inclusive('\n'));
        let edits = String::from_iter(lines.filter(|line| line.starts_with(['+', '-'])));
        let settings = texts.and_then(|(before, after)| match change.action {
            Action::Create => settings::of_audit_policy(&after),
            // Comments are lost in parsing, so only the diff shows that one changes.
            Action::Update if !edits.contains('#') => settings::changed(&before, &after),
            _ => None,
        });
        Self {
            edits: Digest::of(edits),
            interrupts: matches!(change.action, Action::Restart | Action::Reload | Action::Stop),
            settings,
            repeats: None,
            action,
            target: redact(&change.target),
            diff,
            notes,
            known_after_apply: change.detail == Detail::KnownAfterApply,
            mark,
            is_whole: matches!(change.action, Action::Create | Action::Remove),
        }
    }

    pub fn diff_lines(&self) -> impl Iterator<Item = &str> {
        self.diff.iter().flat_map(|diff| diff.split_terminator('\n'))
    }
}

fn diff(before: &str, after: &str) -> Option<String> {
    let [before, after] =
        [before, after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure()
        .timeout(DIFF_TIMEOUT)
        .newline_terminated(true)
        .diff_slices(&before, &after);
    Some(diff.unified_diff().to_string()).filter(|hunks| !hunks.is_empty())
}
