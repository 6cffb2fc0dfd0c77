//! One machine of the cluster.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};

use ipnetwork::IpNetwork;
use semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::extension::{Extension, extension};
use super::peer::Peer;
use super::{Artifact, Roles, Taint, Versioned};

pub(crate) const KUBELET_ROOT_FLAG: &str = "--root-dir=";

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct EtcdMetricsUrls(pub Vec<String>);

extension!(EtcdMetricsUrls of Machine);

#[derive(Clone, Debug, Serialize)]
pub struct Node {
    /// In lower case: the name in certificates, kubelet, etcd and plans.
    pub name: String,
    /// As the inventory spells it.
    pub host: String,
    pub roles: Roles,
    /// `ip` and `ip6`: what services bind to. Never empty; the primary family is first.
    pub addresses: Vec<IpAddr>,
    /// `access_ip` and `access_ip6`: what other nodes dial. In the order of `addresses`.
    pub access_addresses: Vec<IpAddr>,
    /// The node's pod CIDRs; empty if it runs no kubelet, or if calico needs none and none is left.
    pub pod_ranges: Vec<IpNetwork>,
    pub etcd_name: String,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    /// Includes the control-plane taint where the node takes no workloads.
    pub taints: Vec<Taint>,
    /// Settings that differ from the defaults of a KubeProxyConfiguration; `None` if it is removed.
    pub kube_proxy: Option<Map<String, Value>>,
    /// The settings that depend on the node's facts or apply only on it; `None` if it is
    /// unreachable.
    pub machine: Option<Machine>,
}

impl Node {
    /// As the records describe it.
    pub fn as_peer(&self) -> Peer {
        Peer {
            addresses: self.addresses.clone(),
            access_addresses: self.access_addresses.clone(),
            pod_ranges: self.pod_ranges.clone(),
            control_plane: self.roles.control_plane,
            etcd: self.roles.etcd,
            load_balancer: self.roles.load_balancer,
            generation: 0,
        }
    }

    pub fn address(&self) -> IpAddr {
        self.addresses[0]
    }

    /// Its name and its addresses.
    pub fn names(&self) -> Vec<String> {
        let addresses = std::collections::BTreeSet::from_iter(
            self.addresses.iter().chain(&self.access_addresses),
        );
        [self.name.clone()]
            .into_iter()
            .chain(addresses.into_iter().map(IpAddr::to_string))
            .collect()
    }

    /// Where its etcd member serves metrics.
    pub(crate) fn etcd_metrics_urls(&self, port: Option<u16>) -> Vec<String> {
        let own = self.machine.as_ref().map(Machine::get::<EtcdMetricsUrls>).unwrap_or_default();
        let default = port.map(|port| format!("http://{}", SocketAddr::new(self.address(), port)));
        if own.0.is_empty() { Vec::from_iter(default) } else { own.0 }
    }

    pub fn access_address(&self) -> IpAddr {
        self.access_addresses[0]
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Machine {
    pub system: super::System,
    /// The interface that holds the node's address, and its MTU.
    pub interface: String,
    pub mtu: u32,
    pub set_hostname: bool,
    pub disable_swap: bool,
    pub extra_sysctls: BTreeMap<String, String>,
    pub containerd: Containerd,
    pub runtimes: super::Runtimes,
    pub kubelet: Kubelet,
    pub kube_vip: Option<super::KubeVip>,
    pub accounts: super::Accounts,
    /// The inventory's variables that users' roles read.
    #[serde(skip)]
    pub variables: Map<String, Value>,
    /// The artifacts that the node's roles need, by name: `kubeadm`, `kubelet`, `containerd`,
    /// `runc` and `cni` on Kubernetes nodes, `kubectl` on the control plane, `etcd` on members, and
    /// any optional tools that are enabled.
    pub artifacts: BTreeMap<String, Versioned>,
    pub image_archives: Vec<Artifact>,
    pub supply: super::Supply,
}

impl Machine {
    pub(crate) fn get<T: Extension<Of = Self>>(&self) -> T {
        T::load(&self.variables)
    }

    pub(crate) fn set(&mut self, settings: impl Extension<Of = Self>) {
        settings.store(&mut self.variables);
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Containerd {
    pub version: Version,
    pub snapshotter: String,
    pub log_level: String,
    pub oom_score: i32,
    /// Extra keys of the CRI runtime table.
    pub extra_runtime_args: Map<String, Value>,
    /// TOML to add to the configuration.
    pub extra_config: String,
    /// The unit's `Limit…` settings, by their whole name.
    pub limits: BTreeMap<String, String>,
    /// The content of each registry's `hosts.toml`, by registry.
    pub registries: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Kubelet {
    /// The whole KubeletConfiguration, with patches applied.
    pub config: Map<String, Value>,
    /// Extra command-line arguments, one word each.
    pub flags: Vec<String>,
}
