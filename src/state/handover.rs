//! What each node of an adopted cluster needs before an ordinary plan can be made for it.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Contents, FileState, Metadata, Observed, Rendering};
use crate::desired::Mode;
use crate::k8s::object::ObjectId;
use crate::model::record::{Record, SERVED_PATH};

pub struct Handover {
    pub nodes: BTreeMap<String, NodeHandover>,
    /// An existing Service that has the cluster DNS IP under a name other than bootstrap's.
    pub dns_service: Option<ObjectId>,
}

pub struct NodeHandover {
    pub record: Record,
    /// The files to copy, by destination: the source path and the content.
    pub copies: BTreeMap<String, (String, Contents)>,
    /// The network name under which host-local's leases are stored, if bootstrap's differs.
    pub leases: Option<String>,
    pub(crate) rendering: Rendering,
}

/// A workload whose fields bootstrap takes from the tool that installed it, so that an apply
/// removes those that it does not set.
pub(crate) struct FieldHandover {
    pub id: ObjectId,
    /// The tools' names as field managers.
    pub from: Vec<String>,
    /// The object's new `managedFields`.
    pub managed_fields: Vec<Value>,
}

impl Handover {
    /// Predicts the observed state after the handover.
    pub fn foresee(&self, observed: &Observed) -> Observed {
        let mut observed = observed.clone();
        for (name, node) in &self.nodes {
            let Some(state) = observed.nodes.get_mut(name) else { continue };
            let metadata = Metadata { mode: Mode::PRIVATE, owner: (0, 0), modified: state.now };
            let copies =
                node.copies.iter().map(|(to, (_, content))| (to.as_str(), content.clone()));
            for (path, content) in copies.chain([(SERVED_PATH, Contents::new(b"1\n"))]) {
                let file = FileState { metadata: metadata.clone(), content: Some(content) };
                state.files.insert(path.into(), file);
            }
            (state.record, state.rendering) = (Some(node.record.clone()), node.rendering.clone());
        }
        observed
    }
}
