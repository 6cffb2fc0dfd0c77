//! A node's OS settings, apart from the Kubernetes binaries.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::OsFamily;
use crate::base::digest::Digest;

/// The resolvers for pods, where the node's own include the cluster's DNS.
pub const POD_RESOLV_CONF: &str = "/run/bootstrap-resolver/resolv.conf";

#[derive(Clone, Debug, Serialize)]
pub struct System {
    pub os: &'static OsFamily,
    pub modules_package: Option<String>,
    /// How long to wait for the package manager's lock, in seconds.
    pub package_lock_timeout: u64,
    /// The sysctls that depend on a setting or on the machine.
    pub sysctls: BTreeMap<&'static str, String>,
    /// The wanted state; `None` if the kernel runs without SELinux.
    pub selinux: Option<String>,
    pub stop_fapolicyd: bool,
    /// `None` if no firewall is active, or if it is left alone.
    pub firewall: Option<Firewall>,
    pub network_manager: bool,
    /// `None` if resolv.conf is left alone.
    pub resolver: Option<Resolver>,
    pub prefer_ipv4: bool,
    pub time_sync: Option<TimeSync>,
    pub timezone: Option<String>,
    pub proxy: Option<Proxy>,
    pub extra_cas: Option<ExtraCas>,
    /// Whether the node still trusts extra CAs that the inventory no longer lists.
    pub stale_cas: bool,
    pub preflight: Preflight,
}

#[derive(Clone, Debug, Serialize)]
pub struct Firewall {
    /// `firewalld` or `ufw`.
    pub program: &'static str,
    /// If false, the firewall stays on and is opened for the cluster's traffic.
    pub disable: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Resolver {
    pub nameservers: Vec<IpAddr>,
    pub keep_host_nameservers: bool,
    pub search: Vec<String>,
    /// Searched once the cluster's DNS is up.
    pub cluster_search: Vec<String>,
    pub options: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct TimeSync {
    /// `None` keeps the distribution's configuration.
    pub servers: Option<Vec<String>>,
    pub always_step: bool,
    pub wait: bool,
}

#[derive(Clone, Serialize)]
pub struct Proxy {
    /// Environment variables, whose values may hold credentials.
    pub variables: BTreeMap<String, String>,
    /// Whether `no_proxy` is still to be computed from the nodes.
    pub compute_exceptions: bool,
    pub except_workers: bool,
    pub further_exceptions: Vec<String>,
    pub for_packages: bool,
}

impl std::fmt::Debug for Proxy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut proxy = f.debug_struct("Proxy");
        proxy.field("variables", &self.variables.keys()).field("for_packages", &self.for_packages);
        proxy.finish_non_exhaustive()
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct ExtraCas {
    pub pem: String,
    pub digest: Digest,
}

#[derive(Clone, Debug, Serialize)]
pub struct Preflight {
    pub memory_mb: u64,
    pub waived: BTreeSet<Check>,
}

/// A preflight check, named as in `preflight_skip`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    Memory,
    Cpus,
    Disk,
    Kernel,
    Cgroups,
    Identity,
    Clock,
    Ports,
    Reach,
    Runtime,
    Resolvers,
}

impl Check {
    /// In the order of the variants.
    pub const NAMES: &[&str] = &[
        "memory",
        "cpus",
        "disk",
        "kernel",
        "cgroups",
        "identity",
        "clock",
        "ports",
        "reach",
        "runtime",
        "resolvers",
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}
