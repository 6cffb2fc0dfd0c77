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
    /// How many seconds to wait while another program holds the package manager's lock.
    pkg_install_timeout: Int(0, 1200), "300";
    /// Where the kernel runs with SELinux. `disabled` is permissive until the next boot.
    preinstall_selinux_state: Choice(&["permissive", "enforcing", "disabled"]), "permissive";
    /// Stops and disables fapolicyd, which lets only packaged programs run.
    disable_fapolicyd: Bool, "true";
    /// Turns firewalld or ufw off.
    disable_service_firewall: Bool, "false";
    /// Where firewalld or ufw stays on, lets in the cluster's nodes and pods, and the API's clients.
    firewall_allow_cluster: Bool, "true";
    /// PEM certificates for the system, and so containerd and the package manager, to trust.
    extra_trusted_cas: List(&Text), "[]";
}

topic! { PREFLIGHT, "Preflight", Host;
    /// Checks to waive.
    preflight_skip: Words(&Choice(Check::NAMES)), "[]";
    /// Waives all of them.
    ignore_assert_errors: Bool, "false";
    /// If false, waives `reach`.
    ping_access_ip: Bool, "true";
    /// The memory that a control-plane node needs, in MiB.
    minimal_master_memory_mb: COUNT, "1500";
    /// The memory that a worker needs.
    minimal_node_memory_mb: COUNT, "1024";
}

topic! { RESOLVER, "The nodes' resolvers", Host;
    /// `host_resolvconf` adds the cluster's DNS to a node's resolvers once it is up. The others
    /// leave them alone.
    resolvconf_mode: Choice(&["host_resolvconf", "none", "docker_dns"]), "host_resolvconf";
    /// Asked before the node's own.
    nameservers: Words(&Address), "[]";
    /// Asked after `nameservers`.
    cloud_resolver: Words(&Address), "[]";
    /// Drops the node's own.
    disable_host_nameservers: Bool, "false";
    /// Further domains to search.
    searchdomains: Words(&Name(&DNS_NAME)), "[]";
    /// Leaves the cluster's domains out, if there are `searchdomains`.
    remove_default_searchdomains: Bool, "false";
    /// The resolver's option `ndots`.
    ndots: Int(0, 15), "2";
    /// Its `timeout`.
    dns_timeout: Int(1, 30), "2";
    /// Its `attempts`.
    dns_attempts: Int(1, 5), "2";
    /// Makes programs prefer a name's IPv4 addresses.
    disable_ipv6_dns: Bool, "false";
}

topic! { TIME, "Time", Host;
    /// Installs and runs chrony.
    ntp_enabled: Bool, "false";
    /// Only `chrony`.
    ntp_package: Name(&WORD), "chrony";
    /// Replaces the distribution's configuration of chrony.
    ntp_manage_config: Bool, "false";
    /// The servers in it, each with its options.
    ntp_servers: List(&Line),
        r#"["0.pool.ntp.org iburst", "1.pool.ntp.org iburst", "2.pool.ntp.org iburst", "3.pool.ntp.org iburst"]"#;
    /// Lets it step the clock at any time, and not only when it starts.
    ntp_tinker_panic: Bool, "false";
    /// Waits until the clock is set.
    ntp_force_sync_immediately: Bool, "false";
    /// If unset, the time zone stays.
    ntp_timezone: Name(&TIMEZONE);
}

topic! { PROXY, "Proxy", Host;
    /// For containerd, the package manager and a node's own downloads. Credentials in it are kept secret.
    http_proxy: Url;
    /// Likewise.
    https_proxy: Url;
    /// A file on the node with the proxy's CA.
    https_proxy_cert_file: Path;
    /// If unset, the cluster's own names and addresses.
    no_proxy: Words(&Line);
    /// Added to those.
    additional_no_proxy: Words(&Line), "[]";
    /// Leaves workers out of them, so that a new one restarts no containerd.
    no_proxy_exclude_workers: Bool, "false";
    /// The package manager goes without the proxy.
    skip_http_proxy_on_os_packages: Bool, "false";
}
