//! What a node says about itself, before the inventory's settings are known.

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
    /// `cgroup-v1`, `extra-cas` and `no-ipvs` it has. `accept-ra:LINK` is a link on which the kernel
    /// takes router advertisements, and `ra-route:LINK` one with a default route from them.
    pub features: BTreeSet<String>,
    /// What no other machine should have too, by its name for people.
    pub identities: BTreeMap<String, String>,
    /// By Ethernet interface.
    pub macs: BTreeMap<String, String>,
    /// `None` if the limit is not the machine's to set.
    pub inotify_instances: Option<u64>,
    /// How many seconds its clock is ahead of the operator's, at least and at most.
    pub clock_offset: Option<RangeInclusive<i64>>,
}
