//! The operations of a CNI switch.

use serde::Serialize;

use crate::k8s::object::ObjectId;
use crate::model::switch::Pods;
use crate::model::{Cni, NetworkPlugin};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum SwitchOperation {
    /// Fails unless the node can run pods.
    Answer,
    /// Keeps a CNI's agent off all nodes; `None` lets it start.
    Hold(Option<Cni>),
    AwaitNoPods(ObjectId),
    /// Removes the state of both CNIs from the node, and records which sandboxes lost networking.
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
