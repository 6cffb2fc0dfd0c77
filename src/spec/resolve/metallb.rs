//! MetalLB's address pools, which must not overlap any other address in the cluster.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::ops::RangeInclusive;

use ipnetwork::IpNetwork;
use serde_json::Value;

use crate::model::{Cluster, Node};
use crate::spec::reader::Settings;
use crate::spec::variables as var;

pub fn check(settings: Settings, cluster: &Cluster) {
    let config: Value = settings.value(&var::metallb_config);
    let refuse = |problem: String, hint: &str| settings.refuse(&var::metallb_config, problem, hint);
    let mut taken = taken(cluster);
    for (name, pool) in config["address_pools"].as_object().into_iter().flatten() {
        for text in texts(&pool["ip_range"]) {
            let Some(range) = parse(text) else {
                let hint = "write a range as 192.0.2.0/28 or 192.0.2.10-192.0.2.19";
                refuse(format!("has an invalid range {text:?} in pool {name}"), hint);
                continue;
            };
            let overlaps =
                |other: &Span| other.start() <= range.end() && range.start() <= other.end();
            if let Some((owner, _)) = taken.iter().find(|(_, other)| overlaps(other)) {
                let problem = format!("has the pool {name}, whose range {text} includes {owner}");
                refuse(problem, "choose addresses that nothing else uses");
            }
            taken.push((format!("part of the pool {name}"), range));
        }
    }
    let peers = config["layer3"]["metallb_peers"].as_object().into_iter().flatten();
    let announced = peers.flat_map(|(_, peer)| texts(&peer["address_pool"]));
    for name in texts(&config["layer2"]).chain(announced) {
        if config["address_pools"].get(name).is_none() {
            refuse(format!("announces the undefined pool {name}"), "add it to `address_pools`");
        }
    }
    if texts(&config["layer2"]).next().is_some() {
        check_arp(settings, &cluster.nodes);
    }
}

/// The BGP peers, with defaults merged in and community names resolved to numbers.
pub fn peers(settings: Settings) -> Value {
    let layer3 = &settings.value::<Value>(&var::metallb_config)["layer3"];
    let complete = |(name, own): (&String, &Value)| {
        let mut peer = layer3["defaults"].clone();
        json_patch::merge(&mut peer, own);
        let number = |name: &str| layer3["communities"].get(name).cloned().unwrap_or(name.into());
        peer["communities"] = texts(&own["communities"]).map(number).collect();
        (name.clone(), peer)
    };
    Value::Object(layer3["metallb_peers"].as_object().into_iter().flatten().map(complete).collect())
}

type Span = RangeInclusive<IpAddr>;

fn taken(cluster: &Cluster) -> Vec<(String, Span)> {
    let one = |owner: &str, address: IpAddr| (format!("{address}, {owner}"), address..=address);
    let of_nodes = cluster.nodes.values().flat_map(|node| {
        let addresses = node.addresses.iter().chain(&node.access_addresses);
        addresses.map(|address| one(&format!("the address of {}", node.host), *address))
    });
    let ranges =
        [("pod", &cluster.network.pod_ranges), ("service", &cluster.network.service_ranges)];
    let ranges = ranges.into_iter().flat_map(|(kind, ranges)| {
        ranges.iter().map(move |range| (format!("part of the {kind} CIDR {range}"), span(*range)))
    });
    let endpoint = cluster.endpoint.address().map(|address| one("the API endpoint", address));
    of_nodes.chain(endpoint).chain(ranges).collect()
}

/// In IPVS mode without strictARP, every node answers ARP requests for every Service IP.
fn check_arp(settings: Settings, nodes: &BTreeMap<String, Node>) {
    let mut proxies = nodes.values().filter_map(|node| node.kube_proxy.clone().map(Value::Object));
    if settings.is_on(&var::metallb_speaker_enabled)
        && proxies.any(|proxy| proxy["mode"] == "ipvs" && proxy["ipvs"]["strictARP"] != true)
    {
        let problem = "announces pools by ARP, which needs strictARP in kube-proxy's ipvs mode";
        settings.refuse(&var::metallb_config, problem, "set `kube_proxy_strict_arp: true`");
    }
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn span(range: IpNetwork) -> Span {
    range.network()..=range.broadcast()
}

fn parse(text: &str) -> Option<Span> {
    let Some((first, last)) = text.split_once('-') else {
        return text.contains('/').then(|| text.parse().ok().map(span))?;
    };
    let (first, last): (IpAddr, IpAddr) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
    (first <= last && first.is_ipv4() == last.is_ipv4()).then_some(first..=last)
}
