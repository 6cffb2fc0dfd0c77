//! Per-machine requirements: capacity, kernel, cgroups, container runtime and DNS.

use semver::Version;
use serde_json::Value;

use super::{Examination, Finding, Subject};
use crate::model::{Check, Cluster, release_numbers};

/// kubeadm's minimum.
const CONTROL_PLANE_CPUS: u32 = 2;
/// Room for the cluster's own images, or for etcd's default quota.
const FREE_MB: u64 = 2048;
const CONTROLLERS: [&str; 4] = ["cpu", "cpuset", "memory", "pids"];

pub(super) fn check(cluster: &Cluster, subject: Subject<'_>, found: &Examination) -> Vec<Finding> {
    let mut findings = capacity(subject, found);
    if subject.node.roles.kubernetes() {
        findings.extend(kernel(subject, found));
        findings.extend(cgroups(cluster, subject, found));
        findings.extend(runtimes(subject, found));
        findings.extend(resolvers(cluster, subject, found));
    }
    findings
}

fn capacity(subject: Subject<'_>, found: &Examination) -> Vec<Finding> {
    let mut findings = Vec::new();
    let needed = subject.machine.system.preflight.memory_mb;
    if let Some(memory) = found.memory_mb.filter(|memory| *memory < needed) {
        let problem = format!("has {memory} MiB of memory, and needs {needed}");
        findings.push(subject.finding(Check::Memory, problem, "add memory"));
    }
    let needed = if subject.node.roles.control_plane { CONTROL_PLANE_CPUS } else { 1 };
    if let Some(cpus) = found.cpus.filter(|cpus| *cpus < needed) {
        let problem = format!("has {cpus} CPU, and a control-plane node needs {needed}");
        findings.push(subject.finding(Check::Cpus, problem, "add CPUs"));
    }
    for (dir, free) in found.free_mb.iter().filter(|(_, free)| **free < FREE_MB) {
        let problem = format!("has {free} MiB free for {dir}, and needs {FREE_MB}");
        findings.push(subject.finding(Check::Disk, problem, "free some disk space"));
    }
    findings
}

fn kernel(subject: Subject<'_>, found: &Examination) -> Vec<Finding> {
    let mut findings = Vec::from_iter(old_kernel(subject));
    if subject.machine.system.modules_package.is_some() {
        return findings;
    }
    let others = found.missing_modules.iter().filter(|module| *module != "ip_vs");
    let others = Vec::from_iter(others.map(String::as_str)).join(" and ");
    if !others.is_empty() {
        let problem = format!("cannot load {others} into Linux {}", subject.facts.system.kernel);
        let remedy = "install that kernel's modules, or reboot if it has been upgraded";
        findings.push(subject.finding(Check::Kernel, problem, remedy));
    }
    // Without the kernel's release, so that all nodes share one finding.
    if found.missing_modules.contains("ip_vs") && subject.proxy_mode() == Some("ipvs") {
        let problem = "lacks the kernel module ip_vs, which kube-proxy's ipvs mode needs".into();
        let remedy =
            "set `kube_proxy_mode` to `nftables` or `iptables`, or install the kernel modules";
        findings.push(subject.finding(Check::Kernel, problem, remedy));
    }
    findings
}

pub(super) fn old_kernel(subject: Subject<'_>) -> Option<Finding> {
    let (oldest, user, remedy) = match subject.proxy_mode() {
        Some("nftables") => (
            "5.13",
            "kube-proxy's nftables mode",
            "boot a newer kernel, or choose another `kube_proxy_mode`",
        ),
        _ => ("4.19", "Kubernetes", "boot a newer kernel"),
    };
    let kernel = &subject.facts.system.kernel;
    (!kernel.is_empty() && release_numbers(kernel) < release_numbers(oldest)).then(|| {
        let problem = format!("runs Linux {kernel}, and {user} needs {oldest}");
        subject.finding(Check::Kernel, problem, remedy)
    })
}

/// `setting` is kubelet's `failCgroupV1`.
pub(super) fn refuses_cgroup_v1(kubelet: &Version, setting: Option<&Value>) -> bool {
    setting.and_then(Value::as_bool).unwrap_or((kubelet.major, kubelet.minor) >= (1, 35))
}

/// For a machine that uses cgroup v1.
pub(super) fn cgroup_v1(cluster: &Cluster, subject: Subject<'_>) -> Option<Finding> {
    let setting = subject.machine.kubelet.config.get("failCgroupV1");
    refuses_cgroup_v1(&cluster.kube_version, setting).then(|| {
        let problem = format!("uses cgroup v1, which kubelet {} refuses", cluster.kube_version);
        let remedy =
            "boot with systemd.unified_cgroup_hierarchy=1, or set `kubelet_fail_cgroup_v1: false`";
        subject.finding(Check::Cgroups, problem, remedy)
    })
}

fn cgroups(cluster: &Cluster, subject: Subject<'_>, found: &Examination) -> Vec<Finding> {
    let Some((version, controllers)) = &found.cgroups else { return Vec::new() };
    let mut findings = Vec::from_iter(cgroup_v1(cluster, subject).filter(|_| *version == 1));
    let missing: Vec<_> = CONTROLLERS.into_iter().filter(|it| !controllers.contains(*it)).collect();
    if !missing.is_empty() {
        let problem = format!("has no cgroup controller for {}", missing.join(" and "));
        let remedy = format!("boot with cgroup_enable={}", missing[0]);
        findings.push(subject.finding(Check::Cgroups, problem, remedy));
    }
    findings
}

fn runtimes(subject: Subject<'_>, found: &Examination) -> Option<Finding> {
    let problem = format!("has another container runtime: {}", found.runtimes.join(", "));
    let remedy = "remove it, as it would share containerd's socket, unit or network rules";
    (!found.runtimes.is_empty()).then(|| subject.finding(Check::Runtime, problem, remedy))
}

fn resolvers(cluster: &Cluster, subject: Subject<'_>, found: &Examination) -> Option<Finding> {
    let resolver = subject.machine.system.resolver.as_ref();
    let listed = resolver.iter().flat_map(|resolver| &resolver.nameservers);
    let has_one = listed.chain(&found.name_servers).any(|server| !server.is_loopback());
    (!has_one && cluster.dns.upstreams.is_empty()).then(|| {
        let problem = "has no non-loopback name server, so CoreDNS would loop".into();
        subject.finding(Check::Resolvers, problem, "add one, or set `upstream_dns_servers`")
    })
}
