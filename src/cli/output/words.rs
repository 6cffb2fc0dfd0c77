//! Formats counts, durations and lists of nodes.

use std::time::Duration;

/// Fewer names than this read better spelled out.
const SHORTEST_RANGE: usize = 4;
const BRIEF_ITEMS: usize = 10;

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn duration(duration: Duration) -> String {
    match duration.as_secs() {
        ..60 => format!("{:.1}s", duration.as_secs_f64()),
        seconds => format!("{}m {:02}s", seconds / 60, seconds % 60),
    }
}

/// Every name, with runs written as Ansible's ranges: `cp1, cp2, w[01:40]`.
pub fn nodes<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    ranges(names).into_iter().map(|(text, _)| text).collect::<Vec<_>>().join(", ")
}

/// Like [`nodes`], but the end of a long list is only counted.
pub fn some_nodes<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let (texts, sizes): (Vec<_>, Vec<_>) = ranges(names).into_iter().unzip();
    if texts.len() <= BRIEF_ITEMS {
        return texts.join(", ");
    }
    let rest: usize = sizes[BRIEF_ITEMS..].iter().sum();
    format!("{} and {rest} more", texts[..BRIEF_ITEMS].join(", "))
}

/// Each name or range, with how many names it stands for.
fn ranges<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<(String, usize)> {
    let mut names: Vec<_> = names.into_iter().map(Numbered::new).collect();
    names.sort();
    names.dedup();
    let mut items = Vec::new();
    for run in names.chunk_by(Numbered::precedes) {
        match run {
            [first, .., last] if run.len() >= SHORTEST_RANGE => {
                let Numbered { prefix, suffix, digits, .. } = first;
                items.push((format!("{prefix}[{digits}:{}]{suffix}", last.digits), run.len()));
            }
            _ => items.extend(run.iter().map(|name| (name.whole(), 1))),
        }
    }
    items
}

/// A name, split at the last number of its first label, or else at its last number.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Numbered<'a> {
    prefix: &'a str,
    suffix: &'a str,
    number: Option<u32>,
    digits: &'a str,
}

impl<'a> Numbered<'a> {
    fn new(name: &'a str) -> Self {
        let is_digit = |character: char| character.is_ascii_digit();
        let label = name.split('.').next().filter(|label| label.contains(is_digit));
        let end = label.unwrap_or(name).rfind(is_digit).map_or(name.len(), |last| last + 1);
        let prefix = name[..end].trim_end_matches(is_digit);
        let digits = &name[prefix.len()..end];
        Self { prefix, suffix: &name[end..], number: digits.parse().ok(), digits }
    }

    fn precedes(&self, next: &Self) -> bool {
        let width = self.digits.len();
        let following = self.number.map(|number| format!("{:0width$}", u64::from(number) + 1));
        (self.prefix, self.suffix, following.as_deref())
            == (next.prefix, next.suffix, Some(next.digits))
    }

    fn whole(&self) -> String {
        [self.prefix, self.digits, self.suffix].concat()
    }
}
