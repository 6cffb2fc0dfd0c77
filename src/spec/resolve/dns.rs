//! The cluster's DNS.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use serde_json::{Map, Value, json};

use super::network::{Ranges, nth};
use super::versions::Versions;
use crate::model::Dns;
use crate::spec::reader::Settings;
use crate::spec::variables::{self as var, Variable};

static COREFILE: [&Variable; 14] = [
    &var::old_dns_domains,
    &var::dns_upstream_forward_extra_opts,
    &var::dns_etchosts,
    &var::coredns_external_zones,
    &var::coredns_additional_configs,
    &var::coredns_additional_error_config,
    &var::coredns_rewrite_block,
    &var::coredns_default_zone_cache_block,
    &var::coredns_kubernetes_extra_domains,
    &var::coredns_kubernetes_extra_opts,
    &var::coredns_k8s_external_zone,
    &var::enable_coredns_reverse_dns_lookups,
    &var::enable_coredns_k8s_endpoint_pod_names,
    &var::enable_coredns_k8s_external,
];

pub fn read(settings: Settings, ranges: &Ranges, versions: &Versions) -> Dns {
    let address = service_address(settings, ranges, &var::skydns_server, 3);
    let mut template: Map<_, _> =
        COREFILE.iter().map(|it| (it.name.into(), settings.value(it))).collect();
    if is_dual(settings) {
        let second = service_address(settings, ranges, &var::skydns_server_secondary, 4);
        if second.is_some() && second == address {
            let hint = "set `skydns_server_secondary` to another";
            settings.refuse(&var::dns_mode, "gives both CoreDNS Services one address", hint);
        }
        template.insert(Dns::SECONDARY.into(), json!(second));
    }
    let nodes = settings.reader.hosts.iter().filter(|host| host.roles.kubernetes()).count();
    let autoscaled = settings.is_on(&var::enable_dns_autoscaler);
    let fixed = (!autoscaled).then(|| settings.get(&var::coredns_replicas)).flatten();
    let replicas = fixed.or_else(|| settings.get(&var::dns_min_replicas));
    let budget = || {
        let share = settings.text(&var::coredns_pod_disruption_budget_max_unavailable);
        share.parse::<u32>().map_or(share.into(), Value::from)
    };
    let cache = || cache_address(settings, ranges);
    Dns {
        domain: settings.text(&var::dns_domain).to_lowercase(),
        service_address: address.unwrap_or(Ipv4Addr::UNSPECIFIED.into()),
        version: settings.get(&var::coredns_version).unwrap_or_else(|| versions.coredns.clone()),
        replicas: replicas.unwrap_or(if nodes > 1 { 2 } else { 1 }),
        autoscaled,
        cache_address: settings.is_on(&var::enable_nodelocaldns).then(cache).flatten(),
        upstreams: settings.value(&var::upstream_dns_servers),
        tolerations: settings.value(&var::dns_extra_tolerations),
        budget: settings.is_on(&var::coredns_pod_disruption_budget).then(budget),
        settings: template,
    }
}

fn is_dual(settings: Settings) -> bool {
    let mode = settings.text(&var::dns_mode);
    if !["coredns", "coredns_dual", ""].contains(&mode.as_str()) {
        let hint =
            "set `dns_mode: coredns`; `kubelet_config_extra_args.clusterDNS` points pods elsewhere";
        settings.refuse(
            &var::dns_mode,
            format!("is {mode}, but CoreDNS is always installed"),
            hint,
        );
    }
    mode == "coredns_dual"
}

/// The variable's address, or else the one at `index` in the service CIDR.
fn service_address(
    settings: Settings,
    ranges: &Ranges,
    variable: &'static Variable,
    index: u128,
) -> Option<IpAddr> {
    let chosen = settings.get(variable);
    if let Some((address, range)) = chosen.zip(ranges.services())
        && (!range.contains(address) || address <= nth(range, 1))
    {
        let problem =
            format!("is {address}, which is not a free address in the service CIDR {range}");
        settings.refuse(variable, problem, format!("remove it to get {}", nth(range, index)));
    }
    chosen.or(ranges.services().map(|range| nth(range, index)))
}

/// kubespray's default for nodelocaldns, and a ULA that replaces it in IPv6-only clusters.
const CACHE_IPV4: Ipv4Addr = Ipv4Addr::new(169, 254, 25, 10);
const CACHE_IPV6: Ipv6Addr = Ipv6Addr::new(0xfd00, 0x169, 0x254, 0x25, 0, 0, 0, 0x10);

/// nodelocaldns must listen in an IP family that pods have.
fn cache_address(settings: Settings, ranges: &Ranges) -> Option<IpAddr> {
    let address = settings.get(&var::nodelocaldns_ip)?;
    if ranges.0.is_empty() || ranges.0.iter().any(|stack| stack.family.holds(address)) {
        return Some(address);
    }
    // kubespray's sample inventory sets the IPv4 default explicitly, so treat it as unset.
    if address == CACHE_IPV4 {
        return Some(CACHE_IPV6.into());
    }
    let problem = format!("is {address}, but pods have no address in that IP family");
    settings.refuse(&var::nodelocaldns_ip, problem, "remove it");
    None
}
