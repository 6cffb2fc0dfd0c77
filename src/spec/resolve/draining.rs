//! How nodes are drained.

use crate::model::{BatchSize, DrainPolicy, Draining, Eviction, Fallback, Pause, Retries};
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

pub(super) fn policy(settings: Settings) -> DrainPolicy {
    let retries = |count, delay| match settings.value(count) {
        0 => Retries::default(),
        count => Retries { count, delay_seconds: settings.value(delay) },
    };
    let pause = |confirm, seconds| match (settings.is_on(confirm), settings.value(seconds)) {
        (true, _) => Some(Pause::UntilConfirmed),
        (false, 0) => None,
        (false, seconds) => Some(Pause::Seconds(seconds)),
    };
    DrainPolicy {
        retries: retries(&var::drain_retries, &var::drain_retry_delay_seconds),
        fallback: settings.is_on(&var::drain_fallback_enabled).then(|| Fallback {
            timeout: settings.duration(&var::drain_fallback_timeout),
            grace_period: settings.get(&var::drain_fallback_grace_period),
            retries: retries(
                &var::drain_fallback_retries,
                &var::drain_fallback_retry_delay_seconds,
            ),
        }),
        stays_cordoned: !settings.is_on(&var::upgrade_node_uncordon_after_drain_failure),
        before: pause(&var::upgrade_node_confirm, &var::upgrade_node_pause_seconds),
        after: pause(
            &var::upgrade_node_post_upgrade_confirm,
            &var::upgrade_node_post_upgrade_pause_seconds,
        ),
    }
}
