//! The nodes' facts, under the names that Ansible gives them.

use std::net::IpAddr;

use ipnetwork::IpNetwork;
use serde_json::{Map, Value, json};

use super::live::Live;
use super::versions::{RUNTIME, Versions};
use crate::model::{Distribution, Facts};
use crate::spec::hosts::Host;
use crate::spec::reader::{Context, Reader};

/// The Jinja context. With `versions`, unset version variables resolve to the running versions.
pub fn context(live: &Live, hosts: &[Host], versions: Option<(&Versions, &Reader)>) -> Context {
    let of_host = |host: &Host| {
        let mut variables = ansible_facts(live.facts(host)?);
        if let Some((versions, reader)) = versions {
            let unset = |name| reader.variables.origin(&host.name, name).is_none();
            for part in RUNTIME.iter().filter(|part| unset(part.variable.name)) {
                variables
                    .insert(part.variable.name.into(), json!(versions.running(part, live, host)));
            }
        }
        Some((host.name.clone(), variables))
    };
    Context {
        defaults: versions.map(|(versions, _)| versions.as_defaults()).unwrap_or_default(),
        facts: live.asked().then(|| hosts.iter().filter_map(of_host).collect()),
    }
}

pub fn ansible_facts(facts: &Facts) -> Map<String, Value> {
    let mut known = Map::new();
    let mut add = |name: &str, value| known.insert(name.into(), value);
    for (interface, mtu) in &facts.mtus {
        add(&interface.replace(['-', ':'], "_"), interface_facts(facts, interface, *mtu));
    }
    add("interfaces", facts.mtus.iter().map(|(interface, _)| json!(interface)).collect());
    for (family, ipv4) in [("ipv4", true), ("ipv6", false)] {
        let addresses = facts.addresses.iter().map(|(_, network)| network.ip());
        let all = addresses.filter(|address| address.is_ipv4() == ipv4 && !address.is_loopback());
        add(&format!("all_{family}_addresses"), all.map(|address| json!(address)).collect());

        let default = facts.default_addresses.iter().find(|address| address.is_ipv4() == ipv4);
        let default = default.and_then(|address| holder(facts, *address));
        let described = default.map_or(json!({}), |(interface, network)| {
            let mut described = address_facts(network);
            described["interface"] = interface.into();
            described["mtu"] = json!(mtu(facts, interface));
            described
        });
        add(&format!("default_{family}"), described);
    }

    let distribution = Distribution::find(&facts.os_id).map_or(&*facts.os_id, |known| known.name);
    let family = Distribution::family_of(&facts.os_id, &facts.system.os_like);
    add("os_family", json!(family.map_or(distribution, |family| family.name)));
    add("distribution", json!(distribution));
    add("kernel", json!(facts.system.kernel));
    add("distribution_version", json!(facts.os_version));
    add("distribution_major_version", json!(facts.os_version.split('.').next()));
    add("hostname", json!(facts.hostname.split('.').next()));
    add("nodename", json!(facts.hostname));
    add("architecture", json!(facts.machine));
    add("machine", json!(facts.machine));
    add("system", json!("Linux"));

    let mut variables: Map<_, _> =
        known.iter().map(|(name, value)| (format!("ansible_{name}"), value.clone())).collect();
    variables.insert("ansible_facts".into(), known.into());
    variables
}

fn interface_facts(facts: &Facts, interface: &str, mtu: u32) -> Value {
    let networks = facts.addresses.iter().filter(|(name, _)| name == interface);
    let (ipv4, ipv6): (Vec<_>, Vec<_>) =
        networks.map(|(_, network)| *network).partition(IpNetwork::is_ipv4);
    let describe =
        |networks: &[IpNetwork]| networks.iter().copied().map(address_facts).collect::<Value>();
    let mut described = json!({"device": interface, "mtu": mtu, "ipv6": describe(&ipv6)});
    if let Some((first, others)) = ipv4.split_first() {
        described["ipv4"] = address_facts(*first);
        described["ipv4_secondaries"] = describe(others);
    }
    described
}

fn address_facts(network: IpNetwork) -> Value {
    let (address, prefix) = (network.ip(), network.prefix().to_string());
    json!({"address": address, "prefix": prefix, "netmask": network.mask(), "network": network.network()})
}

/// The interface that holds an address, and its subnet there.
pub fn holder(facts: &Facts, address: IpAddr) -> Option<(&str, IpNetwork)> {
    let found = facts.addresses.iter().find(|(_, network)| network.ip() == address);
    found.map(|(interface, network)| (interface.as_str(), *network))
}

pub fn mtu(facts: &Facts, interface: &str) -> Option<u32> {
    facts.mtus.iter().find(|(name, _)| name == interface).map(|(_, mtu)| *mtu)
}
