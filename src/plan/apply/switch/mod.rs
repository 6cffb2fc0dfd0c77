//! A switch between pod networks. It is an apply in which the network's part is a chain of phases,
//! each of which first writes into the cluster that it has begun.

mod phases;
mod preconditions;
mod webhooks;

use std::collections::BTreeMap;

use crate::desired::Desired;
use crate::k8s::object::config_map_id;
use crate::model::switch::{self, Phase, Progress};
use crate::plan::builder::Builder;
use crate::plan::topic::Topic;
use crate::plan::view::View;
use crate::plan::{Action, Detail, Operation, Plan, Step};
use crate::state::{Observed, Workloads};

pub use self::preconditions::check_request;
pub use crate::plan::SwitchOperation;

const TOPIC: &str = Topic::Network.name();

pub struct Switch {
    /// Where it starts, or goes on.
    pub progress: Progress,
    workloads: Workloads,
}

/// What is left to do after a switch has failed: the webhooks come back, and the cluster learns why.
pub fn after_failure(
    desired: &Desired,
    observed: &Observed,
    progress: Progress,
    failures: BTreeMap<String, String>,
) -> Plan {
    let view = View::new(desired, observed);
    let mut builder = Builder::new(view);
    let mut step =
        Step::through(view.api_host(), TOPIC, "note the failure, and restore the webhooks");
    step.operations
        .push(Operation::ApplyObjects(vec![Progress { failures, ..progress.clone() }.note()]));
    builder.add(webhooks::restore(step, &progress.webhooks), []);
    builder.finish()
}

/// Removes the switch's note, unless the cluster is between two networks.
pub fn cleanup(desired: &Desired, observed: &Observed) -> Plan {
    let view = View::new(desired, observed);
    let mut builder = Builder::new(view);
    let Some(progress) = observed.switch() else { return builder.finish() };
    let step = Step::through(view.api_host(), TOPIC, "remove what the switch has left")
        .because("it is no longer needed");
    let mut step = webhooks::restore(step, &progress.webhooks);
    if progress.has_begun() && progress.phase != Phase::Completed {
        let Progress { from, to, phase, .. } = progress;
        builder.skip(format!("The switch stands at {phase}, so its note stays. Finish it with `bootstrap cni switch --to {to}`, or go back to {from}."));
    } else {
        let note = config_map_id(switch::NOTE);
        step.change(Action::Remove, note.to_string(), Detail::None);
        step.operations.push(Operation::DeleteObjects(vec![note]));
    }
    if !step.is_empty() {
        builder.add(step, []);
    }
    builder.finish()
}
