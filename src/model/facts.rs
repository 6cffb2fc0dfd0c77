//! Facts gathered from a node before the inventory's variables are resolved.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::ops::RangeInclusive;

use ipnetwork::IpNetwork;

use super::record::Record;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    pub hostname: String,
    /// `ID` and `VERSION_ID` of os-release.
    pub os_id: String,
    pub os_version: String,
    /// As `uname -m` prints it.
    pub machine: String,
    /// Every address with its prefix and interface, in the kernel's order.
    pub addresses: Vec<(String, IpNetwork)>,
    /// The source addresses of the default routes, at most one of each family.
    pub default_addresses: Vec<IpAddr>,
    /// The MTU of each interface.
    pub mtus: Vec<(String, u32)>,
    /// Whether /etc/resolv.conf points at systemd-resolved's stub.
    pub stub_resolver: bool,
    pub system: SystemFacts,
    pub record: Option<Record>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SystemFacts {
    /// `ID_LIKE` of os-release.
    pub os_like: String,
    pub kernel: String,
    /// Which of `ostree`, `selinux`, `fapolicyd`, `NetworkManager`, `firewalld`, `ufw`,
    /// `cgroup-v1`, `extra-cas` and `no-ipvs` it has. `accept-ra:LINK` is a link on which the
    /// kernel accepts router advertisements, and `ra-route:LINK` one with a default route from
    /// them.
    pub features: BTreeSet<String>,
    /// Identifiers that must be unique across machines, by display name.
    pub identities: BTreeMap<String, String>,
    /// By Ethernet interface.
    pub macs: BTreeMap<String, String>,
    /// `None` if this machine cannot change the limit.
    pub inotify_instances: Option<u64>,
    /// Bounds on how many seconds its clock is ahead of the operator's.
    pub clock_offset: Option<RangeInclusive<i64>>,
}
