//! Ports that are already in use, and ports that other nodes cannot reach.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use super::{Examination, Finding, Subject, subjects};
use crate::desired::Desired;
use crate::desired::urls::{ETCD_CLIENT_PORT, ETCD_PEER_PORT};
use crate::model::{Balancer, Check, Cluster, Facts, Machine, Node};

const HAPROXY: &str = "haproxy";

fn kubelet_port(machine: &Machine, field: &str, default: u16) -> u16 {
    let port = machine.kubelet.config.get(field).and_then(|port| port.as_u64());
    port.and_then(|port| port.try_into().ok()).unwrap_or(default)
}

/// Each port that the node will listen on, with its component.
pub(super) fn needed(
    cluster: &Cluster,
    node: &Node,
    machine: &Machine,
) -> Vec<(u16, &'static str)> {
    let roles = node.roles;
    let balances = match cluster.endpoint.balancer {
        Balancer::Local => roles.worker && !roles.control_plane,
        _ => roles.load_balancer,
    };
    let kube_proxy = |field| node.kube_proxy.as_ref().is_some_and(|it| !it.contains_key(field));
    let metrics = cluster.etcd.metrics_port.filter(|port| !cluster.etcd.stacked || *port != 2381);
    let ports = [
        (roles.etcd, ETCD_CLIENT_PORT, "etcd"),
        (roles.etcd, ETCD_PEER_PORT, "etcd"),
        (roles.etcd && cluster.etcd.stacked, 2381, "etcd"),
        (roles.etcd && metrics.is_some(), metrics.unwrap_or_default(), "etcd"),
        (roles.control_plane, cluster.control_plane.api_port, "the API server"),
        (roles.control_plane, 10257, "the controller manager"),
        (roles.control_plane, 10259, "the scheduler"),
        (roles.kubernetes(), kubelet_port(machine, "healthzPort", 10248), "kubelet"),
        (roles.kubernetes(), kubelet_port(machine, "port", 10250), "kubelet"),
        (kube_proxy("metricsBindAddress"), 10249, "kube-proxy"),
        (kube_proxy("healthzBindAddress"), 10256, "kube-proxy"),
        (balances, cluster.endpoint.port, HAPROXY),
    ];
    ports.into_iter().filter_map(|(applies, port, user)| applies.then_some((port, user))).collect()
}

pub(super) fn taken(cluster: &Cluster, subject: Subject<'_>, found: &Examination) -> Vec<Finding> {
    let clash = |(port, user): (u16, &str)| {
        // The distribution's haproxy is the one that gets configured.
        let is_ours = |process: &String| user == HAPROXY && process == HAPROXY;
        let process = found.listeners.get(&port).filter(|process| !is_ours(process))?;
        let process = if process.is_empty() { "a process" } else { process };
        let problem = format!("has {process} listening on port {port}, which {user} needs");
        Some(subject.finding(Check::Ports, problem, "stop it"))
    };
    needed(cluster, subject.node, subject.machine).into_iter().filter_map(clash).collect()
}

/// A connection that the cluster will need.
pub struct Dial<'a> {
    pub from: &'a Node,
    pub to: &'a Node,
    pub port: u16,
    purpose: &'static str,
    /// Whether `to`, and not only `from`, is a new machine.
    to_is_new: bool,
}

impl Dial<'_> {
    pub fn address(&self) -> SocketAddr {
        SocketAddr::new(self.to.access_address(), self.port)
    }
}

/// The connections to test: those with a new machine at either end. The number per worker does not
/// grow with the cluster.
pub fn dials<'a>(desired: &'a Desired, facts: &'a BTreeMap<String, Facts>) -> Vec<Dial<'a>> {
    between(&desired.cluster, &subjects(desired, facts))
}

fn between<'a>(cluster: &Cluster, subjects: &[Subject<'a>]) -> Vec<Dial<'a>> {
    let mut dials = Vec::new();
    let mut add = |from: Subject<'a>, to: Subject<'a>, port, purpose| {
        let to_is_new = to.facts.record.is_none();
        // Pointless if apply is about to open the firewall of `to`.
        let is_moot = to.machine.system.firewall.is_some() || from.node.name == to.node.name;
        let is_waived = from.waives(Check::Reach) || to.waives(Check::Reach);
        if (to_is_new || from.facts.record.is_none()) && !is_moot && !is_waived {
            dials.push(Dial { from: from.node, to: to.node, port, purpose, to_is_new });
        }
    };
    let servers: Vec<_> = subjects.iter().filter(|it| it.node.roles.control_plane).collect();
    let members: Vec<_> = subjects.iter().filter(|it| it.node.roles.etcd).collect();
    let mut kubelet_clients = servers.iter().cycle();
    for &subject in subjects {
        let roles = subject.node.roles;
        for &&member in &members {
            if roles.etcd {
                add(subject, member, ETCD_PEER_PORT, "etcd's peer port");
            }
            if roles.etcd || roles.control_plane {
                add(subject, member, ETCD_CLIENT_PORT, "etcd's client port");
            }
        }
        let is_local = cluster.endpoint.balancer == Balancer::Local;
        if roles.control_plane || roles.load_balancer || (roles.worker && is_local) {
            for &&server in &servers {
                add(subject, server, cluster.control_plane.api_port, "the API server's port");
            }
        }
        if let Some(&&server) = kubelet_clients.next().filter(|_| roles.kubernetes()) {
            add(server, subject, kubelet_port(subject.machine, "port", 10250), "kubelet's port");
        }
    }
    dials
}

pub(super) fn blocked(
    cluster: &Cluster,
    subjects: &[Subject<'_>],
    examinations: &BTreeMap<String, Examination>,
) -> Vec<Finding> {
    // The callers that failed, keyed by the new machine and the unreachable target.
    let mut failures: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for dial in between(cluster, subjects) {
        let blocked = examinations.get(&dial.from.name).map(|found| &found.blocked);
        if let Some(cause) = blocked.and_then(|blocked| blocked.get(&dial.address())) {
            let blamed = if dial.to_is_new { dial.to } else { dial.from };
            let key = (&blamed.name, &dial.to.name, dial.address(), dial.purpose, cause);
            failures.entry(key).or_default().push(&dial.from.name);
        }
    }
    let finding = |((node, to, address, purpose, cause), from): ((&String, _, _, _, _), Vec<_>)| {
        let problem = match &from[..] {
            _ if node != to => format!("cannot reach {purpose} on {to}, {address}: {cause}"),
            [one] => format!("cannot be reached from {one} at {purpose}, {address}: {cause}"),
            [first, others @ ..] => format!(
                "cannot be reached from {first} and {} more at {purpose}, {address}: {cause}",
                others.len()
            ),
            [] => unreachable!("an entry has a caller"),
        };
        let remedy = "open it in the firewalls between them".into();
        Finding { node: node.clone(), check: Check::Reach, problem, remedy }
    };
    failures.into_iter().map(finding).collect()
}
