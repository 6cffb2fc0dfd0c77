//! With one or two members, a restart takes etcd away from the whole control plane.

use super::{EtcdReady, TOPIC};
use crate::desired::Component::{ApiServer, ControllerManager, Scheduler};
use crate::plan::builder::Builder;
use crate::plan::view::View;
use crate::plan::{Edge, Kind, Operation, Step, StepId};

/// The API servers take a while to reconnect, and the others exit when they lose their lease. The
/// waits come after those components' own restarts, which they may need to reach etcd at all.
pub fn await_recovery(view: View<'_>, builder: &mut Builder, etcd: &EtcdReady<'_>) -> Vec<StepId> {
    let Some(outage) = etcd.outage else { return Vec::new() };
    let mut waits = Vec::new();
    for node in view.control_plane() {
        let mut step = Step::on(node.name, TOPIC, "wait for the control plane")
            .kind(Kind::Wait)
            .because("it loses etcd for a moment");
        let working =
            [ApiServer, ControllerManager, Scheduler].into_iter().filter(|it| node.is_healthy(*it));
        step.operations.extend(working.map(Operation::AwaitHealthy));
        if !step.is_empty() {
            let wait = builder.add(step, [outage]);
            builder.link(builder.rollout_tail(), wait, Edge::After);
            waits.push(wait);
        }
    }
    builder.extend_rollout(waits.iter().copied());
    waits
}
