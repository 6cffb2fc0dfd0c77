//! The template variables of the hardening settings.

use std::collections::BTreeMap;
use std::net::IpAddr;

use indexmap::IndexSet;
use ipnetwork::IpNetwork;
use serde::Serialize;

use super::network_access;
use crate::k8s::pki::encoded_san;
use crate::model::hardening::{ClusterHardening, KubeletPeers, NodeHardening};
use crate::model::{Cluster, Machine, Node};

#[derive(Serialize)]
pub(super) struct Variables {
    slice: Option<String>,
    enforced_cgroups: Vec<String>,
    /// The values of kubelet's `IPAddressAllow=`; empty if it may talk to any address.
    kubelet_peers: Vec<String>,
    etcd_owns_data: bool,
    /// By node: the SANs that its serving CSR may have, as DER in hexadecimal. Empty unless this
    /// node approves CSRs.
    approvable: BTreeMap<String, Vec<String>>,
}

pub(super) fn of(cluster: &Cluster, node: &Node, machine: &Machine) -> Variables {
    let (shared, own) = (cluster.get::<ClusterHardening>(), machine.get::<NodeHardening>());
    let sans =
        |node: &Node| (node.name.clone(), node.names().iter().map(|it| encoded_san(it)).collect());
    let approves = shared.csr_approver && node.roles.control_plane;
    Variables {
        slice: own.slice,
        enforced_cgroups: own.enforced_cgroups,
        kubelet_peers: own
            .kubelet_peers
            .map(|it| kubelet_peers(cluster, node, it))
            .unwrap_or_default(),
        etcd_owns_data: shared.etcd_owns_data,
        approvable: if approves {
            cluster.kubernetes_nodes().map(sans).collect()
        } else {
            BTreeMap::new()
        },
    }
}

/// Adds what kubelet cannot work without: the API, the API servers that call it, and the pods that
/// it probes. An address within a listed CIDR is left out, so that a new node there changes no unit.
fn kubelet_peers(cluster: &Cluster, node: &Node, peers: KubeletPeers) -> Vec<String> {
    let listed = match peers {
        KubeletPeers::Listed(words) => words,
        KubeletPeers::AllNodes => ["link-local".into()]
            .into_iter()
            .chain(network_access::trusted_sources(cluster))
            .collect(),
    };
    let cidrs = Vec::from_iter(listed.iter().filter_map(|word| word.parse::<IpNetwork>().ok()));
    let is_missing = |address: &IpAddr| !cidrs.iter().any(|cidr| cidr.contains(*address));
    let nodes = cluster.control_plane_nodes().chain([node]);
    let addresses = nodes.flat_map(|it| it.addresses.iter().chain(&it.access_addresses)).copied();
    let addresses = addresses.chain(cluster.endpoint.address()).filter(is_missing);

    let mut all = IndexSet::from(["localhost".to_owned()]);
    all.extend(listed);
    all.extend(cluster.network.pod_ranges.iter().map(IpNetwork::to_string));
    all.extend(addresses.map(|address| address.to_string()));
    all.into_iter().collect()
}
