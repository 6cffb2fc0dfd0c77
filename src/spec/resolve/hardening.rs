//! The hardening profile, kubelet's serving certificates, its firewall and its reserved cgroups.

use ipnetwork::IpNetwork;
use serde_json::{Map, Value};

use crate::model::hardening::{ClusterHardening, KUBELET_CA_FLAG, KubeletPeers, NodeHardening};
use crate::model::{Balancer, Cluster, ComponentSettings, Kubelet, Paths};
use crate::spec::hosts::Host;
use crate::spec::reader::Settings;
use crate::spec::variables::{self as var, Variable};

/// What systemd's `IPAddressAllow=` accepts besides addresses.
const ADDRESS_KEYWORDS: [&str; 4] = ["any", "localhost", "link-local", "multicast"];

/// A reservation for which kubelet can be given a cgroup.
struct Reservation {
    switch: &'static Variable,
    slice: &'static Variable,
    cgroup: &'static Variable,
    /// In the KubeletConfiguration.
    field: &'static str,
    /// In its `enforceNodeAllocatable`.
    enforced_as: &'static str,
}

static RESERVATIONS: [Reservation; 2] = [
    Reservation {
        switch: &var::kube_reserved,
        slice: &var::kube_reserved_cgroups_for_service_slice,
        cgroup: &var::kube_reserved_cgroups,
        field: "kubeReservedCgroup",
        enforced_as: "kube-reserved",
    },
    Reservation {
        switch: &var::system_reserved,
        slice: &var::system_reserved_cgroups_for_service_slice,
        cgroup: &var::system_reserved_cgroups,
        field: "systemReservedCgroup",
        enforced_as: "system-reserved",
    },
];

impl Reservation {
    fn cgroup(&self, settings: Settings) -> Option<String> {
        let of_slice = || format!("/{}", settings.text(self.slice));
        settings.is_on(self.switch).then(|| settings.get(self.cgroup).unwrap_or_else(of_slice))
    }
}

fn has_cis_profile(settings: Settings) -> bool {
    settings.text(&var::hardening_profile) == "cis"
}

/// The profile's defaults, for Jinja expressions in the inventory that refer to them.
pub fn profile_defaults(settings: Settings) -> impl Iterator<Item = (String, Value)> + use<> {
    let defaults = if has_cis_profile(settings) { var::CIS_DEFAULTS } else { &[] };
    defaults.iter().map(|(name, text)| (name.to_string(), var::literal(text)))
}

/// The nodes whose kubelets get their serving certificates from the cluster CA, and the others.
fn by_serving_certificate<'a>(settings: Settings<'_, 'a>) -> (Vec<&'a Host>, Vec<&'a Host>) {
    let reader = settings.reader;
    let nodes = reader.hosts.iter().filter(|host| host.roles.kubernetes());
    nodes.partition(|host| reader.host(host).is_on(&var::kubelet_rotate_server_certificates))
}

/// The flag holds for every kubelet, so one with a self-signed certificate rules it out.
pub fn verify_kubelets(api_server: &mut ComponentSettings, settings: Settings, paths: &Paths) {
    let (signed, self_signed) = by_serving_certificate(settings);
    match (signed.first(), self_signed.first()) {
        (None, _) => {}
        (Some(_), None) => api_server.set(KUBELET_CA_FLAG, format!("{}/ca.crt", paths.cert_dir)),
        (Some(host), Some(other)) => settings.reader.host(host).warn(
            &var::kubelet_rotate_server_certificates,
            format!("is off for {}, so the API server verifies no kubelet", other.name),
            "turn it on for all nodes",
        ),
    }
}

pub fn of_cluster(settings: Settings, cluster: &Cluster) -> ClusterHardening {
    check_endpoint_is_allowed(settings, cluster);
    let approver: Option<bool> = settings.get(&var::kubelet_csr_approver_enabled);
    let has_csrs = !by_serving_certificate(settings).0.is_empty();
    if approver == Some(true) && has_csrs {
        settings.warn(
            &var::kubelet_csr_approver_enabled,
            "runs no approver in the cluster: a timer on the control-plane nodes approves the CSRs",
            "remove it; the timer is the default",
        );
    }
    ClusterHardening {
        private_cluster_info: settings.is_on(&var::remove_anonymous_access),
        csr_approver: has_csrs && approver != Some(false),
        etcd_owns_data: has_cis_profile(settings),
    }
}

/// An endpoint that is known only by its DNS name cannot be allowed for the user.
fn check_endpoint_is_allowed(settings: Settings, cluster: &Cluster) {
    if cluster.endpoint.balancer != (Balancer::Foreign { address: None }) {
        return;
    }
    let reader = settings.reader;
    let nodes = reader.hosts.iter().filter(|host| host.roles.kubernetes());
    let is_cut_off = |node: &Settings| {
        node.is_on(&var::kubelet_systemd_hardening) && !node.is_set(&var::kubelet_secure_addresses)
    };
    if let Some(node) = nodes.map(|host| reader.host(host)).find(is_cut_off) {
        node.refuse(
            &var::kubelet_systemd_hardening,
            format!(
                "would cut kubelet off from {}, whose address is unknown",
                cluster.endpoint.host
            ),
            "list the endpoint's and the DNS servers' addresses in `kubelet_secure_addresses`",
        );
    }
}

/// The fields of the KubeletConfiguration that name the reserved cgroups.
pub fn reserved_cgroups(settings: Settings) -> Map<String, Value> {
    let field = |it: &Reservation| Some((it.field.into(), it.cgroup(settings)?.into()));
    RESERVATIONS.iter().filter_map(field).collect()
}

pub fn of_node(settings: Settings, kubelet: &Kubelet) -> NodeHardening {
    let enforced = kubelet.config.get("enforceNodeAllocatable").and_then(Value::as_array);
    let is_enforced = |reservation: &&Reservation| {
        let mut names = enforced.into_iter().flatten().filter_map(Value::as_str);
        names.any(|name| name.starts_with(reservation.enforced_as))
    };
    let mut enforced_cgroups = Vec::new();
    for reservation in RESERVATIONS.iter().filter(is_enforced) {
        enforced_cgroups.extend(reservation.cgroup(settings));
        let has_flag =
            |flag: &String| flag.contains(&format!("{}-cgroup", reservation.enforced_as));
        if !kubelet.config.contains_key(reservation.field) && !kubelet.flags.iter().any(has_flag) {
            settings.refuse(
                &var::kubelet_enforce_node_allocatable,
                format!(
                    "has {} without a cgroup, so kubelet would not start",
                    reservation.enforced_as
                ),
                format!("set `{}: true`", reservation.switch.name),
            );
        }
    }
    NodeHardening {
        slice: settings
            .is_on(&var::kube_reserved)
            .then(|| settings.text(&var::kube_reserved_cgroups_for_service_slice)),
        enforced_cgroups,
        kubelet_peers: settings.is_on(&var::kubelet_systemd_hardening).then(|| peers(settings)),
    }
}

fn peers(settings: Settings) -> KubeletPeers {
    let variable = &var::kubelet_secure_addresses;
    let Some(items) = settings.get::<Vec<String>>(variable) else { return KubeletPeers::AllNodes };
    let words = items.iter().flat_map(|item| item.split([' ', ',', '\t', '\n']));
    let words = Vec::from_iter(words.filter(|word| !word.is_empty()).map(String::from));
    let is_valid =
        |word: &str| ADDRESS_KEYWORDS.contains(&word) || word.parse::<IpNetwork>().is_ok();
    if let Some(word) = words.iter().find(|word| !is_valid(word)) {
        let hint = format!("list IP addresses, CIDRs, or {}", ADDRESS_KEYWORDS.join(", "));
        settings.refuse(variable, format!("has {word:?}, which is not an address"), hint);
    }
    KubeletPeers::Listed(words)
}
