//! Each node's addresses, and checks for conflicts between them.

use std::collections::HashMap;
use std::net::IpAddr;

use ipnetwork::IpNetwork;

use super::facts::holder;
use super::live::{Live, list};
use super::network::{Family, Ranges};
use crate::base::diagnostic::{Diagnostic, Origin};
use crate::model::{Balancer, Endpoint};
use crate::spec::connection;
use crate::spec::hosts::Host;
use crate::spec::reader::{Reader, Settings};
use crate::spec::variables::{self as var, Variable};

/// A host's `ip` and `access_ip` in one IP family.
#[derive(Clone, Copy)]
pub struct Pair {
    family: &'static Family,
    pub own: IpAddr,
    pub access: IpAddr,
}

pub struct Placed<'a> {
    pub host: &'a Host,
    /// The primary family first. Empty if the host's addresses are unknown or invalid.
    pub pairs: Vec<Pair>,
}

pub fn read<'a>(
    reader: &Reader<'a>,
    live: &Live,
    ranges: &Ranges,
    endpoint: &Endpoint,
) -> Vec<Placed<'a>> {
    let mut owners = Owners { reader, ranges, by_address: HashMap::new() };
    let mut placed = Vec::new();
    for host in reader.hosts {
        let settings = reader.host(host);
        // Dedicated etcd and load balancer hosts need only the primary family.
        let needed = if host.roles.kubernetes() { ranges.0.len() } else { 1 };
        let stacks = ranges.0.iter().take(needed);
        let pairs: Vec<_> = stacks.map(|stack| pair(settings, live, host, stack.family)).collect();
        for pair in pairs.iter().flatten() {
            owners.claim(host, pair.own, pair.family.ip);
            owners.claim(host, pair.access, pair.family.access_ip);
        }
        let ssh = connection::first::<String>(settings, &connection::ADDRESS);
        if let Ok(address) = ssh.as_ref().unwrap_or(&host.name).parse() {
            let variable =
                connection::ADDRESS.into_iter().find(|variable| settings.is_set(variable));
            let place = || variable.map_or("its name".into(), |variable| settings.place(variable));
            ranges.keep_out(settings, address, || {
                format!("the SSH address of {} ({})", host.name, place())
            });
        }
        placed.push(Placed {
            host,
            pairs: pairs.into_iter().collect::<Option<_>>().unwrap_or_default(),
        });
    }

    if let Balancer::Virtual { address, .. } = endpoint.balancer {
        if let Some((host, variable)) = owners.by_address.get(&address) {
            let problem =
                format!("has the address {address}, which is {}", owners.describe(host, variable));
            reader.cluster().refuse(&var::loadbalancer_apiserver, problem, "choose an unused VIP");
        }
        check_vip_subnet(reader, live, &placed, address);
    }
    check_routes(reader, live, &placed, ranges);
    placed
}

/// Resolves a host's addresses in one IP family. The node IP is the first of:
///
/// 1. `ip` (or `ip6`) from the inventory;
/// 2. the address in the node records;
/// 3. the source address of the host's default route.
///
/// Returns `None` if there is none yet, or (with an error) if the address is not routable, is not
/// on any of the host's interfaces, or differs from the one that the node was provisioned with.
fn pair(settings: Settings, live: &Live, host: &Host, family: &'static Family) -> Option<Pair> {
    let of_family =
        |addresses: &[IpAddr]| addresses.iter().copied().find(|address| family.holds(*address));
    let (facts, name) = (live.facts(host), &host.name);
    let recorded = live.peers.get(host.node.as_str()).and_then(|peer| {
        Some(Pair {
            family,
            own: of_family(&peer.addresses)?,
            access: of_family(&peer.access_addresses)?,
        })
    });
    // An unprovisioned machine may replace a node that had a different address.
    let bare = facts.filter(|facts| facts.record.is_none());
    let recorded =
        recorded.filter(|recorded| bare.is_none_or(|facts| holder(facts, recorded.own).is_some()));
    let refuse = |variable, message: String, hint: String| {
        settings
            .reader
            .report(Diagnostic::error(message).at(origin(settings, host, variable)).hint(hint));
    };

    let (own, access) = (settings.get(family.ip), settings.get(family.access_ip));
    let default = || of_family(&facts?.default_addresses);
    let Some(own) = own.or(recorded.map(|recorded| recorded.own)).or_else(default) else {
        if facts.is_some() && !settings.is_set(family.ip) {
            let message =
                format!("{name} has no {} default route to take its address from", family.name);
            refuse(family.ip, message, format!("set `{}` for it", family.ip.name));
        } else if !settings.is_set(family.ip) {
            settings.reader.amend(|report| _ = report.waiting.insert(family.ip.name));
        }
        return None;
    };
    let access = match access {
        None if settings.waits(family.access_ip) => recorded.map(|recorded| recorded.access)?,
        access => access.unwrap_or(own),
    };

    for (variable, address, before) in [
        (family.ip, own, recorded.map(|recorded| recorded.own)),
        (family.access_ip, access, recorded.map(|recorded| recorded.access)),
    ] {
        if address.is_loopback() || address.is_unspecified() || address.is_multicast() {
            let hint =
                format!("set `{}` to an address that the other nodes can reach", variable.name);
            refuse(variable, format!("{address} is not a valid node IP for {name}"), hint);
            return None;
        } else if let Some(before) = before.filter(|before| *before != address && bare.is_none()) {
            refuse(
                variable,
                format!(
                    "{name} was provisioned with the IP {before}, which cannot change to {address}"
                ),
                format!(
                    "it is used in certificates, routes and etcd membership: set `{}: {before}`",
                    variable.name
                ),
            );
            return None;
        }
    }
    if let Some(facts) = facts.filter(|facts| holder(facts, own).is_none()) {
        let addresses = facts.addresses.iter().map(|(_, network)| network.ip());
        let usable: Vec<_> =
            addresses.filter(|address| family.holds(*address) && !address.is_loopback()).collect();
        let hint = match recorded {
            Some(_) => {
                "a node's IP cannot change after provisioning: restore it on the host".into()
            }
            None => format!("set `{}` to one of its addresses: {}", family.ip.name, list(&usable)),
        };
        refuse(family.ip, format!("{name} does not have the address {own}"), hint);
        return None;
    }
    Some(Pair { family, own, access })
}

fn origin(settings: Settings, host: &Host, variable: &'static Variable) -> Option<Origin> {
    settings.origin(variable).or_else(|| settings.reader.inventory.host_origin(&host.name))
}

/// Tracks which host uses each address, to detect duplicates.
struct Owners<'r, 'a> {
    reader: &'r Reader<'a>,
    ranges: &'r Ranges,
    by_address: HashMap<IpAddr, (&'a Host, &'static Variable)>,
}

impl<'a> Owners<'_, 'a> {
    fn claim(&mut self, host: &'a Host, address: IpAddr, variable: &'static Variable) {
        let settings = self.reader.host(host);
        let (owner, source) = *self.by_address.entry(address).or_insert((host, variable));
        self.ranges.keep_out(settings, address, || self.describe(host, variable));
        let implied = variable.name.starts_with("access") && !settings.is_set(variable);
        if owner.name == host.name || implied {
            return;
        }
        let hint = match settings.is_set(variable) {
            true => "give each host a unique address".into(),
            false => format!(
                "their default routes may lead to a NAT, as in Vagrant: \
                 set `{}` to each host's address on the network that they share",
                variable.name
            ),
        };
        let (first, second) = (self.describe(owner, source), self.describe(host, variable));
        let error = Diagnostic::error(format!("{address} is {first}, and also {second}"));
        self.reader.report(error.at(origin(settings, host, variable)).hint(hint));
    }

    fn describe(&self, host: &'a Host, variable: &'static Variable) -> String {
        let settings = self.reader.host(host);
        match settings.is_set(variable) {
            true => format!("the address of {} ({})", host.name, settings.place(variable)),
            false => format!("the address of {} (`{}` is unset)", host.name, variable.name),
        }
    }
}

fn subnet(live: &Live, host: &Host, address: IpAddr) -> Option<IpNetwork> {
    let facts = live.facts(host)?;
    let (interface, _) = holder(facts, address)?;
    // The address may be a /32 on an interface that also has the real subnet: take the widest.
    let around = facts
        .addresses
        .iter()
        .filter(|(name, network)| name == interface && network.contains(address));
    let widest = around.map(|(_, network)| *network).min_by_key(IpNetwork::prefix)?;
    IpNetwork::new(widest.network(), widest.prefix()).ok()
}

fn check_vip_subnet(reader: &Reader, live: &Live, placed: &[Placed], address: IpAddr) {
    let balancers = placed.iter().filter(|placed| placed.host.roles.load_balancer);
    let mut subnets = balancers
        .filter_map(|Placed { host, pairs }| Some((host, subnet(live, host, pairs.first()?.own)?)));
    if let Some((host, subnet)) = subnets.find(|(_, subnet)| !subnet.contains(address)) {
        reader.cluster().refuse(
            &var::loadbalancer_apiserver,
            format!(
                "has the VIP {address}, which is outside the subnet of {} ({subnet})",
                host.name
            ),
            "choose an unused address in the load balancers' subnet",
        );
    }
}

/// Direct routing needs all nodes in one subnet, because a route's gateway must be on-link.
fn check_routes(reader: &Reader, live: &Live, placed: &[Placed], ranges: &Ranges) {
    let Some((variable, tunnel)) = super::cni::direct_routing(reader.cluster()) else { return };
    for index in 0..ranges.0.len() {
        let nodes = placed.iter().filter(|placed| placed.host.roles.kubernetes());
        let nodes = nodes.filter_map(|placed| Some((placed.pairs.get(index)?.own, placed.host)));
        // A subnet that contains the lowest and the highest address contains them all.
        let ends =
            [nodes.clone().min_by_key(|node| node.0), nodes.clone().max_by_key(|node| node.0)];
        let mut apart = nodes.filter_map(|(address, host)| {
            let subnet = subnet(live, host, address)?;
            Some((
                host,
                subnet,
                ends.into_iter().flatten().find(|(end, _)| !subnet.contains(*end))?,
            ))
        });
        if let Some((host, subnet, (address, other))) = apart.next() {
            reader.cluster().refuse(
                variable,
                format!(
                    "routes pods directly between nodes, but {} ({address}) is outside the subnet of {} ({subnet})",
                    other.name, host.name
                ),
                format!("set `{tunnel}`, which works across subnets, or set `{}` to each node's address on a network that they share", ranges.0[index].family.ip.name),
            );
        }
    }
}
