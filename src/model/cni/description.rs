//! What bootstrap knows about a CNI plugin.

use super::mode::NetworkMode;

pub(crate) struct Description {
    /// The value of `kube_network_plugin`. It also names the plugin's topic of variables and its
    /// file in `roles/addons`.
    pub name: &'static str,
    /// Each mode with the inventory lines that select it. The first line is unique to the mode.
    pub modes: &'static [(NetworkMode, &'static [&'static str])],
    pub ports: &'static [Port],
    /// Globs for the links that NetworkManager must leave alone.
    pub unmanaged_links: &'static [&'static str],
    /// The DaemonSet of its node agent, if it has one.
    pub daemon_set: Option<&'static str>,
    /// Whether it enforces Kubernetes' NetworkPolicy.
    pub enforces_policies: bool,
    /// The CRDs of its own policies, which no other plugin enforces.
    pub policy_crds: &'static [&'static str],
    /// Prefixes of the annotations that its agent puts on Node objects.
    pub node_annotations: &'static [&'static str],
    /// The taints that it puts on Node objects, as `key:effect`.
    pub node_taints: &'static [&'static str],
    /// Its directory under `/var/lib/cni/networks`, if it uses the host-local IPAM plugin.
    pub host_local_network: Option<&'static str>,
    /// What a CNI switch or a reset removes from a node, in this order.
    pub leftovers: &'static [Leftover],
}

impl Description {
    /// A user-supplied plugin, of which only the name is known.
    pub(super) const fn external(name: &'static str) -> Self {
        Self {
            name,
            modes: &[],
            ports: &[],
            unmanaged_links: &[],
            daemon_set: None,
            enforces_policies: false,
            policy_crds: &[],
            node_annotations: &[],
            node_taints: &[],
            host_local_network: None,
            leftovers: &[],
        }
    }
}

/// A port that must be open between nodes for pod traffic to flow in one mode.
pub(crate) struct Port {
    pub mode: NetworkMode,
    pub protocol: &'static str,
    pub number: PortNumber,
}

pub(crate) enum PortNumber {
    Fixed(u16),
    /// The value of this variable of the plugin's add-on.
    Variable(&'static str),
    /// `bridge_vxlan_port`. The bridge is not an add-on, so it is in the cluster's `Network`.
    BridgeVxlan,
}

/// Something that a plugin leaves on a node. Regular expressions are POSIX extended ones.
pub(crate) enum Leftover {
    /// A systemd unit.
    Service(&'static str),
    /// A Linux bridge, with the pods' links that are attached to it.
    Bridge(&'static str),
    /// Links whose whole name matches a regular expression.
    Links(&'static str),
    /// A link that exists for as long as its kernel module is loaded, so it is only taken down.
    ModuleLink(&'static str),
    /// The routes with this protocol number.
    RouteProtocol(u8),
    /// Routing tables, and the rules that look them up.
    RouteTables(&'static [u32]),
    /// iptables chains whose names start with a match of `prefix`, the jumps to them, and the
    /// rules in other chains that match `rules`.
    Chains {
        prefix: &'static str,
        rules: Option<&'static str>,
    },
    /// nftables tables whose whole name matches a regular expression.
    NftTables(&'static str),
    /// ipsets with this prefix.
    IpSets(&'static str),
    /// tc and XDP programs with this prefix, on any link.
    BpfPrograms(&'static str),
    Mount(&'static str),
    /// Globs in the CNI configuration directory.
    Configs(&'static [&'static str]),
    /// Other plugins' configuration files that it disabled with this suffix. They are renamed back.
    DisabledConfigs(&'static str),
    /// Globs in the CNI binary directory.
    Binaries(&'static [&'static str]),
    /// Globs of absolute paths, removed recursively.
    Paths(&'static [&'static str]),
}
