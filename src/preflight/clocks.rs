//! Clocks that disagree. Each reading is a range, which a slow link only widens, and only a gap
//! between two ranges counts.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::{Finding, Subject};
use crate::spec::Check;

/// Between nodes, in seconds.
const TOLERANCE: i64 = 30;
/// Certificates are valid from five minutes before the operator's time.
const BEHIND_OPERATOR: i64 = 240;

pub(super) fn check(subjects: &[Subject<'_>]) -> Vec<Finding> {
    let readings: Vec<_> = subjects
        .iter()
        .filter_map(|subject| Some((*subject, subject.facts.system.clock_offset.clone()?)))
        .collect();
    let Some((reference, agreed)) = median(&readings) else { return Vec::new() };
    let judge = |(subject, offset): &(Subject<'_>, RangeInclusive<i64>)| {
        let (ahead, behind) = (offset.start() - agreed.end(), agreed.start() - offset.end());
        let (gap, direction, other) = if ahead > TOLERANCE {
            (ahead, "ahead of", reference)
        } else if behind > TOLERANCE {
            (behind, "behind", reference)
        } else if -offset.end() > BEHIND_OPERATOR {
            (-offset.end(), "behind", "this computer, which dates the certificates")
        } else {
            return None;
        };
        let gap = humantime::format_duration(Duration::from_secs(gap.unsigned_abs()));
        let problem = format!("has a clock that is at least {gap} {direction} that of {other}");
        Some(subject.finding(Check::Clock, problem, "correct it, set `ntp_enabled: true`"))
    };
    let unmanaged =
        readings.iter().filter(|(subject, _)| subject.machine.system.time_sync.is_none());
    unmanaged.filter_map(judge).collect()
}

/// The node in the middle; of two, the one that agrees better with the operator.
fn median<'a>(
    readings: &[(Subject<'a>, RangeInclusive<i64>)],
) -> Option<(&'a str, RangeInclusive<i64>)> {
    let centre = |offset: &RangeInclusive<i64>| offset.start().midpoint(*offset.end());
    let mut sorted: Vec<_> = readings.iter().collect();
    sorted.sort_by_key(|(_, offset)| centre(offset));
    let middle = sorted.get(sorted.len().checked_sub(1)? / 2..=sorted.len() / 2)?;
    let (subject, offset) = middle.iter().min_by_key(|(_, offset)| centre(offset).abs())?;
    Some((&subject.node.name, offset.clone()))
}
