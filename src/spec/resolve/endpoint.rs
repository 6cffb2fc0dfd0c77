//! The control-plane endpoint and its load balancer.

use std::net::IpAddr;

use serde::Deserialize;

use super::network::Ranges;
use crate::base::diagnostic::Diagnostic;
use crate::model::{Balancer, Endpoint};
use crate::spec::hosts::BALANCERS;
use crate::spec::reader::Settings;
use crate::spec::variables as var;

const LOCAL_NAME: &str = "lb-apiserver.kubernetes.local";

#[derive(Deserialize)]
struct Declared {
    address: Option<String>,
    port: Option<u16>,
}

pub fn read(settings: Settings, ranges: &Ranges) -> Endpoint {
    let vip = super::kube_vip::api_address(settings);
    let kube_vip = vip.map(|address| Declared { address: Some(address.to_string()), port: None });
    let declared = settings.is_set(&var::loadbalancer_apiserver) || kube_vip.is_some();
    let endpoint = match settings.get(&var::loadbalancer_apiserver).or(kube_vip) {
        Some(declared) => balanced(settings, declared),
        None => local(settings),
    };
    if vip.is_some() && vip == endpoint.address() {
        check_kube_vip(settings, &endpoint);
    }
    if let Some(address) = endpoint.address() {
        let owner =
            || format!("the API endpoint ({})", settings.place(&var::loadbalancer_apiserver));
        ranges.keep_out(settings, address, owner);
    }
    if let (Balancer::Virtual { address, .. }, Some(primary)) =
        (&endpoint.balancer, ranges.0.first())
        && !primary.family.holds(*address)
    {
        let problem = format!(
            "has the VIP {address}, but the nodes' primary IP family is {}",
            primary.family.name
        );
        settings.refuse(&var::loadbalancer_apiserver, problem, "choose a VIP in that family");
    }

    let is_local = endpoint.balancer == Balancer::Local;
    if settings.get(&var::loadbalancer_apiserver_localhost) == Some(declared) {
        let route = if is_local { "a local haproxy" } else { "`loadbalancer_apiserver`" };
        let problem = format!("has no effect: nodes reach the API through {route}");
        settings.warn(&var::loadbalancer_apiserver_localhost, problem, "remove it");
    }
    endpoint
}

/// kube-vip does not proxy: it assigns the VIP to a node whose API server then serves it directly.
fn check_kube_vip(settings: Settings, endpoint: &Endpoint) {
    if matches!(endpoint.balancer, Balancer::Virtual { .. }) {
        let problem = format!("would be managed by both kube-vip and the group `{BALANCERS}`");
        settings.refuse(&var::kube_vip_address, problem, "remove the group, or turn kube-vip off");
    } else if let Some(api_port) =
        settings.get::<u16>(&var::kube_apiserver_port).filter(|port| *port != endpoint.port)
    {
        settings.refuse(
            &var::loadbalancer_apiserver,
            format!(
                "uses port {}, but nothing listens on that port at kube-vip's VIP",
                endpoint.port
            ),
            format!("set `port: {api_port}`, the API server port"),
        );
    }
}

fn balanced(settings: Settings, declared: Declared) -> Endpoint {
    let variable = &var::loadbalancer_apiserver;
    let api_port = settings.value(&var::kube_apiserver_port);
    let port = declared.port.unwrap_or(api_port);
    let address = declared.address.as_ref().and_then(|address| address.parse::<IpAddr>().ok());
    let name = settings.get(&var::apiserver_loadbalancer_domain_name);
    let host = name.or(declared.address).unwrap_or_else(|| {
        settings.refuse(
            variable,
            "has no `address`",
            "add it, or set `apiserver_loadbalancer_domain_name`",
        );
        String::new()
    });

    let mut balancers =
        settings.reader.hosts.iter().filter(|host| host.roles.load_balancer).peekable();
    let balancer = match (address, balancers.peek()) {
        (_, None) => Balancer::Foreign { address },
        (Some(address), Some(_)) => {
            let router_id = settings.get(&var::loadbalancer_apiserver_router_id);
            Balancer::Virtual {
                address,
                router_id: router_id.unwrap_or(derived_router_id(address)),
            }
        }
        (None, Some(_)) => {
            let problem = format!("needs an IP address as the VIP of the group `{BALANCERS}`");
            settings.refuse(variable, problem, "set `address` to an unused IP in their subnet");
            Balancer::Foreign { address }
        }
    };
    if let Some(host) = balancers.find(|host| host.roles.control_plane).filter(|_| port == api_port)
    {
        let problem =
            format!("uses port {port}, which conflicts with the API server on {}", host.name);
        settings.refuse(variable, problem, "give haproxy another port, such as `port: 8443`");
    }
    Endpoint { host, port, balancer }
}

fn local(settings: Settings) -> Endpoint {
    let (name, inventory) = (&var::apiserver_loadbalancer_domain_name, settings.reader.inventory);
    let host = settings.get(name).unwrap_or_else(|| LOCAL_NAME.to_string());
    let port = settings.value(&var::kube_apiserver_port);
    let endpoint = Endpoint { host, port, balancer: Balancer::Local };
    if settings.is_set(&var::loadbalancer_apiserver) {
        return endpoint; // The value is invalid and has been reported.
    }

    if settings.reader.hosts.iter().any(|host| host.roles.load_balancer) {
        settings.reader.report(
            Diagnostic::error(format!("the group `{BALANCERS}` has no VIP"))
                .at(inventory.group_origin(BALANCERS))
                .hint("set `loadbalancer_apiserver: {address: ADDRESS, port: 8443}`"),
        );
    }
    if endpoint.host.parse::<IpAddr>().is_ok() {
        let hint = format!("set `loadbalancer_apiserver: {{address: \"{}\"}}`", endpoint.host);
        settings.refuse(name, "is an IP address, but no load balancer is set", hint);
    }
    if settings.get(&var::loadbalancer_apiserver_port).is_some_and(|other: u16| other != port) {
        let problem =
            format!("has no effect: each node's haproxy listens on the API server port, {port}");
        settings.warn(&var::loadbalancer_apiserver_port, problem, "remove it");
    }
    endpoint
}

/// The VRRP router ID: the VIP's last byte, so that VIPs on one segment get different IDs.
fn derived_router_id(address: IpAddr) -> u8 {
    match address {
        IpAddr::V4(address) => address.octets()[3],
        IpAddr::V6(address) => address.octets()[15],
    }
    .max(1)
}
