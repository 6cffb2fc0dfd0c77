//! Settings of the nodes' operating systems.

use super::Kind::*;
use super::common::*;
use crate::model::Check;

static TIMEZONE: Pattern = Pattern::new(
    "a time zone, such as `Etc/UTC`",
    "[A-Za-z][-+A-Za-z0-9_]*(/[-+A-Za-z0-9_]+)*",
    64,
);

topic! { OPERATING_SYSTEM, "Operating system", Host;
    /// Treats an unknown or old distribution as the family that its os-release names.
    allow_unsupported_distribution_setup: Bool, "false";
    /// Seconds to wait for the package manager's lock.
    pkg_install_timeout: Int(0, 1200), "300";
    /// SELinux mode, on nodes that have SELinux. `disabled` is permissive until the next boot.
    preinstall_selinux_state: Choice(&["permissive", "enforcing", "disabled"]), "permissive";
    /// Stops and disables fapolicyd, which blocks binaries that are not from packages.
    disable_fapolicyd: Bool, "true";
    /// Turns firewalld or ufw off.
    disable_service_firewall: Bool, "false";
    /// If firewalld or ufw stays on, allows traffic from nodes, pods and API clients.
    firewall_allow_cluster: Bool, "true";
    /// PEM CA certificates for the system trust store, used by containerd and the package manager.
    extra_trusted_cas: List(&Text), "[]";
}

topic! { PREFLIGHT, "Preflight", Host;
    /// Preflight checks to skip.
    preflight_skip: Words(&Choice(Check::NAMES)), "[]";
    /// Skips all preflight checks.
    ignore_assert_errors: Bool, "false";
    /// If false, skips the `reach` check.
    ping_access_ip: Bool, "true";
    /// Minimum memory of a control-plane node, in MiB.
    minimal_master_memory_mb: COUNT, "1500";
    /// Minimum memory of a worker, in MiB.
    minimal_node_memory_mb: COUNT, "1024";
}

topic! { RESOLVER, "Node DNS resolvers", Host;
    /// `host_resolvconf` adds cluster DNS to the node's resolvers once it is up. Other values leave
    /// them unchanged.
    resolvconf_mode: Choice(&["host_resolvconf", "none", "docker_dns"]), "host_resolvconf";
    /// Nameservers queried before the node's own.
    nameservers: Words(&Address), "[]";
    /// Nameservers queried after `nameservers`.
    cloud_resolver: Words(&Address), "[]";
    /// Removes the node's own nameservers.
    disable_host_nameservers: Bool, "false";
    /// Extra search domains.
    searchdomains: Words(&Name(&DNS_NAME)), "[]";
    /// Omits the cluster's search domains if `searchdomains` is set.
    remove_default_searchdomains: Bool, "false";
    /// The resolver option `ndots`.
    ndots: Int(0, 15), "2";
    /// The resolver option `timeout`.
    dns_timeout: Int(1, 30), "2";
    /// The resolver option `attempts`.
    dns_attempts: Int(1, 5), "2";
    /// Prefers IPv4 addresses in name resolution.
    disable_ipv6_dns: Bool, "false";
}

topic! { TIME, "Time", Host;
    /// Installs and runs chrony.
    ntp_enabled: Bool, "false";
    /// Any other daemon than `chrony` gets a warning, and chrony in its place.
    ntp_package: Name(&WORD), "chrony";
    /// Replaces the distribution's configuration of chrony.
    ntp_manage_config: Bool, "false";
    /// NTP servers, each with its chrony options.
    ntp_servers: List(&Line),
        r#"["0.pool.ntp.org iburst", "1.pool.ntp.org iburst", "2.pool.ntp.org iburst", "3.pool.ntp.org iburst"]"#;
    /// Lets chrony step the clock at any time, not only at startup.
    ntp_tinker_panic: Bool, "false";
    /// Waits until the clock is synchronised.
    ntp_force_sync_immediately: Bool, "false";
    /// Time zone. Unchanged if unset.
    ntp_timezone: Name(&TIMEZONE);
}

topic! { PROXY, "Proxy", Host;
    /// Proxy for containerd, the package manager and downloads on nodes. Credentials are redacted.
    http_proxy: Url;
    /// As `http_proxy`, for HTTPS.
    https_proxy: Url;
    /// A file on the node with the proxy's CA.
    https_proxy_cert_file: Path;
    /// Defaults to the cluster's own names and addresses.
    no_proxy: Words(&Line);
    /// Appended to the default `no_proxy`.
    additional_no_proxy: Words(&Line), "[]";
    /// Omits workers from the default `no_proxy`, so that adding one does not restart containerd.
    no_proxy_exclude_workers: Bool, "false";
    /// The package manager bypasses the proxy.
    skip_http_proxy_on_os_packages: Bool, "false";
}
