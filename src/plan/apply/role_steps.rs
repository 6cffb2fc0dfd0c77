//! The steps that set each node up, for later topics to wait for.

use std::collections::{BTreeMap, BTreeSet};

use super::credentials::Credentials;
use crate::desired::BuiltInRole;
use crate::plan::StepId;
use crate::plan::view::{NodeView, View};

pub struct RoleSteps {
    nodes: BTreeMap<String, NodeSteps>,
    /// The steps that create a CA or the service account key.
    pub created_keys: Vec<StepId>,
}

/// `None` or empty where the node needs no such step.
#[derive(Default)]
pub struct NodeSteps {
    pub credentials: Option<StepId>,
    pub packages: Option<StepId>,
    /// By role: the steps after which it, and every role before it, is in place.
    pub roles: BTreeMap<String, Vec<StepId>>,
    /// The step that starts kubelet, if it is not running.
    pub kubelet_start: Option<StepId>,
    /// The paths that get new content, so that whatever reads them must restart.
    pub written: BTreeSet<String>,
}

impl RoleSteps {
    /// Credentials come first, since a service restarts if its certificate is issued again.
    pub fn new(view: View<'_>, credentials: Credentials) -> Self {
        let mut nodes = BTreeMap::from_iter(
            view.observed.nodes.keys().map(|name| (name.clone(), NodeSteps::default())),
        );
        for (name, step, written) in credentials.issued {
            nodes
                .insert(name, NodeSteps { credentials: Some(step), written, ..Default::default() });
        }
        Self { nodes, created_keys: credentials.created_keys }
    }

    pub fn of(&self, node: NodeView<'_>) -> &NodeSteps {
        &self.nodes[node.name]
    }

    pub fn of_mut(&mut self, node: NodeView<'_>) -> &mut NodeSteps {
        self.nodes.get_mut(node.name).expect("every node that answered has an entry")
    }

    /// The steps after which these roles are in place on the node.
    pub fn after(&self, node: NodeView<'_>, roles: &[BuiltInRole]) -> Vec<StepId> {
        self.after_named(node, roles)
    }

    /// Like `after`, but by name, so that it covers user-defined roles.
    pub fn after_named(&self, node: NodeView<'_>, roles: &[impl AsRef<str>]) -> Vec<StepId> {
        let done = &self.of(node).roles;
        roles.iter().filter_map(|role| done.get(role.as_ref())).flatten().copied().collect()
    }
}
