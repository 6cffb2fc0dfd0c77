//! The variables that roles and templates see. `docs/roles.md` lists them.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use ipnetwork::IpNetwork;
use minijinja::value::Serde;
use minijinja::{Value, context};
use serde_json::json;

use super::{gates, network_access, urls};
use crate::base::digest::Digest;
use crate::base::text::Text;
use crate::k8s::{kubeconfig, yaml};
use crate::model::cni::PortNumber;
use crate::model::{
    Balancer, Cluster, Cni, ContainerdExtras, Machine, NetworkMode, NetworkPlugin, Node,
};

/// The variables that are the same on all nodes, converted once.
pub(super) struct Shared {
    variables: Value,
    /// The variables with a line for each node. A copy for each node would be quadratic work.
    tables: [(&'static str, Text); 2],
}

impl Shared {
    /// The shared text, if the template is just a reference to one of the tables.
    pub fn text_of(&self, template: &str) -> Option<Text> {
        let variable = template.strip_prefix("{{")?.strip_suffix("}}")?.trim();
        self.tables.iter().find(|(name, _)| *name == variable).map(|(_, text)| text.clone())
    }
}

pub(super) fn shared(cluster: &Cluster) -> Shared {
    let api_servers: BTreeMap<_, _> = cluster
        .control_plane_nodes()
        .map(|node| {
            (
                &node.name,
                SocketAddr::new(node.access_address(), cluster.control_plane.api_port).to_string(),
            )
        })
        .collect();
    let (hosts, route_table) = (Text::from(hosts(cluster)), Text::from(route_table(cluster)));
    let variables = context! {
        cluster => Serde(cluster),
        paths => Serde(&cluster.paths),
        api_servers => Serde(api_servers),
        health_check_certificate => super::credentials::HEALTH_CHECK_CERTIFICATE,
        load_balancers => Serde(cluster.load_balancer_nodes().map(|node| &node.name).collect::<Vec<_>>()),
        stray_balancers => Serde(stray_balancers(cluster)),
        route_table => route_table.as_str(),
        hosts => hosts.as_str(),
        trusted_sources => Serde(Vec::from_iter(network_access::trusted_sources(cluster))),
        ipv6 => cluster.network.pod_ranges.iter().any(IpNetwork::is_ipv6),
        cni => Serde(cni(cluster)),
    };
    Shared { variables, tables: [("hosts", hosts), ("route_table", route_table)] }
}

/// Lists the interfaces of every built-in CNI, so that a CNI switch does not change
/// NetworkManager's configuration.
fn cni(cluster: &Cluster) -> serde_json::Value {
    let Cni { plugin, mode } = cluster.network.fabric;
    let ports = plugin.description().ports.iter().filter(|port| Some(port.mode) == mode);
    let ports = ports.map(|port| {
        let number = match port.number {
            PortNumber::Fixed(number) => json!(number),
            PortNumber::Variable(name) => json!(cluster.addons.variables.get(name)),
            PortNumber::BridgeVxlan => json!(cluster.network.vxlan_port),
        };
        json!({ "port": number, "protocol": port.protocol })
    });
    let links = NetworkPlugin::all().flat_map(|plugin| plugin.description().unmanaged_links);
    json!({ "ports": Vec::from_iter(ports), "unmanaged_links": Vec::from_iter(links) })
}

pub(super) fn of_node(shared: &Shared, cluster: &Cluster, node: &Node, machine: &Machine) -> Value {
    let documents = context! {
        kubelet_config => yaml::to_string(&machine.kubelet.config),
        kubelet_kubeconfig => kubelet_kubeconfig(cluster, node),
        kube_vip => Serde(machine.kube_vip.as_ref().map(|settings| yaml::to_string(&super::kube_vip::manifest(cluster, machine, settings)))),
        bridge_network => bridge_network(node, pod_mtu(cluster, node, machine)),
        etcd_environment => Serde(etcd_environment(cluster, node)),
    };
    let proxy = machine.system.proxy.as_ref();
    let containerd_extras: ContainerdExtras = machine.get();
    context! {
        node => Serde(node),
        machine => Serde(machine),
        kubernetes => node.roles.kubernetes(),
        taints => Serde(node.taints.iter().chain(gates::first_taints(cluster, node)).map(ToString::to_string).collect::<Vec<_>>()),
        pod_mtu => pod_mtu(cluster, node, machine),
        etcd_local_url => urls::etcd_local(cluster, node),
        tunnel_mac => tunnel_mac(&node.name),
        vars => Serde(&machine.variables),
        groups => Serde(machine.variables.get("group_names").cloned().unwrap_or(json!([]))),
        documents => documents,
        renewal => Serde(super::cert_renewal::of(cluster, node)),
        hardening => Serde(super::hardening::of(cluster, node, machine)),
        containerd_specs_digest => Digest::of_data(&containerd_extras.spec_files).short(),
        containerd_extras => Serde(containerd_extras),
        proxy_environment => Serde(proxy.map(|proxy| network_access::proxy_environment(cluster, proxy))),
        ..shared.variables.clone()
    }
}

/// Every node's name, addresses and pod CIDRs. Includes nodes that left the inventory, since they
/// may still be in the cluster.
fn members(cluster: &Cluster) -> BTreeMap<&str, (&[IpAddr], &[IpNetwork])> {
    let listed =
        cluster.nodes.iter().map(|(name, node)| (name, &node.access_addresses, &node.pod_ranges));
    let departed = cluster
        .departed
        .iter()
        .map(|(name, peer)| (name, &peer.access_addresses, &peer.pod_ranges));
    listed
        .chain(departed)
        .map(|(name, addresses, ranges)| (name.as_str(), (&addresses[..], &ranges[..])))
        .collect()
}

/// The addresses of removed but unwiped load balancers, unless a current one has reused them.
fn stray_balancers(cluster: &Cluster) -> Vec<&[IpAddr]> {
    let is_stray = |addresses: &&[IpAddr]| {
        !addresses.is_empty()
            && cluster.load_balancer_nodes().all(|node| node.addresses != *addresses)
    };
    cluster.removed.values().map(|removal| &removal.stray_balancer[..]).filter(is_stray).collect()
}

fn hosts(cluster: &Cluster) -> String {
    let mut lines: Vec<_> = members(cluster)
        .into_iter()
        .flat_map(|(name, (addresses, _))| {
            addresses.iter().map(move |address| format!("{address} {name}\n"))
        })
        .collect();
    let endpoint = &cluster.endpoint;
    let address = if endpoint.balancer == Balancer::Local {
        Some(Ipv4Addr::LOCALHOST.into())
    } else {
        endpoint.address()
    };
    if let (Some(address), Err(_)) = (address, endpoint.host.parse::<IpAddr>()) {
        lines.push(format!("{address} {}\n", endpoint.host));
    }
    lines.concat()
}

/// One line per pod CIDR, as `bootstrap-routes` reads it. It is the same on every node.
fn route_table(cluster: &Cluster) -> String {
    let mut table = String::new();
    for (node, (addresses, ranges)) in members(cluster) {
        for range in ranges {
            if let Some(via) = addresses.iter().find(|address| address.is_ipv6() == range.is_ipv6())
            {
                let (gateway, mac, remote) = (range.network(), tunnel_mac(node), addresses[0]);
                table += &format!("{range} {via} {gateway} {mac} {remote} ({node})\n");
            }
        }
    }
    table
}

/// Derived from the node name, so that every node can compute its peers' MAC addresses.
fn tunnel_mac(node: &str) -> String {
    let digest = Digest::of(node).to_string();
    (0..5).fold("02".into(), |mac, byte| format!("{mac}:{}", &digest[2 * byte..][..2]))
}

/// A control-plane node uses its own API server, so that it can start without a load balancer.
fn kubelet_kubeconfig(cluster: &Cluster, node: &Node) -> String {
    let server = if node.roles.control_plane {
        urls::api_server(cluster, node)
    } else {
        cluster.endpoint.url()
    };
    let client = format!("{}/pki/kubelet-client-current.pem", cluster.paths.kubelet_dir);
    kubeconfig::document(
        &cluster.name,
        json!({ "server": server, "certificate-authority": format!("{}/ca.crt", cluster.paths.cert_dir) }),
        &format!("system:node:{}", node.name),
        json!({ "client-certificate": client, "client-key": client }),
    )
}

/// The interface's MTU, less the VXLAN overhead if there is a tunnel.
fn pod_mtu(cluster: &Cluster, node: &Node, machine: &Machine) -> u32 {
    let tunnel = if node.address().is_ipv4() { 50 } else { 70 };
    let is_tunnelled = cluster.network.fabric.mode == Some(NetworkMode::Vxlan);
    machine.mtu.saturating_sub(if is_tunnelled { tunnel } else { 0 })
}

fn bridge_network(node: &Node, mtu: u32) -> String {
    let ranges = node.pod_ranges.iter().map(|range| json!([{ "subnet": range }]));
    let network = json!({
        "cniVersion": "1.0.0",
        "name": "bridge",
        "plugins": [
            {
                "type": "bridge",
                "bridge": "cni0",
                "mtu": mtu,
                "isDefaultGateway": true,
                "hairpinMode": true,
                // The plugin would also masquerade pod traffic between nodes; `bootstrap-routes`
                // does not.
                "ipMasq": false,
                "ipam": { "type": "host-local", "ranges": serde_json::Value::from_iter(ranges) },
            },
            { "type": "portmap", "capabilities": { "portMappings": true } },
        ],
    });
    format!("{network:#}\n")
}

fn etcd_environment(cluster: &Cluster, node: &Node) -> BTreeMap<String, String> {
    let file = |name: &str| format!("{}/{name}", cluster.paths.etcd_cert_dir);
    let listen = |port| urls::https(node.address(), port);
    let loopback = urls::etcd_local(cluster, node);
    let own = [
        ("name", node.etcd_name.clone()),
        ("data-dir", cluster.paths.etcd_data_dir.clone()),
        ("listen-client-urls", format!("{},{loopback}", listen(urls::ETCD_CLIENT_PORT))),
        ("listen-peer-urls", listen(urls::ETCD_PEER_PORT)),
        ("advertise-client-urls", urls::etcd_client(node)),
        ("initial-advertise-peer-urls", urls::etcd_peer(node)),
        ("client-cert-auth", "true".into()),
        ("trusted-ca-file", file("ca.crt")),
        ("cert-file", file("server.crt")),
        ("key-file", file("server.key")),
        ("peer-client-cert-auth", "true".into()),
        ("peer-trusted-ca-file", file("ca.crt")),
        ("peer-cert-file", file("peer.crt")),
        ("peer-key-file", file("peer.key")),
    ];
    let metrics = node.etcd_metrics_urls(cluster.etcd.metrics_port);
    let metrics = (!metrics.is_empty()).then(|| metrics.join(","));
    let tuning = cluster.etcd.flags.iter().map(|(flag, value)| (flag.as_str(), value.clone()));
    let flags = tuning.chain(own).chain(metrics.map(|url| ("listen-metrics-urls", url)));
    flags
        .map(|(flag, value)| (format!("ETCD_{}", flag.to_uppercase().replace('-', "_")), value))
        .collect()
}
