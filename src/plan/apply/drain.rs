//! Drain and uncordon steps. bootstrap marks its cordons on the Node object, so the next run can
//! lift those of a killed one.

use crate::model::{BuiltInUnit, DrainPolicy, Pause};
use crate::plan::topic::Topic;
use crate::plan::view::View;
use crate::plan::{Action, Class, Detail, Disruption, Kind, Lifecycle, Operation, Step};

const TOPIC: &str = Topic::Kubelet.name();

/// `None` if drains are off, or the node has no running kubelet to terminate its pods.
pub fn drain_step(view: View<'_>, node: &str, host: &str, reason: &str) -> Option<Step> {
    let eviction = view.cluster.draining.eviction.clone()?;
    let is_running = match &view.observed.api {
        Some(_) => view.node_object(node)?.ready,
        None => view.observed.nodes.get(node)?.is_active(BuiltInUnit::Kubelet.name()),
    };
    let may_be_dead =
        !view.observed.nodes.get(node).is_some_and(|it| it.is_active(BuiltInUnit::Kubelet.name()));
    let mut step = Step::through(host, TOPIC, "drain the node").about(node).because(reason);
    let fallback = view.cluster.get::<DrainPolicy>().fallback.map(|_| {
        Detail::Notes(vec![
            "those that cannot be evicted are deleted, despite their budgets".into(),
        ])
    });
    step.change(Action::Stop, "its pods", fallback.unwrap_or(Detail::None));
    step.disruption = Some(Disruption { class: Class::Service, repair: false });
    let drain = Lifecycle::Drain { node: node.into(), eviction, may_be_dead };
    is_running.then(|| step.performing(drain).with_hazard("drains nodes"))
}

pub fn uncordon_step(node: &str, host: &str, reason: &str) -> Step {
    let mut step = Step::through(host, TOPIC, "uncordon the node").about(node).because(reason);
    step.change(Action::Remove, "the drain's cordon", Detail::None);
    step.performing(Lifecycle::Uncordon { node: node.into() })
}

/// Holds an upgrade up before `what` happens to the node, as in "upgrade the node".
pub fn pause_step(pause: Pause, node: &str, host: &str, what: &str) -> Step {
    let step = match pause {
        Pause::UntilConfirmed => {
            Step::asking(TOPIC, format!("ask whether to {what}"), format!("{node}: {what} now?"))
        }
        Pause::Seconds(seconds) => {
            Step::through(host, TOPIC, format!("wait {seconds} s to {what}"))
                .doing(Operation::Run(format!("sleep {seconds}")))
        }
    };
    step.about(node).kind(Kind::Support).because("the inventory asks for a pause")
}
