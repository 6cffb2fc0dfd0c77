//! A node's roles in the cluster.

use serde::Serialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Roles {
    pub control_plane: bool,
    pub worker: bool,
    pub etcd: bool,
    pub load_balancer: bool,
    pub route_reflector: bool,
}

impl Roles {
    /// Whether the API depends on the node.
    pub(crate) fn is_vital(self) -> bool {
        self.control_plane || self.etcd || self.load_balancer
    }

    /// Whether the node runs a kubelet.
    pub fn kubernetes(self) -> bool {
        self.control_plane || self.worker || self.route_reflector
    }
}
