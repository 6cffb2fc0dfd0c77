//! What the nodes' facts and records say about the cluster as it runs.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;

use semver::Version;

use crate::base::diagnostic::Diagnostic;
use crate::model::record::{self, Identity, Peer, Record, Removals};
use crate::model::{ADDON_PREFIX, Facts};
use crate::spec::hosts::Host;
use crate::spec::reader::Settings;
use crate::spec::variables::{self as var, Variable};

pub struct Live<'a> {
    /// `None` if facts were not gathered.
    facts: Option<&'a BTreeMap<String, Facts>>,
    listed: HashSet<&'a str>,
    /// By node name. Excludes removed nodes and machines provisioned under another name.
    records: BTreeMap<&'a str, &'a Record>,
    /// Each node as described by its own record, or else by another node's.
    pub peers: BTreeMap<&'a str, &'a Peer>,
    pub removed: Removals,
}

impl<'a> Live<'a> {
    pub fn new(hosts: &'a [Host], facts: Option<&'a BTreeMap<String, Facts>>) -> Self {
        let record = |host: &'a Host| {
            let record = facts?.get(&host.node)?.record.as_ref()?;
            (record.node == host.node).then_some((host.node.as_str(), record))
        };
        let mut records: BTreeMap<_, _> = hosts.iter().filter_map(record).collect();
        let removed = record::removals(records.values().copied());
        records.retain(|_, record| !record.is_void(&removed));
        let own =
            records.iter().filter_map(|(node, record)| Some((*node, record.peers.get(*node)?)));
        let mut peers: BTreeMap<_, _> = own.collect();
        for (node, peer) in records.values().flat_map(|record| &record.peers) {
            if !peer.is_void(removed.get(node)) {
                peers.entry(node.as_str()).or_insert(peer);
            }
        }
        Self {
            facts,
            listed: hosts.iter().map(|host| host.node.as_str()).collect(),
            records,
            peers,
            removed,
        }
    }

    pub fn asked(&self) -> bool {
        self.facts.is_some()
    }

    pub fn facts(&self, host: &Host) -> Option<&'a Facts> {
        self.facts?.get(&host.node)
    }

    pub fn record(&self, host: &Host) -> Option<&'a Record> {
        self.records.get(host.node.as_str()).copied()
    }

    /// The nodes that run a component, with its version on each.
    fn versions(&self, component: &str) -> impl Iterator<Item = (&'a str, &'a Version)> {
        self.records
            .iter()
            .filter_map(move |(node, record)| Some((*node, record.versions.get(component)?)))
    }

    /// The release of each add-on that the cluster runs.
    pub fn addons(&self) -> BTreeMap<String, Version> {
        let all = self.records.values().flat_map(|record| record.versions.keys());
        let oldest =
            |key: &String| Some((key.strip_prefix(ADDON_PREFIX)?.into(), self.oldest(key)?));
        all.filter_map(oldest).collect()
    }

    pub fn oldest(&self, component: &str) -> Option<Version> {
        self.versions(component).map(|(_, version)| version).min().cloned()
    }

    /// The digest with which a release was installed, on this host or else on the control plane.
    pub fn published(&self, host: &Host, release: &str) -> Option<crate::base::digest::Digest> {
        let is_control_plane = |node: &str| self.peers.get(node).is_some_and(|it| it.control_plane);
        let others = self.records.values().copied().filter(|record| is_control_plane(&record.node));
        self.record(host)
            .into_iter()
            .chain(others)
            .find_map(|it| it.published.get(release).copied())
    }

    pub fn departed(&self) -> BTreeMap<String, Peer> {
        let departed = self.peers.iter().filter(|(node, _)| !self.listed.contains(*node));
        departed.map(|(node, peer)| (node.to_string(), Peer::clone(peer))).collect()
    }

    pub fn check_name(&self, settings: Settings, host: &Host) {
        let record = self.facts(host).and_then(|facts| facts.record.as_ref());
        if let Some(Record { node, .. }) = record.filter(|record| record.node != host.node) {
            settings.reader.report(
                Diagnostic::error(format!(
                    "the machine listed as {} was provisioned as node {node}",
                    host.name
                ))
                .at(settings.reader.inventory.host_origin(&host.name))
                .hint(format!(
                    "a node's name is in its certificates and cannot change: \
                         check `ansible_host`, or rename the host back to {node}"
                )),
            );
        }
    }

    /// Rejects changes to settings that are immutable on a live cluster.
    pub fn check_identity(&self, settings: Settings, wanted: &Identity) {
        for (index, (variable, reason, value)) in immutable(wanted).into_iter().enumerate() {
            let mut recorded = self.records.iter().map(|(node, record)| {
                (node, std::mem::take(&mut immutable(&record.cluster)[index].2))
            });
            if let Some((node, running)) = recorded.find(|(_, running)| *running != value) {
                settings.refuse(
                    variable,
                    format!("cannot change on a live cluster: {node} was created with {running}, not {value}"),
                    format!("{reason}; revert it, or build a new cluster"),
                );
            }
        }
    }
}

fn immutable(identity: &Identity) -> [(&'static Variable, &'static str, String); 8] {
    let topology = if identity.stacked_etcd { "kubeadm" } else { "host" };
    let in_use = "running components read their files from there";
    [
        (
            &var::kube_service_addresses,
            "every ClusterIP is allocated from it",
            list(&identity.service_ranges),
        ),
        (
            &var::kube_pods_subnet,
            "every node's podCIDR and every pod IP is allocated from it",
            list(&identity.pod_ranges),
        ),
        (
            &var::dns_domain,
            "it is in certificates, tokens and every pod",
            identity.dns_domain.clone(),
        ),
        (&var::etcd_deployment_type, "etcd's members would have to move", topology.into()),
        (&var::kube_config_dir, in_use, identity.config_dir.clone()),
        (&var::kube_cert_dir, in_use, identity.cert_dir.clone()),
        (&var::etcd_cert_dir, in_use, identity.etcd_cert_dir.clone()),
        (&var::etcd_data_dir, "etcd would start without its data", identity.etcd_data_dir.clone()),
    ]
}

pub fn list(items: &[impl Display]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(",")
}
