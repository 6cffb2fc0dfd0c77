//! The cluster that the inventory asks for, typed and validated.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use semver::Version;
use serde::{Deserialize, Serialize};

use super::extension::{Extension, extension};
use super::identity::Identity;
use super::peer::{Peer, Removals};
use super::{Addons, ControlPlane, Dns, Images, Network, Node, Readiness};
use crate::base::digest::Digest;
use crate::k8s::pki::KeyAlgorithm;

#[derive(Clone, Debug, Serialize)]
pub struct Cluster {
    pub name: String,
    pub kube_version: Version,
    pub network: Network,
    pub dns: Dns,
    pub endpoint: Endpoint,
    pub etcd: Etcd,
    pub control_plane: ControlPlane,
    pub certificates: Certificates,
    pub images: Images,
    pub paths: Paths,
    #[serde(skip)]
    pub addons: Addons,
    pub readiness: Readiness,
    /// Whether a cloud controller manager initialises the nodes.
    pub cloud_controller: bool,
    /// The percentage of nodes that a rollout restarts at once, after the first node.
    pub batch_percent: u8,
    pub draining: super::Draining,
    /// How long a service, pod or node may take to become healthy.
    pub health_timeout: Duration,
    /// Where to put an admin kubeconfig on the operator's machine after an apply.
    #[serde(skip)]
    pub local_kubeconfig: Option<std::path::PathBuf>,
    /// By node name. An unreachable host whose addresses are unknown is in `unplaced` instead.
    pub nodes: BTreeMap<String, Node>,
    /// The roles of unreachable hosts whose addresses are unknown, by node name.
    pub unplaced: BTreeMap<String, super::Roles>,
    /// Nodes that are in the records but no longer in the inventory. They keep their pod CIDRs.
    pub departed: BTreeMap<String, Peer>,
    pub removed: Removals,
    /// The digest of the settings and hosts. It does not depend on the operator's machine, the host
    /// order, the SSH login or which nodes are reachable.
    pub digest: Digest,
}

impl Cluster {
    pub(crate) fn get<T: Extension<Of = Self>>(&self) -> T {
        self.addons.get()
    }

    pub(crate) fn set(&mut self, settings: impl Extension<Of = Self>) {
        settings.store(&mut self.addons.variables);
    }

    pub fn control_plane_nodes(&self) -> impl Iterator<Item = &Node> {
        self.nodes.values().filter(|node| node.roles.control_plane)
    }

    pub fn etcd_nodes(&self) -> impl Iterator<Item = &Node> {
        self.nodes.values().filter(|node| node.roles.etcd)
    }

    pub fn load_balancer_nodes(&self) -> impl Iterator<Item = &Node> {
        self.nodes.values().filter(|node| node.roles.load_balancer)
    }

    pub fn kubernetes_nodes(&self) -> impl Iterator<Item = &Node> {
        self.nodes.values().filter(|node| node.roles.kubernetes())
    }

    pub fn identity(&self) -> Identity {
        Identity {
            service_ranges: self.network.service_ranges.clone(),
            pod_ranges: self.network.pod_ranges.clone(),
            dns_domain: self.dns.domain.clone(),
            stacked_etcd: self.etcd.stacked,
            network: self.network.fabric,
            config_dir: self.paths.config_dir.clone(),
            cert_dir: self.paths.cert_dir.clone(),
            etcd_cert_dir: self.paths.etcd_cert_dir.clone(),
            etcd_data_dir: self.paths.etcd_data_dir.clone(),
        }
    }
}

/// Where to put kubectl on the operator's machine after an apply.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct LocalKubectl(pub Option<String>);

extension!(LocalKubectl of Cluster);

/// Where clients and nodes reach the API.
#[derive(Clone, Debug, Serialize)]
pub struct Endpoint {
    /// A DNS name or an IP address, without brackets.
    pub host: String,
    pub port: u16,
    pub balancer: Balancer,
}

impl Endpoint {
    /// `host:port`, as kubeadm wants it.
    pub fn authority(&self) -> String {
        match self.host.parse() {
            Ok(address) => SocketAddr::new(address, self.port).to_string(),
            Err(_) => format!("{}:{}", self.host, self.port),
        }
    }

    pub fn url(&self) -> String {
        format!("https://{}", self.authority())
    }

    /// The load balancer's address, if the inventory gives one.
    pub fn address(&self) -> Option<IpAddr> {
        match self.balancer {
            Balancer::Virtual { address, .. } => Some(address),
            Balancer::Foreign { address } => address,
            Balancer::Local => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case", tag = "kind")]
pub enum Balancer {
    /// A VIP, served by haproxy and keepalived on the `kube_load_balancer` group.
    Virtual { address: IpAddr, router_id: u8 },
    /// An external load balancer. Without an address, DNS resolves the endpoint's host.
    Foreign { address: Option<IpAddr> },
    /// Every node resolves the host to itself, where an API server or a haproxy listens.
    Local,
}

#[derive(Clone, Debug, Serialize)]
pub struct Etcd {
    /// Static pods on the control-plane nodes, as opposed to a systemd service.
    pub stacked: bool,
    pub version: Version,
    /// The version that the inventory asks for, if `version` is only an intermediate patch release.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goal: Option<Version>,
    /// Extra SANs for the server certificates.
    pub extra_names: Vec<String>,
    /// Tuning, by flag name without dashes. Never identity, URLs or certificates.
    pub flags: BTreeMap<String, String>,
    /// Where members also serve metrics, on their own address.
    pub metrics_port: Option<u16>,
    pub snapshots: Option<Snapshots>,
}

impl Etcd {
    /// The patch release that etcd must run before it can be upgraded from `from` to `to`, if any.
    pub fn stepping_stone(from: &Version, to: &Version) -> Option<Version> {
        let row = super::compatibility::EtcdLine::of(from);
        let required = row.line.minor.patch(row.upgrades_from?);
        (required.minor == from.minor && required > *from && from.minor + 1 == to.minor)
            .then_some(required)
    }

    pub fn final_version(&self) -> &Version {
        self.goal.as_ref().unwrap_or(&self.version)
    }
}

/// Scheduled etcd snapshots, which each member takes itself.
#[derive(Clone, Debug, Serialize)]
pub struct Snapshots {
    /// A systemd `OnCalendar` expression.
    pub calendar: String,
    pub folder: String,
    /// `None` keeps them all.
    pub keep: Option<u64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Certificates {
    pub algorithm: KeyAlgorithm,
    pub validity: Duration,
    pub ca_validity: Duration,
    /// When nodes renew their own certificates, as a systemd `OnCalendar` expression.
    pub renewal_calendar: Option<String>,
    /// Whether to reissue valid certificates too. Only `certs renew` sets it; there is no variable.
    #[serde(skip)]
    pub renew_now: bool,
}

/// Absolute paths on the nodes, of letters, digits and `._-/+@` only, with no trailing slash.
#[derive(Clone, Debug, Serialize)]
pub struct Paths {
    pub bin_dir: String,
    pub config_dir: String,
    pub manifest_dir: String,
    pub cert_dir: String,
    /// `cert_dir/etcd` when stacked, as kubeadm has it.
    pub etcd_cert_dir: String,
    pub etcd_data_dir: String,
    pub kubelet_dir: String,
    pub containerd_config_dir: String,
    pub containerd_storage_dir: String,
    pub containerd_state_dir: String,
    pub containerd_socket: String,
    pub cni_bin_dir: String,
    pub cni_config_dir: String,
    pub unit_dir: String,
}

impl Node {
    /// Where kubelet keeps the data of pods. Its configuration and certificates never move.
    pub(crate) fn kubelet_root<'a>(&'a self, paths: &'a Paths) -> &'a str {
        let flags = self.machine.iter().flat_map(|machine| &machine.kubelet.flags);
        let root = flags.rev().find_map(|flag| flag.strip_prefix(super::node::KUBELET_ROOT_FLAG));
        root.map_or(&paths.kubelet_dir, |root| root.trim_end_matches('/'))
    }
}
