//! Builds a [`Node`] for each inventory host.

use std::collections::{BTreeMap, HashMap};
use std::net::{IpAddr, Ipv6Addr};

use serde::Deserialize;

use super::addresses::{self, Placed};
use super::artifacts::{self, Architecture};
use super::shared::Shared;
use super::versions::RUNTIME;
use super::{cni, containerd, facts, hardening, kubelet, pod_cidrs, system};
use crate::base::diagnostic::Diagnostic;
use crate::model::{
    Endpoint, EtcdMetricsUrls, Facts, Machine, NeverDownloads, Node, NodeMarks, Roles, Taint,
};
use crate::spec::hosts::Host;
use crate::spec::reader::{Reader, Settings};
use crate::spec::variables as var;

/// The nodes, and the hosts whose addresses are unknown.
pub fn read(
    reader: &Reader,
    shared: &Shared,
    endpoint: &Endpoint,
) -> (BTreeMap<String, Node>, BTreeMap<String, Roles>) {
    let Shared { live, ranges, .. } = shared;
    let mut pod_cidrs = pod_cidrs::assign(reader, live, ranges);
    let (mut nodes, mut unplaced) = (BTreeMap::new(), BTreeMap::new());
    let mut members = HashMap::new();
    for Placed { host, pairs } in addresses::read(reader, live, ranges, endpoint) {
        let (settings, kubernetes) = (reader.host(host), host.roles.kubernetes());
        live.check_name(settings, host);
        let address = pairs.first().map(|pair| pair.own);
        let NodeMarks { mut labels, annotations } = cni::node_marks(settings, host);
        if kubernetes {
            labels.extend(settings.value::<BTreeMap<_, _>>(&var::node_labels));
        }
        let node = Node {
            name: host.node.clone(),
            host: host.name.clone(),
            roles: host.roles,
            addresses: pairs.iter().map(|pair| pair.own).collect(),
            access_addresses: pairs.iter().map(|pair| pair.access).collect(),
            pod_ranges: pod_cidrs.remove(host.node.as_str()).unwrap_or_default(),
            etcd_name: etcd_name(settings, host, &mut members),
            labels,
            annotations,
            taints: if kubernetes { taints(settings, host) } else { Vec::new() },
            kube_proxy: kubernetes.then(|| kubelet::kube_proxy(settings)).flatten(),
            machine: live.facts(host).and_then(|_| machine(settings, shared, host, address)),
        };
        // Without facts, a machine's settings are still read in order to validate them.
        if !live.asked() {
            reader.once_for_equal_hosts(host, || _ = machine(settings, shared, host, address));
        }
        if pairs.is_empty() {
            unplaced.insert(node.name, node.roles);
        } else {
            nodes.insert(node.name.clone(), node);
        }
    }
    (nodes, unplaced)
}

fn etcd_name<'a>(
    settings: Settings,
    host: &'a Host,
    taken: &mut HashMap<String, &'a Host>,
) -> String {
    if !host.roles.etcd {
        return host.node.clone();
    }
    let name = settings.get(&var::etcd_member_name).unwrap_or_else(|| host.node.clone());
    if let Some(other) = taken.insert(name.clone(), host).filter(|other| other.node != host.node) {
        let problem = format!("is {name} for both {} and {}", other.name, host.name);
        settings.refuse(
            &var::etcd_member_name,
            problem,
            "remove it to name each member after its host",
        );
    }
    name
}

fn taints(settings: Settings, host: &Host) -> Vec<Taint> {
    let mut taints: Vec<Taint> = settings.value(&var::node_taints);
    let same = |a: &Taint, b: &Taint| a.key == b.key && a.effect == b.effect;
    let role = if host.roles.control_plane { "control-plane" } else { "route-reflector" };
    let reserved = Taint {
        key: format!("node-role.kubernetes.io/{role}"),
        value: String::new(),
        effect: "NoSchedule".into(),
    };
    if !host.roles.worker && !taints.iter().any(|taint| same(taint, &reserved)) {
        taints.push(reserved);
    }
    taints.sort_by(|a, b| (&a.key, &a.effect).cmp(&(&b.key, &b.effect)));
    taints.dedup();
    if let Some([one, other]) = taints.array_windows().find(|[one, other]| same(one, other)) {
        let hint = "taints must be unique by key and effect: remove one";
        settings.refuse(&var::node_taints, format!("contains both {one} and {other}"), hint);
    }
    taints
}

#[derive(Deserialize)]
struct Sysctl {
    name: String,
    value: String,
}

fn machine(
    settings: Settings,
    shared: &Shared,
    host: &Host,
    address: Option<IpAddr>,
) -> Option<Machine> {
    let Shared { live, versions, .. } = shared;
    let (facts, roles) = (live.facts(host), host.roles);
    let architecture =
        facts.and_then(|facts| platform(settings, host, facts)).unwrap_or(Architecture::Amd64);

    let containerd = containerd::read(settings, versions.of(&RUNTIME[0], settings, live, host));
    let artifacts::Downloads { artifacts, image_archives, supply } =
        artifacts::read(settings, (live, versions), host, architecture);

    let mut kubelet =
        kubelet::read(settings, shared, facts.is_some_and(|facts| facts.stub_resolver));
    let system = system::read(settings, host, facts, shared.dns, &mut kubelet);
    let set_hostname = settings.is_on(&var::override_system_hostname);
    let sysctls = settings.value::<Vec<Sysctl>>(&var::additional_sysctl);
    let sysctls = sysctls.into_iter().map(|Sysctl { name, value }| (name, value));

    let (runtimes, accounts) =
        (super::runtime::runtimes(settings), super::runtime::accounts(settings));
    let extras = super::runtime::extras(settings);
    super::containerd_config::check(settings, &containerd, (&runtimes, &extras));
    if roles.kubernetes() {
        cni::check_max_pods(settings);
        super::names::check_kubelet(settings, versions.known_kube(settings, live));
    }
    let metrics_urls = EtcdMetricsUrls(settings.value(&var::etcd_listen_metrics_urls));
    let kube_vip = super::kube_vip::read(settings, host);
    let hardening = hardening::of_node(settings, &kubelet);

    let (interface, _) = facts::holder(facts?, address?)?;
    let forwards_ipv6 = roles.kubernetes()
        && shared.ranges.0.iter().any(|it| it.family.holds(Ipv6Addr::LOCALHOST.into()));
    let advertised = system::router_advertisements(facts?, interface).filter(|_| forwards_ipv6);
    let mut machine = Machine {
        system: system?,
        interface: interface.into(),
        mtu: facts::mtu(facts?, interface).unwrap_or(1500),
        set_hostname,
        disable_swap: roles.kubernetes()
            && kubelet.config.get("failSwapOn").is_none_or(|fail| fail != false),
        extra_sysctls: advertised.chain(sysctls).collect(),
        containerd,
        runtimes,
        kubelet,
        kube_vip,
        accounts,
        variables: Default::default(),
        artifacts,
        image_archives,
        supply,
    };
    machine.set(hardening);
    machine.set(extras);
    machine.set(metrics_urls);
    machine.set(NeverDownloads(settings.get(&var::download_on_nodes) == Some(false)));
    Some(machine)
}

fn platform(settings: Settings, host: &Host, facts: &Facts) -> Option<Architecture> {
    let refuse = |what: String, hint| {
        let error = Diagnostic::error(format!("{} {what}, which is not supported", host.name));
        settings
            .reader
            .report(error.at(settings.reader.inventory.host_origin(&host.name)).hint(hint));
    };
    match facts.machine.as_str() {
        "x86_64" | "amd64" => return Some(Architecture::Amd64),
        "aarch64" | "arm64" => return Some(Architecture::Arm64),
        other => refuse(format!("has the architecture {other}"), "nodes must be amd64 or arm64"),
    }
    None
}
