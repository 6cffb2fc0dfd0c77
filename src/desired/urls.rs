//! Where a node's servers are reached.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use crate::model::{Cluster, Node};

pub const ETCD_CLIENT_PORT: u16 = 2379;
pub const ETCD_PEER_PORT: u16 = 2380;

pub fn https(address: IpAddr, port: u16) -> String {
    format!("https://{}", SocketAddr::new(address, port))
}

/// The node's API server, as the node itself dials it.
pub fn api_server(cluster: &Cluster, node: &Node) -> String {
    https(node.address(), cluster.control_plane.api_port)
}

pub fn etcd_client(node: &Node) -> String {
    https(node.access_address(), ETCD_CLIENT_PORT)
}

/// The node's etcd member, on loopback. kubeadm picks the loopback address of the node's family.
pub(crate) fn etcd_local(cluster: &Cluster, node: &Node) -> String {
    let is_ipv6 = cluster.etcd.stacked && node.address().is_ipv6();
    let loopback = if is_ipv6 { Ipv6Addr::LOCALHOST.into() } else { Ipv4Addr::LOCALHOST.into() };
    https(loopback, ETCD_CLIENT_PORT)
}

pub fn etcd_peer(node: &Node) -> String {
    https(node.access_address(), ETCD_PEER_PORT)
}
