//! How nodes are emptied before an upgrade, a reboot or a removal.

use std::time::Duration;

use serde::Serialize;

use super::reader::Settings;
use super::variables as var;

#[derive(Clone, Debug, Serialize)]
pub struct Draining {
    /// `None` if pods are left where they are.
    pub eviction: Option<Eviction>,
    pub batch: BatchSize,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Eviction {
    pub timeout: Duration,
    /// In seconds; `None` for each pod's own.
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

impl Draining {
    pub(super) fn read(settings: Settings) -> Self {
        let eviction = Eviction {
            timeout: settings.duration(&var::drain_timeout),
            grace_period: settings.get(&var::drain_grace_period),
            selector: settings.text(&var::drain_pod_selector),
        };
        let batch = BatchSize::parse(&settings.text(&var::drain_batch_size));
        Self {
            eviction: settings.is_on(&var::drain_nodes).then_some(eviction),
            batch: batch.unwrap_or(BatchSize::Percent(settings.value(&var::rollout_batch_percent))),
        }
    }
}

impl BatchSize {
    fn parse(text: &str) -> Option<Self> {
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
