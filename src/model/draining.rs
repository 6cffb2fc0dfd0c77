//! How nodes are drained before an upgrade, a reboot or a removal.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::extension::extension;

#[derive(Clone, Debug, Serialize)]
pub struct Draining {
    /// `None` if draining is off.
    pub eviction: Option<Eviction>,
    pub batch: BatchSize,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Eviction {
    pub timeout: Duration,
    /// In seconds; `None` uses each pod's own grace period.
    pub grace_period: Option<u32>,
    /// Empty for all pods.
    pub selector: String,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum BatchSize {
    Nodes(usize),
    Percent(usize),
}

/// What happens around a drain.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct DrainPolicy {
    pub retries: Retries,
    pub fallback: Option<Fallback>,
    /// Whether a node stays cordoned after its drain has failed.
    pub stays_cordoned: bool,
    /// Before a node's kubelet is upgraded.
    pub before: Option<Pause>,
    /// Before the upgraded node is uncordoned.
    pub after: Option<Pause>,
}

extension!(DrainPolicy of Cluster);

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Retries {
    pub count: u32,
    pub delay_seconds: u32,
}

/// Deletes the pods that could not be evicted.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Fallback {
    pub timeout: Duration,
    pub grace_period: Option<u32>,
    pub retries: Retries,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Pause {
    UntilConfirmed,
    Seconds(u32),
}

impl DrainPolicy {
    /// How long a step may spend on a drain with this `timeout`, or in a pause.
    pub fn longest_wait(&self, timeout: Duration) -> Duration {
        let seconds = |count: u32| Duration::from_secs(count.into());
        let tries = |timeout: Duration, retries: Retries| {
            (timeout + seconds(retries.delay_seconds)) * (retries.count + 1)
        };
        let pauses = [self.before, self.after].map(|pause| match pause {
            Some(Pause::Seconds(count)) => seconds(count),
            _ => Duration::ZERO,
        });
        let fallback = self.fallback.iter().map(|it| tries(it.timeout, it.retries));
        fallback.chain(pauses).sum::<Duration>() + tries(timeout, self.retries)
    }
}

impl BatchSize {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        match text.strip_suffix('%') {
            Some(percent) => percent.parse().ok().map(Self::Percent),
            None => text.parse().ok().map(Self::Nodes),
        }
    }

    pub fn among(self, nodes: usize) -> usize {
        match self {
            Self::Nodes(count) => count,
            Self::Percent(percent) => (nodes * percent / 100).max(1),
        }
    }
}
