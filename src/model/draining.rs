//! How nodes are drained before an upgrade, a reboot or a removal.

use std::time::Duration;

use serde::Serialize;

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
