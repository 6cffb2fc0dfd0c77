//! A switch between pod networks. It is an apply in which the network's part is a chain of phases,
//! each of which first writes into the cluster that it has begun.

mod admission;
mod phases;
mod webhooks;

use std::collections::BTreeMap;

use serde::Serialize;

pub use self::admission::check_request;
use super::network::TOPIC;
use super::planner::Planner;
use super::{Action, Detail, Operation, Plan, Step};
use crate::desired::Desired;
use crate::k8s::object::{ObjectId, config_map_id};
use crate::model::switch::{self, Phase, Pods, Progress};
use crate::model::{Cni, NetworkPlugin};
use crate::state::{Observed, Workloads};

pub struct Switch {
    /// Where it starts, or goes on.
    pub progress: Progress,
    workloads: Workloads,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum SwitchOperation {
    /// Fails unless the node can run pods.
    Answer,
    /// Keeps a network's agent off all nodes; `None` lets it start.
    Hold(Option<Cni>),
    AwaitNoPods(ObjectId),
    /// Takes both off the node, and notes the sandboxes that have lost their network.
    Clean {
        from: NetworkPlugin,
        to: NetworkPlugin,
    },
    MarkOldPods,
    AwaitConfiguration(NetworkPlugin),
    /// Deletes these of the marked pods and waits for a new one, or deletes all of them.
    ReplacePods(Option<Pods>),
    /// Restarts in place the pods that still have a sandbox from before the cleaning.
    RenewSandboxes,
}

/// What is left to do after a switch has failed: the webhooks come back, and the cluster learns why.
pub fn after_failure(
    desired: &Desired,
    observed: &Observed,
    progress: Progress,
    failures: BTreeMap<String, String>,
) -> Plan {
    let mut planner = Planner::new(desired, observed);
    let mut step =
        Step::through(planner.api_host(), TOPIC, "note the failure, and restore the webhooks");
    step.operations
        .push(Operation::ApplyObjects(vec![Progress { failures, ..progress.clone() }.note()]));
    planner.add(webhooks::restore(step, &progress.webhooks), []);
    planner.finish().0
}

/// Removes the switch's note, unless the cluster is between two networks.
pub fn cleanup(desired: &Desired, observed: &Observed) -> Plan {
    let mut planner = Planner::new(desired, observed);
    let Some(progress) = observed.switch() else { return planner.finish().0 };
    let step = Step::through(planner.api_host(), TOPIC, "remove what the switch has left")
        .because("it is no longer needed");
    let mut step = webhooks::restore(step, &progress.webhooks);
    if progress.has_begun() && progress.phase != Phase::Completed {
        let Progress { from, to, phase, .. } = progress;
        planner.notice(format!("The switch stands at {phase}, so its note stays. Finish it with `bootstrap cni switch --to {to}`, or go back to {from}."));
        planner.plan.held_back = true;
    } else {
        let note = config_map_id(switch::NOTE);
        step.change(Action::Remove, note.to_string(), Detail::None);
        step.operations.push(Operation::DeleteObjects(vec![note]));
    }
    if !step.is_empty() {
        planner.add(step, []);
    }
    planner.finish().0
}
