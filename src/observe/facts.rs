//! What a node says about itself, before the inventory's settings are known.

use std::net::IpAddr;

use ipnetwork::IpNetwork;

use crate::record::Record;

#[derive(Clone, Debug, PartialEq, Eq)]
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
    pub record: Option<Record>,
}
