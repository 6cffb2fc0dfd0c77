//! One change, with its diff.

use std::time::Duration;

use serde::Serialize;
use similar::TextDiff;

use crate::base::digest::Digest;
use crate::cli::output::Tone;
use crate::cli::output::redact::{redact, redact_versions};
use crate::plan::{self, Action, Detail};

/// After this a diff is still right, but may be longer than it need be.
const DIFF_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Serialize)]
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
        let (diff, notes) = match &change.detail {
            Detail::Text { before, after } if before != after => match diff(before, after) {
                Some(diff) => (Some(diff), Vec::new()),
                None => (None, vec!["only a secret value changes".to_owned()]),
            },
            Detail::Notes(notes) => (None, notes.iter().map(|note| redact(note)).collect()),
            Detail::Text { .. } | Detail::None | Detail::KnownAfterApply => (None, Vec::new()),
        };
        let lines = diff.iter().flat_map(|diff| diff.split_inclusive('\n'));
        Self {
            edits: Digest::of(String::from_iter(lines.filter(|line| line.starts_with(['+', '-'])))),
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

/// Redacts first: a hunk may show the middle of a key without the lines that mark it as one.
fn diff(before: &str, after: &str) -> Option<String> {
    let (before, after) = redact_versions(before, after);
    let [before, after] =
        [&before, &after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure()
        .timeout(DIFF_PATIENCE)
        .newline_terminated(true)
        .diff_slices(&before, &after);
    Some(diff.unified_diff().to_string()).filter(|hunks| !hunks.is_empty())
}
