//! The pod and service CIDRs.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnetwork::IpNetwork;

use crate::base::diagnostic::Diagnostic;
use crate::model::{Network, NetworkPlugin};
use crate::spec::reader::Settings;
use crate::spec::variables::{self as var, Variable};

/// The variables of one IP family.
pub struct Family {
    pub name: &'static str,
    bits: u8,
    enabled: &'static Variable,
    pub pods: &'static Variable,
    pub node_prefix: &'static Variable,
    services: &'static Variable,
    pub ip: &'static Variable,
    pub access_ip: &'static Variable,
}

static FAMILIES: [Family; 2] = [
    Family {
        name: "IPv4",
        bits: 32,
        enabled: &var::ipv4_stack,
        pods: &var::kube_pods_subnet,
        node_prefix: &var::kube_network_node_prefix,
        services: &var::kube_service_addresses,
        ip: &var::ip,
        access_ip: &var::access_ip,
    },
    Family {
        name: "IPv6",
        bits: 128,
        enabled: &var::ipv6_stack,
        pods: &var::kube_pods_subnet_ipv6,
        node_prefix: &var::kube_network_node_prefix_ipv6,
        services: &var::kube_service_addresses_ipv6,
        ip: &var::ip6,
        access_ip: &var::access_ip6,
    },
];

impl Family {
    pub fn holds(&self, address: IpAddr) -> bool {
        address.is_ipv4() == (self.bits == 32)
    }
}

/// One IP family's CIDRs; each is `None` where it is invalid.
pub struct Stack {
    pub family: &'static Family,
    pub pods: Option<Blocks>,
    pub services: Option<IpNetwork>,
}

/// The cluster's pod CIDR, divided into per-node CIDRs of length `prefix`.
#[derive(Clone, Copy)]
pub struct Blocks {
    pub range: IpNetwork,
    pub prefix: u8,
}

impl Blocks {
    pub fn count(self) -> u128 {
        1 << (self.prefix - self.range.prefix())
    }

    pub fn iter(self) -> impl Iterator<Item = IpNetwork> {
        let host_bits = if self.range.is_ipv4() { 32 } else { 128 } - self.prefix;
        let block =
            move |index| IpNetwork::new(nth(self.range, index << host_bits), self.prefix).ok();
        (0..self.count()).filter_map(block)
    }
}

/// The families in use, the primary one first.
pub struct Ranges(pub Vec<Stack>);

impl Ranges {
    pub fn read(settings: Settings) -> Self {
        let enabled = FAMILIES.iter().filter(|family| settings.is_on(family.enabled));
        let stacks: Vec<_> = enabled.map(|family| stack(settings, family)).collect();
        if FAMILIES.iter().all(|family| settings.get(family.enabled) == Some(false)) {
            settings.refuse(&var::ipv4_stack, "and `ipv6_stack` are both false", "enable one");
        }
        Self(stacks)
    }

    pub fn services(&self) -> Option<IpNetwork> {
        self.0.first()?.services
    }

    pub fn network(&self, settings: Settings) -> Option<Network> {
        let (cni, origins) = super::cni::read(settings)?;
        let is_bridge = cni.plugin == NetworkPlugin::Bridge;
        let pods: Vec<_> = self.0.iter().map(|stack| stack.pods).collect::<Option<_>>()?;
        Some(Network {
            fabric: cni,
            origins,
            vxlan_port: if is_bridge { settings.value(&var::bridge_vxlan_port) } else { 0 },
            pod_ranges: pods.iter().map(|pods| pods.range).collect(),
            node_prefixes: pods.iter().map(|pods| pods.prefix).collect(),
            service_ranges: self.0.iter().map(|stack| stack.services).collect::<Option<_>>()?,
            api_service_address: nth(self.services()?, 1),
        })
    }

    /// Rejects an address inside a pod or service CIDR. `owner` describes it for the message.
    pub fn keep_out(&self, settings: Settings, address: IpAddr, owner: impl Fn() -> String) {
        for Stack { family, pods, services } in &self.0 {
            for (variable, range) in
                [(family.pods, pods.map(|pods| pods.range)), (family.services, *services)]
            {
                if let Some(range) = range.filter(|range| range.contains(address))
                    && settings.reader.first_time(variable)
                {
                    let problem = format!("is {range}, which contains {address}, {}", owner());
                    settings.refuse(variable, problem, "choose a CIDR that no host uses");
                }
            }
        }
    }
}

fn stack(settings: Settings, family: &'static Family) -> Stack {
    let (pods, services) =
        (settings.get::<IpNetwork>(family.pods), settings.get::<IpNetwork>(family.services));
    if let (Some(pods), Some(services)) = (pods, services)
        && (pods.contains(services.ip()) || services.contains(pods.ip()))
    {
        let (pods_at, services_at) = (settings.place(family.pods), settings.place(family.services));
        settings.reader.report(
            Diagnostic::error(format!(
                "the pod CIDR {pods} ({pods_at}) and the service CIDR {services} ({services_at}) overlap"
            ))
            .at(settings.origin(family.pods).or(settings.origin(family.services)))
            .hint("change one of them"),
        );
    }

    // kubeadm's limits: at least ten addresses, and at most 20 host bits.
    let (widest, narrowest) = (family.bits - 20, family.bits - 4);
    let services = services.filter(|range| {
        let fits = (widest..=narrowest).contains(&range.prefix());
        if !fits {
            let hint = format!("choose a prefix from /{widest} to /{narrowest}");
            settings.refuse(
                family.services,
                format!("is {range}, a size that kubeadm rejects"),
                hint,
            );
        }
        fits
    });
    let prefix = settings.get(family.node_prefix);
    let pods = pods.zip(prefix).map(|(range, prefix)| Blocks { range, prefix });
    Stack { family, pods: pods.filter(|pods| has_room(settings, family, *pods)), services }
}

fn has_room(settings: Settings, family: &Family, pods: Blocks) -> bool {
    let Blocks { range, prefix } = pods;
    let nodes = settings.reader.hosts.iter().filter(|host| host.roles.kubernetes()).count();
    let prefix_at = settings.place(family.node_prefix);
    let problem = match prefix.checked_sub(range.prefix()) {
        None => format!("is {range}, smaller than one node's /{prefix} ({prefix_at})"),
        Some(17..) => format!(
            "is {range}, more than 65536 node CIDRs of /{prefix} ({prefix_at}), which kubeadm rejects"
        ),
        Some(_) if pods.count() < nodes as u128 && !super::cni::has_own_ipam(settings) => format!(
            "is {range}, which has room for {} nodes with a /{prefix} each ({prefix_at}), and there are {nodes}",
            pods.count()
        ),
        Some(_) => return true,
    };
    settings.refuse(
        family.pods,
        problem,
        format!("change its size, or `{}`", family.node_prefix.name),
    );
    false
}

/// `index` must lie within the range.
pub fn nth(range: IpNetwork, index: u128) -> IpAddr {
    match range.network() {
        IpAddr::V4(start) => Ipv4Addr::from_bits(start.to_bits() | index as u32).into(),
        IpAddr::V6(start) => Ipv6Addr::from_bits(start.to_bits() | index).into(),
    }
}
