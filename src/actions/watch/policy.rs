//! Decides when `watch --fix` must not repair drift.

use std::time::{Duration, Instant};

use crate::plan::Plan;

const MAX_BACKOFF: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Objection {
    #[error("this inventory is not the one last applied; run `bootstrap apply` if it should be")]
    OtherInventory,
    #[error("this plan needs confirmation; run `bootstrap apply`")]
    NeedsConsent,
    #[error("the last repair failed; backing off before the next attempt")]
    BackingOff,
}

#[derive(Default)]
pub struct Policy {
    failures: u32,
    paused_until: Option<Instant>,
}

impl Policy {
    pub fn objection(&self, plan: &Plan, is_last_applied: bool, now: Instant) -> Option<Objection> {
        if !is_last_applied {
            Some(Objection::OtherInventory)
        } else if plan.needs_consent() {
            Some(Objection::NeedsConsent)
        } else if self.paused_until.is_some_and(|end| now < end) {
            Some(Objection::BackingOff)
        } else {
            None
        }
    }

    /// Each consecutive failure doubles the backoff.
    pub fn failed(&mut self, interval: Duration, now: Instant) {
        self.failures = self.failures.saturating_add(1);
        let pause = interval.saturating_mul(2u32.saturating_pow(self.failures));
        self.paused_until = Some(now + pause.min(MAX_BACKOFF));
    }

    pub fn reset(&mut self) {
        *self = Self::default();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::{Class, Disruption, Step};

    #[test]
    fn a_stale_inventory_or_a_hazardous_plan_is_never_applied() {
        let (policy, mut plan, now) = (Policy::default(), Plan::default(), Instant::now());
        assert_eq!(policy.objection(&plan, true, now), None);
        assert_eq!(policy.objection(&plan, false, now), Some(Objection::OtherInventory));
        let disruption = Some(Disruption { class: Class::EtcdMembership, repair: true });
        plan.graph.add_node(Step { disruption, ..Step::local("etcd", "remove a member") });
        assert_eq!(policy.objection(&plan, true, now), Some(Objection::NeedsConsent));
    }

    #[test]
    fn the_pause_doubles_up_to_an_hour() {
        let (mut policy, plan, now) = (Policy::default(), Plan::default(), Instant::now());
        for minutes in [2, 4, 8, 16, 32].into_iter().chain([60; 40]) {
            policy.failed(Duration::from_secs(60), now);
            let after = |seconds| policy.objection(&plan, true, now + Duration::from_secs(seconds));
            assert_eq!(after(minutes * 60 - 1), Some(Objection::BackingOff));
            assert_eq!(after(minutes * 60), None);
        }
        policy.reset();
        assert_eq!(policy.objection(&plan, true, now), None);
    }
}
