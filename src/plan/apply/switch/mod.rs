//! A CNI switch: an apply in which the network's part is a chain of phases. Each phase first
//! records in a ConfigMap that it has begun, so an interrupted switch can resume.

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
    /// Where it starts or resumes.
    pub progress: Progress,
    workloads: Workloads,
}

/// The plan that follows a failed switch: it records the failures and restores the webhooks.
pub fn after_failure(
    desired: &Desired,
    observed: &Observed,
    progress: Progress,
    failures: BTreeMap<String, String>,
) -> Plan {
    let view = View::new(desired, observed);
    let mut builder = Builder::new(view);
    let mut step =
        Step::through(view.api_host(), TOPIC, "record the failure and restore the webhooks");
    step.operations
        .push(Operation::ApplyObjects(vec![Progress { failures, ..progress.clone() }.note()]));
    builder.add(webhooks::restore(step, &progress.webhooks), []);
    builder.finish()
}

/// Restores the webhooks, and deletes the switch's ConfigMap unless the switch is half done.
pub fn cleanup(desired: &Desired, observed: &Observed) -> Plan {
    let view = View::new(desired, observed);
    let mut builder = Builder::new(view);
    let Some(progress) = observed.switch() else { return builder.finish() };
    let step = Step::through(view.api_host(), TOPIC, "clean up after the CNI switch")
        .because("it is no longer needed");
    let mut step = webhooks::restore(step, &progress.webhooks);
    if progress.has_begun() && progress.phase != Phase::Completed {
        let Progress { from, to, phase, .. } = progress;
        builder.skip(format!(
            "The switch is unfinished, in phase {phase}, so its ConfigMap is kept. \
             Finish it with `bootstrap cni switch --to {to}`, or go back to {from}."
        ));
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
