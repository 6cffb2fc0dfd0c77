//! The registries, mirrors and proxies that a node's containerd needs for its essential images.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::net::IpAddr;

use indexmap::IndexSet;
use ipnetwork::IpNetwork;
use reqwest::Url;

use crate::desired::{Desired, proxy_environment};
use crate::k8s::image::normalise;
use crate::model::{Check, Cluster, Machine, Node};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Server {
    pub host: String,
    pub port: u16,
}

/// The first hop to a registry or one of its mirrors.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Route {
    pub server: Server,
    is_proxy: bool,
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Server { host, port }, kind) =
            (&self.server, if self.is_proxy { "proxy " } else { "" });
        match host.contains(':') {
            true => write!(f, "{kind}[{host}]:{port}"),
            false => write!(f, "{kind}{host}:{port}"),
        }
    }
}

/// Routes by registry. A registry is omitted if probing a fresh machine would be inconclusive.
pub(super) fn pulls(desired: &Desired, node: &Node) -> BTreeMap<String, IndexSet<Route>> {
    let cluster = &desired.cluster;
    let Some(machine) = node.machine.as_ref().filter(|it| must_pull(node, it)) else {
        return BTreeMap::new();
    };
    let environment = machine.system.proxy.as_ref().map(|it| proxy_environment(cluster, it));
    let environment = environment.unwrap_or_default();
    let routes = |registry: String| {
        let route =
            |url: &String| route(url, &environment).filter(|it| !is_own(cluster, &it.server));
        let routes = sources(machine, &registry).iter().map(route).collect::<Option<_>>()?;
        Some((registry, routes))
    };
    registries(desired, node, machine).into_iter().filter_map(routes).collect()
}

/// False if unsure: archives and bundles may hold any image, and raw config may add any mirror.
fn must_pull(node: &Node, machine: &Machine) -> bool {
    node.roles.kubernetes()
        && machine.image_archives.is_empty()
        && !["registry", "imports"].iter().any(|it| machine.containerd.extra_config.contains(it))
        && !machine.system.preflight.waived.contains(&Check::Reach)
}

fn registries(desired: &Desired, node: &Node, machine: &Machine) -> BTreeSet<String> {
    let cluster = &desired.cluster;
    let (stacked, proxy) = (cluster.etcd.stacked, node.kube_proxy.is_some());
    let own = cluster.images.on(node.roles, &cluster.kube_version, stacked, proxy);
    // Other add-ons may never run on this node.
    let everywhere = [cluster.network.fabric.plugin.name(), "nodelocaldns"];
    let bundles = desired.bundles.iter().filter(|it| everywhere.contains(&it.name.as_str()));
    let images = own.iter().chain(bundles.flat_map(|bundle| &bundle.images));
    let images = images.chain(&machine.supply.extra_images);
    let images = images.chain(machine.kube_vip.iter().map(|kube_vip| &kube_vip.image));
    images.filter_map(|image| Some(normalise(image).split_once('/')?.0.to_owned())).collect()
}

/// The URLs of a registry's mirrors, then its own or the `server` from hosts.toml.
fn sources(machine: &Machine, registry: &str) -> Vec<String> {
    // containerd looks for `HOST:PORT` under `HOST_PORT_` too.
    let escaped = registry.rsplit_once(':').map(|(host, port)| format!("{host}_{port}_"));
    let names = [escaped.as_deref().unwrap_or(registry), registry, "_default"];
    let hosts_toml = names.iter().find_map(|name| machine.containerd.registries.get(*name));
    let values = |before: &'static str, after: &'static str| {
        hosts_toml.into_iter().flat_map(|text| text.lines()).filter_map(move |line| {
            serde_json::from_str::<String>(line.strip_prefix(before)?.strip_suffix(after)?).ok()
        })
    };
    let upstream = if registry == "docker.io" { "registry-1.docker.io" } else { registry };
    let server = values("server = ", "").next().unwrap_or_else(|| upstream.into());
    values("[host.", "]").chain([server]).collect()
}

fn route(source: &str, environment: &BTreeMap<String, String>) -> Option<Route> {
    let url = match source.contains("://") {
        true => Url::parse(source).ok()?,
        false => Url::parse(&format!("https://{source}")).ok()?,
    };
    let server = Server::of(&url)?;
    let mut exceptions = environment.get("no_proxy").into_iter().flat_map(|list| list.split(','));
    let is_direct = server.is_loopback() || exceptions.any(|entry| server.matches(entry));
    match environment.get(&format!("{}_proxy", url.scheme())).filter(|_| !is_direct) {
        Some(proxy) => {
            Some(Route { server: Server::of(&Url::parse(proxy).ok()?)?, is_proxy: true })
        }
        None => Some(Route { server, is_proxy: false }),
    }
}

/// Whether the cluster itself hosts the server, which may then come up in the same apply.
fn is_own(cluster: &Cluster, server: &Server) -> bool {
    let host = &server.host;
    let Ok(address) = host.parse::<IpAddr>() else {
        let first_label = host.split('.').next().unwrap_or_default();
        return server.is_loopback()
            || *host == cluster.endpoint.host
            || host.ends_with(&format!(".{}", cluster.dns.domain))
            || [host, first_label].iter().any(|name| cluster.nodes.contains_key(*name));
    };
    let has_it =
        |node: &Node| node.addresses.iter().chain(&node.access_addresses).any(|it| *it == address);
    address.is_loopback()
        || cluster.endpoint.address() == Some(address)
        || cluster.network.service_ranges.iter().any(|range| range.contains(address))
        || cluster.nodes.values().any(has_it)
}

impl Server {
    fn of(url: &Url) -> Option<Self> {
        let host = url.host_str()?.trim_matches(['[', ']']).into();
        Some(Self { host, port: url.port_or_known_default()? })
    }

    fn is_loopback(&self) -> bool {
        self.host == "localhost" || self.host.parse().is_ok_and(|it: IpAddr| it.is_loopback())
    }

    /// Matches a `no_proxy` entry as Go does: `.example.com` excludes `example.com` itself.
    fn matches(&self, entry: &str) -> bool {
        let entry = entry.trim().to_lowercase();
        let name = entry.strip_suffix(&format!(":{}", self.port)).unwrap_or(&entry);
        if let Ok(address) = self.host.parse::<IpAddr>() {
            let range = name.trim_matches(['[', ']']).parse::<IpNetwork>();
            return entry == "*" || range.is_ok_and(|range| range.contains(address));
        }
        let domain = name.strip_prefix("*.").or(name.strip_prefix('.')).unwrap_or(name);
        entry == "*" || self.host == name || self.host.ends_with(&format!(".{domain}"))
    }
}
