//! Rejects settings that would crash kube-vip or leave the VIP unreachable.

use std::net::IpAddr;
use std::sync::LazyLock;

use regex::Regex;

use crate::spec::reader::Settings;
use crate::spec::variables as var;

/// `ADDRESS:AS[:PASSWORD[:MULTIHOP[:PORT]]][/OPTIONS]`
static PEER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(\[[0-9a-fA-F:.]+\]|[0-9.]+):[0-9]+([:/,].*)?$").expect("a valid pattern")
});

pub fn check(settings: Settings) {
    let refuse = |problem, hint| settings.refuse(&var::kube_vip_enabled, problem, hint);
    let (arp, bgp) =
        (settings.is_on(&var::kube_vip_arp_enabled), settings.is_on(&var::kube_vip_bgp_enabled));
    let services = settings.is_on(&var::kube_vip_services_enabled);
    if !arp && !bgp {
        refuse("needs ARP or BGP to announce the VIP", "set `kube_vip_arp_enabled: true`");
    }
    if !services && !settings.is_on(&var::kube_vip_controlplane_enabled) {
        refuse(
            "has no VIP to manage",
            "turn on `kube_vip_controlplane_enabled` or `kube_vip_services_enabled`",
        );
    }
    if bgp {
        check_bgp(settings);
    } else if arp && services {
        check_strict_arp(settings);
    }
    check_lease(settings);

    let is_ipv4 = settings.get(&var::kube_vip_address).is_some_and(|it: IpAddr| it.is_ipv4());
    if is_ipv4 && settings.value::<u8>(&var::kube_vip_cidr) > 32 {
        settings.refuse(&var::kube_vip_cidr, "is too long for an IPv4 address", "remove it");
    }
    if settings.is_on(&var::kube_vip_cp_detect)
        && settings.is_on(&var::kube_vip_controlplane_enabled)
        && settings.get(&var::kube_apiserver_port).is_some_and(|port: u16| port != 6443)
    {
        settings.refuse(&var::kube_vip_cp_detect, "finds the API only on port 6443", "remove it");
    }
}

fn check_bgp(settings: Settings) {
    let refuse = |problem, hint| settings.refuse(&var::kube_vip_bgp_enabled, problem, hint);
    let peers: Vec<String> = settings.value(&var::kube_vip_bgppeers);
    if peers.is_empty()
        && !settings.waits(&var::kube_vip_bgppeers)
        && !settings.is_set(&var::kube_vip_bgp_peeraddress)
    {
        refuse("has no BGP peer", "set `kube_vip_bgp_peeraddress` or `kube_vip_bgppeers`");
    }
    if let Some(index) = peers.iter().position(|peer| !PEER.is_match(peer)) {
        // The entry itself may hold a password.
        settings.refuse(
            &var::kube_vip_bgppeers,
            format!("is missing an address or AS number in entry {}", index + 1),
            "write `192.0.2.1:65000` or `[2001:db8::1]:65000`",
        );
    }
    if settings.is_set(&var::kube_vip_bgp_sourceip) && settings.is_set(&var::kube_vip_bgp_sourceif)
    {
        let problem = "and `kube_vip_bgp_sourceif` are both set";
        settings.refuse(&var::kube_vip_bgp_sourceip, problem, "remove one");
    }
    let id = &var::kube_vip_bgp_routerid;
    if settings.get(id).is_some_and(|it: IpAddr| it.is_ipv6()) {
        settings.refuse(id, "must have the form of an IPv4 address", "give each node its own");
    } else if !settings.is_set(id) && !settings.is_on(&var::ipv4_stack) {
        refuse("needs a router ID on a node without IPv4", "set `kube_vip_bgp_routerid` for each");
    }
}

/// In IPVS mode without strictARP, every node answers ARP requests for every Service IP.
fn check_strict_arp(settings: Settings) {
    if super::cni::has_kube_proxy(settings)
        && settings.text(&var::kube_proxy_mode) == "ipvs"
        && !settings.is_on(&var::kube_proxy_strict_arp)
    {
        settings.refuse(
            &var::kube_vip_services_enabled,
            "announces Services by ARP, which needs strictARP in kube-proxy's ipvs mode",
            "set `kube_proxy_strict_arp: true`",
        );
    }
}

/// client-go's leader election panics otherwise.
fn check_lease(settings: Settings) {
    let variables =
        [&var::kube_vip_leaseduration, &var::kube_vip_renewdeadline, &var::kube_vip_retryperiod];
    let [Some(lease), Some(renew), Some(retry)] = variables.map(|it| settings.get::<f64>(it))
    else {
        return;
    };
    if !(lease > renew && renew > 1.2 * retry && retry > 0.0) {
        settings.refuse(
            variables.into_iter().find(|it| settings.is_set(it)).unwrap_or(variables[0]),
            format!("is inconsistent: lease {lease}s, renew deadline {renew}s, retry {retry}s"),
            "`kube_vip_leaseduration` must exceed `kube_vip_renewdeadline`, \
             which must exceed 1.2 times `kube_vip_retryperiod`",
        );
    }
}
