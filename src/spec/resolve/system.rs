//! A node's operating system: which it is, and what the inventory asks of it.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use indexmap::IndexSet;

use crate::base::diagnostic::Diagnostic;
use crate::base::digest::Digest;
use crate::k8s::pki::Certificate;
use crate::model::{
    Check, Distribution, Dns, ExtraCas, Facts, Firewall, Kubelet, OsFamily, POD_RESOLV_CONF,
    Preflight, Proxy, Resolver, Roles, System, TimeSync,
};
use crate::spec::hosts::Host;
use crate::spec::reader::Settings;
use crate::spec::variables as var;

/// The kernel's default of 128 runs out on a busy node.
const INOTIFY_INSTANCES: u64 = 8192;

/// Returns `None` without facts, but still reads the settings in order to validate them.
pub fn read(
    settings: Settings,
    host: &Host,
    facts: Option<&Facts>,
    dns: &Dns,
    kubelet: &mut Kubelet,
) -> Option<System> {
    let has = |feature| facts.is_some_and(|facts| facts.system.features.contains(feature));
    let kubernetes = host.roles.kubernetes();
    let resolver = resolver(settings, dns).filter(|_| kubernetes);
    if resolver.is_some() {
        avoid_dns_loop(kubelet);
    }
    let extra_cas = extra_cas(settings);
    let allow_unsupported = settings.is_on(&var::allow_unsupported_distribution_setup);
    let os = facts.and_then(|facts| family(settings, host, facts, allow_unsupported));
    Some(System {
        package_lock_timeout: settings.value(&var::pkg_install_timeout),
        sysctls: if kubernetes { sysctls(settings, facts) } else { BTreeMap::new() },
        selinux: settings.get(&var::preinstall_selinux_state).filter(|_| has("selinux")),
        stop_fapolicyd: settings.is_on(&var::disable_fapolicyd) && has("fapolicyd"),
        firewall: firewall(settings, ["firewalld", "ufw"].into_iter().find(|name| has(name))),
        network_manager: kubernetes && has("NetworkManager"),
        resolver,
        prefer_ipv4: settings.is_on(&var::disable_ipv6_dns),
        time_sync: time_sync(settings),
        timezone: settings.get(&var::ntp_timezone),
        proxy: proxy(settings),
        stale_cas: extra_cas.is_none() && has("extra-cas"),
        extra_cas,
        preflight: preflight(settings, host.roles),
        modules_package: os?.modules_package(&facts?.system.kernel).filter(|_| kubernetes),
        os: os?,
    })
}

fn family(
    settings: Settings,
    host: &Host,
    facts: &Facts,
    allow_unsupported: bool,
) -> Option<&'static OsFamily> {
    let Facts { os_id, os_version, system, .. } = facts;
    let is_image = system.features.contains("ostree");
    let family = Distribution::family_of(os_id, &system.os_like).filter(|_| !is_image);
    let is_supported = Distribution::find(os_id).is_some_and(|known| known.supports(os_version));
    // Accept a provisioned node even if its release is unsupported, so it can still be repaired.
    if family.is_some() && (is_supported || allow_unsupported || facts.record.is_some()) {
        return family;
    }
    let variant = if is_image { " on OSTree" } else { "" };
    let message =
        format!("{} runs {os_id} {os_version}{variant}, which is not supported", host.name);
    let mut hint = format!("nodes must run one of {}", Distribution::list());
    if let Some(OsFamily { name, .. }) = family {
        hint += &format!(
            "; to try it as one of the {name} family, set `allow_unsupported_distribution_setup: true`"
        );
    }
    let origin = settings.reader.inventory.host_origin(&host.name);
    settings.reader.report(Diagnostic::error(message).at(origin).hint(hint));
    None
}

fn sysctls(settings: Settings, facts: Option<&Facts>) -> BTreeMap<&'static str, String> {
    let range = settings.reader.cluster().text(&var::kube_apiserver_node_port_range);
    // As the kernel prints it.
    let ports: IndexSet<_> = range.split('-').map(|port| port.trim_start_matches('0')).collect();
    let mut sysctls =
        BTreeMap::from([("net.ipv4.ip_local_reserved_ports", Vec::from_iter(ports).join("-"))]);
    let instances = facts.and_then(|facts| facts.system.inotify_instances);
    if instances.is_some_and(|instances| instances <= INOTIFY_INSTANCES) {
        sysctls.insert("fs.inotify.max_user_instances", INOTIFY_INSTANCES.to_string());
    }
    sysctls
}

/// `accept_ra=2` sysctls, so that the kernel still accepts router advertisements with IPv6
/// forwarding on. Interfaces that accept none are skipped: there RAs are either unwanted or handled
/// by networkd or NetworkManager.
pub fn router_advertisements<'a>(
    facts: &'a Facts,
    own_interface: &'a str,
) -> impl Iterator<Item = (String, String)> + 'a {
    let features = &facts.system.features;
    let accepting = features.iter().filter_map(|feature| feature.strip_prefix("accept-ra:"));
    accepting
        .filter(move |name| {
            *name == own_interface || features.contains(&format!("ra-route:{name}"))
        })
        .map(|name| (format!("net.ipv6.conf.{}.accept_ra", name.replace('.', "/")), "2".into()))
}

fn firewall(settings: Settings, running: Option<&'static str>) -> Option<Firewall> {
    let disable = settings.is_on(&var::disable_service_firewall);
    let open = settings.is_on(&var::firewall_allow_cluster);
    running.filter(|_| disable || open).map(|program| Firewall { program, disable })
}

fn resolver(settings: Settings, dns: &Dns) -> Option<Resolver> {
    match settings.text(&var::resolvconf_mode).as_str() {
        "host_resolvconf" => {}
        "docker_dns" => {
            let hint = "set `resolvconf_mode: none`, or remove it for the cluster's DNS";
            settings.warn(&var::resolvconf_mode, "has a value that is ignored", hint);
            return None;
        }
        _ => return None,
    }
    let addresses = |variable| settings.value::<Vec<IpAddr>>(variable);
    let nameservers = [addresses(&var::nameservers), addresses(&var::cloud_resolver)].concat();
    let keep_host_nameservers = !settings.is_on(&var::disable_host_nameservers);
    if !keep_host_nameservers && nameservers.is_empty() && dns.upstreams.is_empty() {
        let hint = "set `nameservers` or `upstream_dns_servers`";
        settings.refuse(&var::disable_host_nameservers, "leaves no nameservers", hint);
    }
    let search: Vec<String> = settings.value(&var::searchdomains);
    let mut cluster_search =
        ["default.svc", "svc"].map(|it| format!("{it}.{}", dns.domain)).to_vec();
    if settings.is_on(&var::remove_default_searchdomains) && !search.is_empty() {
        cluster_search.clear();
    }
    let [ndots, timeout, attempts] =
        [&var::ndots, &var::dns_timeout, &var::dns_attempts].map(|it| settings.value::<u8>(it));
    let options = format!("ndots:{ndots} timeout:{timeout} attempts:{attempts}");
    Some(Resolver { nameservers, keep_host_nameservers, search, cluster_search, options })
}

/// CoreDNS forwards to the servers in kubelet's `resolvConf`. Both standard files will list CoreDNS
/// itself, which would be a forwarding loop.
fn avoid_dns_loop(kubelet: &mut Kubelet) {
    if let Some(path) = kubelet.config.get_mut("resolvConf")
        && (path == "/etc/resolv.conf" || path == "/run/systemd/resolve/resolv.conf")
    {
        *path = POD_RESOLV_CONF.into();
    }
}

fn time_sync(settings: Settings) -> Option<TimeSync> {
    if !settings.is_on(&var::ntp_enabled) {
        return None;
    }
    if let Some(other) = settings.get::<String>(&var::ntp_package).filter(|name| name != "chrony") {
        let problem = format!("is {other}, but chrony will keep the time in its place");
        settings.warn(
            &var::ntp_package,
            problem,
            "remove it, or set `ntp_enabled: false` to keep yours",
        );
    }
    Some(TimeSync {
        servers: settings.is_on(&var::ntp_manage_config).then(|| settings.value(&var::ntp_servers)),
        always_step: settings.is_on(&var::ntp_tinker_panic),
        wait: settings.is_on(&var::ntp_force_sync_immediately),
    })
}

fn proxy(settings: Settings) -> Option<Proxy> {
    let mut variables = BTreeMap::new();
    for variable in [&var::http_proxy, &var::https_proxy] {
        let Some(url) = settings.get::<String>(variable) else { continue };
        if !url.starts_with("http") {
            settings.refuse(variable, "is not a proxy URL", "write it as `http://HOST:PORT`");
        }
        variables.insert(variable.name.to_owned(), url);
    }
    if variables.is_empty() {
        return None;
    }
    let ca_file = settings.get(&var::https_proxy_cert_file);
    variables.extend(ca_file.map(|path| ("SSL_CERT_FILE".into(), path)));
    let exceptions: Option<Vec<String>> = settings.get(&var::no_proxy);
    Some(Proxy {
        variables,
        compute_exceptions: exceptions.is_none(),
        except_workers: !settings.is_on(&var::no_proxy_exclude_workers),
        further_exceptions: exceptions.unwrap_or_else(|| settings.value(&var::additional_no_proxy)),
        for_packages: !settings.is_on(&var::skip_http_proxy_on_os_packages),
    })
}

/// Keeps only the certificates, so that a key pasted along with one is never copied to a node.
fn extra_cas(settings: Settings) -> Option<ExtraCas> {
    const START: &str = "-----BEGIN CERTIFICATE-----";
    const END: &str = "-----END CERTIFICATE-----";
    let mut pem = String::new();
    for (index, text) in settings.value::<Vec<String>>(&var::extra_trusted_cas).iter().enumerate() {
        let tidy = |rest: &str| {
            let lines: Vec<_> = rest.split_once(END)?.0.split_whitespace().collect();
            let block = format!("{START}\n{}\n{END}\n", lines.join("\n"));
            Certificate::parse(&block).is_ok().then_some(block)
        };
        match text.split(START).skip(1).map(tidy).collect::<Option<String>>() {
            Some(blocks) if !blocks.is_empty() => pem += &blocks,
            _ => settings.refuse(
                &var::extra_trusted_cas,
                format!("has no valid PEM certificate in item {}", index + 1),
                "for a file's content, write \"{{ lookup('file', 'ca.crt') }}\"",
            ),
        }
    }
    (!pem.is_empty()).then(|| ExtraCas { digest: Digest::of(&pem), pem })
}

fn preflight(settings: Settings, roles: Roles) -> Preflight {
    let mut waived: BTreeSet<Check> = settings.value(&var::preflight_skip);
    if !settings.is_on(&var::ping_access_ip) {
        waived.insert(Check::Reach);
    }
    if settings.is_on(&var::ignore_assert_errors) {
        waived = serde_json::from_value(Check::NAMES.into()).expect("each name is a check's");
    }
    let needs = [
        (roles.control_plane, &var::minimal_master_memory_mb),
        (roles.worker, &var::minimal_node_memory_mb),
    ];
    let needs = needs.into_iter().filter(|(applies, _)| *applies);
    let memory_mb = needs.map(|(_, variable)| settings.value(variable)).max().unwrap_or(0);
    Preflight { memory_mb, waived }
}
