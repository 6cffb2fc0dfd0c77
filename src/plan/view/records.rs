//! What the nodes' records tell of ownership, removals, restores and upgrades.

use std::collections::BTreeSet;

use super::{NodeView, View};
use crate::base::diagnostic::Diagnostic;
use crate::base::digest::Digest;
use crate::desired::{gates, kubeadm};
use crate::k8s::encryption::{EncryptionConfig, Key};
use crate::k8s::object::ObjectId;
use crate::model::Taint;
use crate::model::record::{Owned, Peer, RESTORED_PATH, RESTORING_PATH, UPGRADE_PATH, Upgrade};

impl<'a> View<'a> {
    /// Objects that the records list as owned, but that are no longer desired.
    pub fn stale_objects(&self) -> BTreeSet<ObjectId> {
        let wanted: BTreeSet<_> =
            self.desired.objects().map(|it| ObjectId::of(it).unversioned()).collect();
        let records = self.observed.nodes.values().filter_map(|state| state.record.as_ref());
        let owned = records.flat_map(|record| &record.owned.objects);
        owned.filter(|id| !wanted.contains(&id.unversioned())).cloned().collect()
    }

    /// Whether the machine was set up as a node that has since been removed.
    pub fn is_removed(&self, node: NodeView<'_>) -> bool {
        node.state.record.as_ref().is_some_and(|record| record.is_void(&self.cluster.removed))
    }

    pub fn recorded_peer(&self, name: &str) -> Option<&'a Peer> {
        let records = self.observed.nodes.values().filter_map(|state| state.record.as_ref());
        let mut peers = records.filter_map(|record| record.peers.get(name));
        peers.find(|peer| !peer.is_void(self.cluster.removed.get(name)))
    }

    pub fn owned(&self, node: NodeView<'_>) -> Owned {
        let setup = node.setup;
        let files = setup.files().filter(|file| !file.keep).map(|file| file.path.as_str());
        let credentials = setup.credentials.iter().flat_map(|credential| credential.store.paths());
        let is_control_plane = node.spec.roles.control_plane;
        Owned {
            files: files.chain(credentials).map(String::from).collect(),
            services: setup.services().map(|service| service.name.clone()).collect(),
            labels: setup.labels.keys().cloned().collect(),
            taints: node.spec.taints.iter().map(Taint::id).collect(),
            annotations: node.spec.annotations.keys().cloned().collect(),
            objects: self
                .desired
                .objects()
                .take_while(|_| is_control_plane)
                .map(ObjectId::of)
                .collect(),
            gates: if is_control_plane { gates::marks(self.cluster) } else { BTreeSet::new() },
        }
    }

    pub fn is_half_restored(&self) -> bool {
        self.observed.nodes.values().any(|state| state.files.contains_key(RESTORING_PATH))
    }

    /// The marker of a restore that this node missed, until an apply has caught it up.
    pub fn missed_restore(&self, node: NodeView<'_>) -> Option<&'a str> {
        let notes = self.control_plane().into_iter().filter_map(|it| it.state.text(RESTORED_PATH));
        notes.max().filter(|note| {
            note.split_whitespace().skip(2).any(|absent| absent == node.name)
                && node.state.text(RESTORED_PATH) != Some(note)
        })
    }

    /// Whether the upgrade to the inventory's versions has begun, and its snapshot is of this data.
    pub fn has_snapshot_of_upgrade(&self) -> bool {
        self.standing_upgrade().is_some_and(|last| {
            last.to == self.final_release() && self.running().release().as_ref() != Some(&last.from)
        })
    }

    /// The last upgrade, finished or not, unless a restore has ended it.
    pub fn standing_upgrade(&self) -> Option<Upgrade> {
        let (_, last) = self.last_upgrade().ok()??;
        let is_restored = |node: &NodeView<'_>| {
            let written = |path| node.state.files.get(path).map(|file| file.metadata.modified);
            node.state.text(UPGRADE_PATH) == Some(&last.to_text())
                && written(RESTORED_PATH) > written(UPGRADE_PATH)
        };
        (!self.nodes(|node| node.roles.etcd).iter().any(is_restored)).then_some(last)
    }

    /// The newest upgrade of which a node has the snapshot, and that node.
    pub fn last_upgrade(&self) -> Result<Option<(NodeView<'a>, Upgrade)>, Diagnostic> {
        let mut all = Vec::new();
        for node in self.all_nodes() {
            let parsed = node.state.text(UPGRADE_PATH).map(Upgrade::parse).transpose();
            let upgrade =
                parsed.map_err(|cause| Diagnostic::error(format!("{}: {cause}", node.name)))?;
            all.extend(upgrade.map(|upgrade| (node, upgrade)));
        }
        Ok(all.into_iter().max_by_key(|(_, upgrade)| upgrade.number))
    }

    pub fn encryption_key_digests(&self) -> BTreeSet<Digest> {
        self.encryption_keys().into_iter().filter_map(|key| key.digest).collect()
    }

    /// Every key that some control-plane node has.
    pub fn encryption_keys(&self) -> BTreeSet<Key> {
        let path = kubeadm::encryption_path(self.cluster);
        let files = self.control_plane().into_iter().filter_map(|node| node.state.text(&path));
        let configs = files.filter_map(|text| EncryptionConfig::parse(text).ok());
        configs.flat_map(|(config, _)| config.readers).collect()
    }
}
