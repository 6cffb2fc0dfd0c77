//! The cluster's DNS.

use std::net::Ipv4Addr;

use super::network::{Ranges, nth};
use super::versions::Versions;
use crate::spec::Dns;
use crate::spec::reader::Settings;
use crate::spec::variables as var;

pub fn read(settings: Settings, ranges: &Ranges, versions: &Versions) -> Dns {
    let chosen = settings.get(&var::skydns_server);
    if let Some((address, range)) = chosen.zip(ranges.services())
        && (!range.contains(address) || address <= nth(range, 1))
    {
        let problem =
            format!("is {address}, which is not a free address of the service range {range}");
        settings.refuse(
            &var::skydns_server,
            problem,
            format!("remove it to get {}", nth(range, 3)),
        );
    }
    let address = chosen.or(ranges.services().map(|range| nth(range, 3)));
    let nodes = settings.reader.hosts.iter().filter(|host| host.roles.kubernetes()).count();
    let replicas =
        settings.get(&var::coredns_replicas).or_else(|| settings.get(&var::dns_min_replicas));
    Dns {
        domain: settings.text(&var::dns_domain).to_lowercase(),
        service_address: address.unwrap_or(Ipv4Addr::UNSPECIFIED.into()),
        version: settings.get(&var::coredns_version).unwrap_or_else(|| versions.coredns.clone()),
        replicas: replicas.unwrap_or(if nodes > 1 { 2 } else { 1 }),
        upstreams: settings.value(&var::upstream_dns_servers),
    }
}
