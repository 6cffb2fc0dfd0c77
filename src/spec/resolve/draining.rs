//! How nodes are drained.

use crate::model::{BatchSize, Draining, Eviction};
use crate::spec::reader::Settings;
use crate::spec::variables as var;

pub(super) fn read(settings: Settings) -> Draining {
    let eviction = Eviction {
        timeout: settings.duration(&var::drain_timeout),
        grace_period: settings.get(&var::drain_grace_period),
        selector: settings.text(&var::drain_pod_selector),
    };
    let batch = BatchSize::parse(&settings.text(&var::drain_batch_size));
    Draining {
        eviction: settings.is_on(&var::drain_nodes).then_some(eviction),
        batch: batch.unwrap_or(BatchSize::Percent(settings.value(&var::rollout_batch_percent))),
    }
}
