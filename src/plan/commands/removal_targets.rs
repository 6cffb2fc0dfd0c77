//! Resolves the nodes named to `remove-node`, and checks that the cluster survives without them.

use std::collections::BTreeSet;

use crate::base::diagnostic::Diagnostic;
use crate::desired::Component::{ApiServer, Etcd};
use crate::desired::urls;
use crate::model::record::Peer;
use crate::plan::safety::{Absence, Census, Service, Verdict};
use crate::plan::view::{NodeView, View};
use crate::state::Member;

/// All that is left of a node, in the cluster and on its machine.
pub struct RemovalTarget<'a> {
    pub name: String,
    pub node: Option<NodeView<'a>>,
    /// As the records have it, unless it is removed already.
    pub peer: Option<&'a Peer>,
    pub member: Option<&'a Member>,
    pub is_registered: bool,
}

impl RemovalTarget<'_> {
    pub fn is_in_cluster(&self) -> bool {
        self.peer.is_some() || self.member.is_some() || self.is_registered
    }

    fn has_healthy_member(&self) -> bool {
        self.node.is_some_and(|node| node.is_healthy(Etcd))
    }
}

/// The nodes that stay. `api_host` runs the removal's kubectl commands, and `via` its etcdctl ones.
pub struct Remaining<'a> {
    pub all: Vec<NodeView<'a>>,
    pub api_host: &'a str,
    pub via: &'a str,
}

/// Dead members come first: without them, quorum is easier to keep.
pub fn find<'a>(view: View<'a>, asked: &[String]) -> Result<Vec<RemovalTarget<'a>>, Diagnostic> {
    let node_name = |asked: &String| {
        let listed = view.cluster.nodes.values().find(|node| node.host == *asked);
        listed.map_or(asked.to_lowercase(), |node| node.name.clone())
    };
    let names: BTreeSet<_> = asked.iter().map(node_name).collect();
    let mut targets: Vec<_> =
        names.iter().map(|name| find_one(view, name)).collect::<Result<_, _>>()?;
    targets.sort_by_key(RemovalTarget::has_healthy_member);
    Ok(targets)
}

fn find_one<'a>(view: View<'a>, name: &str) -> Result<RemovalTarget<'a>, Diagnostic> {
    let cluster = view.cluster;
    let node = view.nodes(|node| node.name == name).pop();
    let peer = view.recorded_peer(name);
    let mut target = RemovalTarget {
        name: name.into(),
        node,
        peer,
        member: member_named(view, name, peer),
        is_registered: view.node_object(name).is_some(),
    };
    // This machine was already removed; any node of that name is its replacement.
    if node.is_some_and(|node| view.is_removed(node)) {
        target = RemovalTarget { peer: None, member: None, is_registered: false, ..target };
    }
    let is_known = cluster.nodes.contains_key(name)
        || cluster.unplaced.contains_key(name)
        || cluster.removed.contains_key(name);
    if is_known || target.is_in_cluster() {
        return Ok(target);
    }
    Err(Diagnostic::error(format!("neither the inventory nor the cluster has a node {name:?}"))
        .hint("`bootstrap status` lists the nodes and etcd's members"))
}

/// Finds the node's etcd member by peer URL, or else by name. Ignores members at an address that
/// another inventory host now has.
fn member_named<'a>(view: View<'a>, name: &str, peer: Option<&Peer>) -> Option<&'a Member> {
    let (own, others): (Vec<_>, Vec<_>) =
        view.cluster.etcd_nodes().partition(|node| node.name == name);
    let recorded = peer.filter(|peer| peer.etcd).and_then(|peer| peer.access_addresses.first());
    let recorded = recorded.map(|address| urls::https(*address, urls::ETCD_PEER_PORT));
    let addresses: Vec<_> = own.into_iter().map(urls::etcd_peer).chain(recorded).collect();
    let members = view.observed.membership()?.members.iter();
    let mut free =
        members.filter(|member| others.iter().all(|node| urls::etcd_peer(node) != member.peer_url));
    let at_address = free.clone().find(|member| addresses.contains(&member.peer_url));
    at_address.or_else(|| free.find(|member| member.name == name))
}

pub fn remaining<'a>(
    view: View<'a>,
    targets: &[RemovalTarget<'_>],
) -> Result<Remaining<'a>, Diagnostic> {
    let cluster = view.cluster;
    let stays = |name: &str| targets.iter().all(|target| target.name != name);
    let mut all = view.nodes(|node| stays(&node.name));
    all.retain(|node| node.state.record.is_some() && !view.is_removed(*node));
    if !cluster.control_plane_nodes().any(|node| stays(&node.name)) {
        return Err(Diagnostic::error("no control-plane node would be left")
            .hint("add another one first, or destroy the whole cluster with `bootstrap reset`"));
    }
    let mut balancers = view.census(Service::LoadBalancer);
    // A load balancer that left the inventory may still be the only healthy one.
    let is_balancer = |it: &&RemovalTarget<'_>| {
        balancers.instances.contains_key(&it.name) || it.peer.is_some_and(|peer| peer.load_balancer)
    };
    let leaving = targets.iter().find(is_balancer).filter(|_| !balancers.instances.is_empty());
    balancers.instances.retain(|name, _| stays(name));
    if let Some(Verdict::Unsafe(others)) =
        leaving.map(|it| balancers.may_stop(&it.name, Absence::ForGood))
    {
        let hint = match &others[..] {
            [] => "add a host to `kube_load_balancer` and apply first".into(),
            _ => {
                format!("repair the one on {} with `bootstrap apply` first", others.join(", "))
            }
        };
        return Err(
            Diagnostic::error("no healthy load balancer would be left to hold the VIP").hint(hint)
        );
    }
    let working = |component| all.iter().find(|node| node.is_healthy(component)).map(|it| it.name);
    let via = working(Etcd).ok_or_else(|| {
        Diagnostic::error("none of the remaining etcd members has quorum")
            .hint("bring the members back; if most are lost for good, see `bootstrap restore`")
    })?;
    let api_host = working(ApiServer).filter(|_| view.observed.api.is_some()).ok_or_else(|| {
        Diagnostic::error("none of the remaining API servers is reachable")
            .hint("repair the control plane with `bootstrap apply` first")
    })?;
    keeps_quorum(view, targets)?;
    Ok(Remaining { all, api_host, via })
}

fn keeps_quorum(view: View<'_>, targets: &[RemovalTarget<'_>]) -> Result<(), Diagnostic> {
    let mut census = view.census(Service::Etcd);
    for (target, member) in targets.iter().filter_map(|it| Some((it, it.member?))) {
        let voter = Census::name_of(view.cluster, member);
        if let Verdict::Unsafe(down) = census.may_stop(voter, Absence::ForGood) {
            let (name, down) = (&target.name, down.join(", "));
            return Err(Diagnostic::error(format!(
                "without {name}, etcd would have no quorum: {down} is unhealthy or unreachable"
            ))
            .hint(
                "remove or repair dead members first, and keep live ones in the \
                    inventory until they are removed",
            ));
        }
        census.instances.remove(voter);
    }
    Ok(())
}
