//! A node's `no_proxy` list, and the sources that its firewall trusts.

use std::collections::BTreeMap;
use std::net::IpAddr;

use indexmap::IndexSet;
use ipnetwork::IpNetwork;

use crate::model::{Cluster, Node, Proxy};

/// Programs disagree on the case of these variables, so each is set in both.
pub fn proxy_environment(cluster: &Cluster, proxy: &Proxy) -> BTreeMap<String, String> {
    let mut exceptions = IndexSet::new();
    if proxy.compute_exceptions {
        exceptions.extend(own_names(cluster, proxy));
    }
    exceptions.extend(proxy.further_exceptions.iter().cloned());
    let mut variables = proxy.variables.clone();
    variables.insert("no_proxy".into(), Vec::from_iter(exceptions).join(","));
    let both =
        |(name, value): (String, String)| [(name.to_uppercase(), value.clone()), (name, value)];
    variables.into_iter().flat_map(both).collect()
}

fn own_names(cluster: &Cluster, proxy: &Proxy) -> Vec<String> {
    let Cluster { dns, endpoint, network, .. } = cluster;
    let mut names = ["localhost", "127.0.0.1", "::1", "svc"].map(String::from).to_vec();
    names.extend([dns.domain.clone(), endpoint.host.clone()]);
    names.extend(endpoint.address().map(|address| address.to_string()));
    names.extend(network.service_ranges.iter().chain(&network.pod_ranges).map(ToString::to_string));
    let is_excepted =
        |node: &&Node| proxy.except_workers || node.roles.control_plane || node.roles.etcd;
    for node in cluster.nodes.values().filter(is_excepted) {
        names.push(node.name.clone());
        names.extend(node.addresses.iter().chain(&node.access_addresses).map(ToString::to_string));
    }
    names
}

/// All node addresses, including nodes that left the inventory, and the pod CIDRs.
pub(super) fn trusted_sources(cluster: &Cluster) -> IndexSet<String> {
    let listed = cluster.nodes.values().map(|node| (&node.addresses, &node.access_addresses));
    let departed = cluster.departed.values().map(|peer| (&peer.addresses, &peer.access_addresses));
    let addresses = listed.chain(departed).flat_map(|(own, access)| own.iter().chain(access));
    let ranges = cluster.network.pod_ranges.iter().map(IpNetwork::to_string);
    addresses.map(IpAddr::to_string).chain(ranges).collect()
}
