//! Clock skew. Each reading is a range, which latency only widens, and only a gap between two
//! ranges counts as skew.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::{Finding, Subject};
use crate::model::Check;
use crate::state::{Observed, Part};

/// Between nodes, in seconds.
const TOLERANCE: i64 = 30;
/// Certificates are valid from five minutes before the operator's time.
const BEHIND_OPERATOR: i64 = 240;

/// The skew that `status` reports: etcd warns above 1 s, and each reading is 2 s wide.
const NOTABLE: i64 = 2;

pub(super) fn check(subjects: &[Subject<'_>]) -> Vec<Finding> {
    let skewed = skewed(subjects, TOLERANCE).into_iter();
    let unmanaged = skewed.filter(|(subject, _)| subject.machine.system.time_sync.is_none());
    let finding = |(subject, skew): (Subject<'_>, String)| {
        let problem = format!("has a clock that is {skew}");
        subject.finding(Check::Clock, problem, "set the clock, or set `ntp_enabled: true`")
    };
    unmanaged.map(finding).collect()
}

pub(super) fn note_skew(subjects: &[Subject<'_>], observed: &mut Observed) {
    for (subject, skew) in skewed(subjects, NOTABLE) {
        if let Some(state) = observed.nodes.get_mut(&subject.node.name) {
            state.note(Part::Clock, skew);
        }
    }
}

fn skewed<'a>(subjects: &[Subject<'a>], tolerance: i64) -> Vec<(Subject<'a>, String)> {
    let readings: Vec<_> = subjects
        .iter()
        .filter_map(|subject| Some((*subject, subject.facts.system.clock_offset.clone()?)))
        .collect();
    let Some((reference, agreed)) = median(&readings) else { return Vec::new() };
    let judge = |(subject, offset): &(Subject<'a>, RangeInclusive<i64>)| {
        let (ahead, behind) = (offset.start() - agreed.end(), agreed.start() - offset.end());
        let (gap, direction, other) = if ahead > tolerance {
            (ahead, "ahead of", reference)
        } else if behind > tolerance {
            (behind, "behind", reference)
        } else if -offset.end() > BEHIND_OPERATOR {
            (-offset.end(), "behind", "this machine, which issues the certificates")
        } else {
            return None;
        };
        let gap = humantime::format_duration(Duration::from_secs(gap.unsigned_abs()));
        Some((*subject, format!("at least {gap} {direction} that of {other}")))
    };
    readings.iter().filter_map(judge).collect()
}

/// The node with the median offset; of two, the one closer to the operator's clock.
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
