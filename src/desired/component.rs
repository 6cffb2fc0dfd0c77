//! The control-plane components, which run as static pods.

use serde::Serialize;

use crate::model::{Cluster, ComponentSettings, Node};

/// In the order in which changes to them roll out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Component {
    Etcd,
    ApiServer,
    ControllerManager,
    Scheduler,
}

impl Component {
    pub const ALL: [Self; 4] =
        [Self::Etcd, Self::ApiServer, Self::ControllerManager, Self::Scheduler];

    /// The name of its container, manifest and patch target.
    pub fn name(self) -> &'static str {
        match self {
            Self::Etcd => "etcd",
            Self::ApiServer => "kube-apiserver",
            Self::ControllerManager => "kube-controller-manager",
            Self::Scheduler => "kube-scheduler",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|component| component.name() == name)
    }

    /// The components that run as static pods on the node.
    pub fn on(cluster: &Cluster, node: &Node) -> impl Iterator<Item = Self> + use<> {
        let (control_plane, stacked) = (node.roles.control_plane, cluster.etcd.stacked);
        Self::ALL
            .into_iter()
            .filter(move |component| control_plane && (stacked || *component != Self::Etcd))
    }

    pub fn manifest_path(self, cluster: &Cluster) -> String {
        format!("{}/{}.yaml", cluster.paths.manifest_dir, self.name())
    }

    pub fn settings(self, cluster: &Cluster) -> Option<&ComponentSettings> {
        match self {
            Self::Etcd => None,
            Self::ApiServer => Some(&cluster.control_plane.api_server),
            Self::ControllerManager => Some(&cluster.control_plane.controller_manager),
            Self::Scheduler => Some(&cluster.control_plane.scheduler),
        }
    }
}

impl std::fmt::Display for Component {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}
