//! Whom `remove-node` is asked to take out, and whether the cluster can do without them.

use std::collections::BTreeSet;

use super::planner::{NodeView, Planner};
use super::safety::{Absence, Census, Service, Verdict};
use crate::base::diagnostic::Diagnostic;
use crate::desired::Component::{ApiServer, Etcd};
use crate::desired::urls;
use crate::model::record::Peer;
use crate::state::Member;

/// All that is left of a node, in the cluster and on its machine.
pub(super) struct Leaver<'a> {
    pub name: String,
    pub site: Option<NodeView<'a>>,
    /// As the records have it, unless it is removed already.
    pub peer: Option<&'a Peer>,
    pub member: Option<&'a Member>,
    pub is_registered: bool,
}

impl Leaver<'_> {
    pub fn is_in_cluster(&self) -> bool {
        self.peer.is_some() || self.member.is_some() || self.is_registered
    }

    fn has_healthy_member(&self) -> bool {
        self.site.is_some_and(|site| site.is_healthy(Etcd))
    }
}

/// The nodes that stay, and through which the others are taken out.
pub(super) struct Stayers<'a> {
    pub all: Vec<NodeView<'a>>,
    pub api_host: &'a str,
    pub sponsor: &'a str,
}

impl<'a> Planner<'a> {
    /// Dead members come first: without them, quorum is easier to keep.
    pub(super) fn leavers(&self, asked: &[String]) -> Result<Vec<Leaver<'a>>, Diagnostic> {
        let node_name = |asked: &String| {
            let listed = self.cluster.nodes.values().find(|node| node.host == *asked);
            listed.map_or(asked.to_lowercase(), |node| node.name.clone())
        };
        let names: BTreeSet<_> = asked.iter().map(node_name).collect();
        let mut leavers: Vec<_> =
            names.iter().map(|name| self.leaver(name)).collect::<Result<_, _>>()?;
        leavers.sort_by_key(Leaver::has_healthy_member);
        Ok(leavers)
    }

    fn leaver(&self, name: &str) -> Result<Leaver<'a>, Diagnostic> {
        let cluster = self.cluster;
        let site = self.sites(|node| node.name == name).pop();
        let peer = self.recorded_peer(name);
        let mut leaver = Leaver {
            name: name.into(),
            site,
            peer,
            member: self.member_named(name, peer),
            is_registered: self.node_object(name).is_some(),
        };
        // Whatever has its name in the cluster now is its successor.
        if site.is_some_and(|site| self.is_removed(site)) {
            leaver = Leaver { peer: None, member: None, is_registered: false, ..leaver };
        }
        let is_known = cluster.nodes.contains_key(name)
            || cluster.unplaced.contains_key(name)
            || cluster.removed.contains_key(name);
        if is_known || leaver.is_in_cluster() {
            return Ok(leaver);
        }
        Err(Diagnostic::error(format!("neither the inventory nor the cluster has a node {name:?}"))
            .hint("`bootstrap status` lists the nodes and etcd's members"))
    }

    /// Whether the machine was set up as a node that has since been removed.
    pub(super) fn is_removed(&self, site: NodeView<'_>) -> bool {
        site.state.record.as_ref().is_some_and(|record| record.is_void(&self.cluster.removed))
    }

    pub(super) fn recorded_peer(&self, name: &str) -> Option<&'a Peer> {
        let records = self.observed.nodes.values().filter_map(|state| state.record.as_ref());
        let mut peers = records.filter_map(|record| record.peers.get(name));
        peers.find(|peer| !peer.is_void(self.cluster.removed.get(name)))
    }

    /// An address that another host has taken over says nothing about this node any more.
    fn member_named(&self, name: &str, peer: Option<&Peer>) -> Option<&'a Member> {
        let (own, others): (Vec<_>, Vec<_>) =
            self.cluster.etcd_nodes().partition(|node| node.name == name);
        let recorded = peer.filter(|peer| peer.etcd).and_then(|peer| peer.access_addresses.first());
        let recorded = recorded.map(|address| urls::https(*address, urls::ETCD_PEER_PORT));
        let addresses: Vec<_> = own.into_iter().map(urls::etcd_peer).chain(recorded).collect();
        let members = self.observed.membership()?.members.iter();
        let mut free = members
            .filter(|member| others.iter().all(|node| urls::etcd_peer(node) != member.peer_url));
        let at_address = free.clone().find(|member| addresses.contains(&member.peer_url));
        at_address.or_else(|| free.find(|member| member.name == name))
    }

    pub(super) fn stayers(&self, leavers: &[Leaver<'_>]) -> Result<Stayers<'a>, Diagnostic> {
        let cluster = self.cluster;
        let stays = |name: &str| leavers.iter().all(|leaver| leaver.name != name);
        let mut all = self.sites(|node| stays(&node.name));
        all.retain(|site| site.state.record.is_some() && !self.is_removed(*site));
        if !cluster.control_plane_nodes().any(|node| stays(&node.name)) {
            return Err(Diagnostic::error("no control-plane node would be left")
                .hint("add another one first; `bootstrap reset` takes the whole cluster down"));
        }
        let mut balancers = self.census(Service::LoadBalancer);
        // One that is not listed any more may still be the only one that works.
        let is_balancer = |it: &&Leaver<'_>| {
            balancers.instances.contains_key(&it.name)
                || it.peer.is_some_and(|peer| peer.load_balancer)
        };
        let leaving = leavers.iter().find(is_balancer).filter(|_| !balancers.instances.is_empty());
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
            return Err(Diagnostic::error(
                "no load balancer would be left that works, to hold the API's address",
            )
            .hint(hint));
        }
        let working =
            |component| all.iter().find(|site| site.is_healthy(component)).map(|it| it.name);
        let sponsor = working(Etcd).ok_or_else(|| {
            Diagnostic::error("no etcd member that would stay has quorum")
                .hint("bring the members back; if most are lost for good, see `bootstrap restore`")
        })?;
        let api_host =
            working(ApiServer).filter(|_| self.observed.api.is_some()).ok_or_else(|| {
                Diagnostic::error("no API server that would stay answers")
                    .hint("repair the control plane with `bootstrap apply` first")
            })?;
        self.keeps_quorum(leavers)?;
        Ok(Stayers { all, api_host, sponsor })
    }

    fn keeps_quorum(&self, leavers: &[Leaver<'_>]) -> Result<(), Diagnostic> {
        let mut census = self.census(Service::Etcd);
        for (leaver, member) in leavers.iter().filter_map(|it| Some((it, it.member?))) {
            let voter = Census::name_of(self.cluster, member);
            if let Verdict::Unsafe(down) = census.may_stop(voter, Absence::ForGood) {
                let (name, down) = (&leaver.name, down.join(", "));
                return Err(Diagnostic::error(format!(
                    "without {name}, etcd would have no quorum: {down} cannot be seen working"
                ))
                .hint("remove or repair dead members first, and keep live ones in the inventory until they are removed"));
            }
            census.instances.remove(voter);
        }
        Ok(())
    }
}
