//! The workloads of add-ons into which variables are routed.

/// A container of a workload, under the names of upstream's manifest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Workload {
    pub addon: &'static str,
    /// `Kind/name`
    pub target: &'static str,
    pub container: &'static str,
}

const fn of(addon: &'static str, target: &'static str, container: &'static str) -> Workload {
    Workload { addon, target, container }
}

pub const CALICO_AGENT: Workload = of("calico", "DaemonSet/calico-node", "calico-node");
pub const CALICO_CONTROLLERS: Workload =
    of("calico", "Deployment/calico-kube-controllers", "calico-kube-controllers");
pub const CERT_CONTROLLER: Workload =
    of("cert-manager", "Deployment/cert-manager", "cert-manager-controller");
pub const CILIUM_AGENT: Workload = of("cilium", "DaemonSet/cilium", "cilium-agent");
pub const COREDNS: Workload = of("coredns", "Deployment/coredns", "coredns");
pub const DNS_CACHE: Workload = of("nodelocaldns", "DaemonSet/nodelocaldns", "node-cache");
pub const DNS_SCALER: Workload = of("dns-autoscaler", "Deployment/dns-autoscaler", "autoscaler");
pub const FLANNEL_AGENT: Workload = of("flannel", "DaemonSet/kube-flannel-ds", "kube-flannel");
pub const METALLB_CONTROLLER: Workload = of("metallb", "Deployment/controller", "controller");
pub const METALLB_SPEAKER: Workload = of("metallb", "DaemonSet/speaker", "speaker");
pub const METRICS: Workload = of("metrics-server", "Deployment/metrics-server", "metrics-server");
