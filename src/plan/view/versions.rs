//! The versions that run, and those that the inventory asks for.

use semver::Version;

use super::{NodeView, View};
use crate::desired::Component::ApiServer;
use crate::desired::{Desired, Resource};
use crate::k8s::image;
pub use crate::model::compatibility::without_suffix;
use crate::model::record::Release;
use crate::state::Observed;

/// Each list has versions and their nodes, the oldest first.
pub struct Running<'a> {
    pub api_servers: Vec<(Version, &'a str)>,
    pub etcd: Vec<(Version, &'a str)>,
}

impl Running<'_> {
    /// `None` while API servers or members differ among themselves.
    pub fn release(&self) -> Option<Release> {
        let common =
            |all: &[(Version, &str)]| (all.first()?.0 == all.last()?.0).then(|| all[0].0.clone());
        Some(Release { kubernetes: common(&self.api_servers)?, etcd: common(&self.etcd)? })
    }

    pub fn is_behind(&self, wanted: &Release) -> bool {
        is_behind(&self.api_servers, &wanted.kubernetes) || is_behind(&self.etcd, &wanted.etcd)
    }
}

/// The newest versions that have written to etcd's data, which in an unfinished upgrade the records
/// do not know yet. `None` if no node tells.
pub fn newest_release(desired: &Desired, observed: &Observed) -> Option<Release> {
    let Running { mut api_servers, mut etcd } = View::new(desired, observed).running();
    Some(Release { kubernetes: api_servers.pop()?.0, etcd: etcd.pop()?.0 })
}

pub fn is_behind(all: &[(Version, &str)], wanted: &Version) -> bool {
    all.first().is_some_and(|(oldest, _)| oldest < wanted)
}

impl<'a> View<'a> {
    pub fn wanted_release(&self) -> Release {
        Release {
            kubernetes: without_suffix(&self.cluster.kube_version),
            etcd: without_suffix(&self.cluster.etcd.version),
        }
    }

    /// Where the upgrade ends, which may take a second plan.
    pub fn final_release(&self) -> Release {
        Release { etcd: without_suffix(self.cluster.etcd.final_version()), ..self.wanted_release() }
    }

    /// The running versions. Records are only a fallback, because they are written when a run ends.
    pub fn running(&self) -> Running<'a> {
        let recorded =
            |node: NodeView<'_>, name| node.state.record.as_ref()?.versions.get(name).cloned();
        // A node that missed a restore has the versions of a cluster that is gone.
        let holders = self.nodes(|node| node.roles.control_plane || node.roles.etcd).into_iter();
        let outdated = holders.filter(|it| self.missed_restore(*it).is_some()).map(|it| it.name);
        let outdated = Vec::from_iter(outdated);
        let each = |version_on: &dyn Fn(NodeView<'a>) -> Option<Version>| {
            let nodes = self.all_nodes().into_iter();
            let mut all: Vec<_> =
                nodes.filter_map(|it| Some((without_suffix(&version_on(it)?), it.name))).collect();
            all.retain(|(_, name)| !outdated.contains(name));

            all.sort();
            all
        };

        let manifest = ApiServer.manifest_path(self.cluster);
        Running {
            api_servers: each(&|node| {
                let version = node.state.text(&manifest).and_then(image::version_in);
                version.or_else(|| recorded(node, "kubectl"))
            }),
            etcd: each(&|node| {
                let version = node.state.etcd_status.as_ref().map(|status| status.version.clone());
                version.or_else(|| recorded(node, "etcd").filter(|_| node.state.etcd_data))
            }),
        }
    }

    /// The API servers that must be upgraded before this node's kubelet:
    /// - none, if its kubelet is already current;
    /// - for a worker, every outdated server;
    /// - for a control-plane node, only its own, since its kubelet talks to no other;
    /// - but none if that kubelet's binary is damaged, since only kubelet can start the server.
    pub fn servers_to_await(&self, node: NodeView<'_>, running: &Running<'a>) -> Vec<&'a str> {
        let wanted = without_suffix(&self.cluster.kube_version);
        let older = running.api_servers.iter().filter(|(version, _)| *version < wanted);
        let mut older = Vec::from_iter(older.map(|(_, name)| *name));
        if older.is_empty() {
            return older;
        }
        let receipt = node.state.receipts.get("kubelet");
        let is_intact =
            receipt.is_some_and(|it| it.programs.values().all(|program| program.intact));
        let is_due = node.setup.resources().any(|resource| {
            matches!(resource, Resource::Binaries(it) if it.name == "kubelet"
                && !(is_intact && receipt.is_some_and(|receipt| receipt.source == it.source())))
        });
        older.retain(|name| {
            is_due && (!node.spec.roles.control_plane || *name == node.name && is_intact)
        });
        older
    }
}
