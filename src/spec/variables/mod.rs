//! The table of the variables that are honoured. It drives parsing, defaults, the schema and the
//! reference page.

#![allow(non_upper_case_globals, reason = "a variable is spelled as in the inventory")]

/// Declares a topic, and a static for each of its variables: `name: kind, "default" => route;`.
macro_rules! topic {
    ($topic:ident, $title:literal, $scope:ident; $(
        $(#[doc = $doc:literal])*
        $name:ident: $kind:expr $(, $default:literal)? $(=> $route:expr)?;
    )*) => {
        $(pub static $name: super::Variable = super::Variable {
            name: stringify!($name),
            kind: $kind,
            scope: super::Scope::$scope,
            default: optional!($($default)?),
            route: optional!($($route)?),
            doc: concat!($($doc),*),
        };)*
        pub static $topic: super::Topic =
            super::Topic { title: $title, scope: super::Scope::$scope, variables: &[$(&$name),*] };
    };
}

macro_rules! optional {
    () => {
        None
    };
    ($value:expr) => {
        Some($value)
    };
}

mod access;
mod addons;
mod calico;
mod cilium;
mod cluster;
mod common;
mod connection;
mod control_plane;
mod dns;
mod draining;
mod hardening;
mod kind;
mod kube_vip;
mod networks;
mod node;
mod patterns;
mod runtime;
mod storage;
mod supply;
mod system;
pub mod unsupported;
mod workloads;

use serde_json::Value;

pub use access::*;
pub use addons::*;
pub use calico::*;
pub use cilium::*;
pub use cluster::*;
pub use connection::*;
pub use control_plane::*;
pub use dns::*;
pub use draining::*;
pub use hardening::*;
pub use kind::{Kind, boolean};
pub use kube_vip::*;
pub use networks::*;
pub use node::*;
pub use patterns::{DNS_NAME, FLAG, LABEL_KEY, LABEL_VALUE};
pub use runtime::*;
pub use storage::*;
pub use supply::*;
pub use system::*;
pub use workloads::Workload;

/// In the order of the reference page.
pub fn topics() -> impl Iterator<Item = &'static Topic> {
    [FIRST_TOPICS, CNI_TOPICS, LATER_TOPICS].into_iter().flatten().copied()
}

static FIRST_TOPICS: &[&Topic] =
    &[&CONNECTION, &IDENTITY, &CLUSTER, &OPERATOR, &DRAINING, &NETWORK];

static LATER_TOPICS: &[&Topic] = &[
    &DNS,
    &DNS_AUTOSCALER,
    &NODELOCALDNS,
    &ENDPOINT,
    &BALANCERS,
    &KUBE_VIP_ENDPOINT,
    &KUBE_VIP,
    &ETCD,
    &ETCD_MEMBER,
    &COMPONENTS,
    &API_SERVER,
    &ADMISSION,
    &AUDIT,
    &AUDIT_WEBHOOK,
    &OIDC,
    &AUTHENTICATION,
    &AUTHORIZATION,
    &CERTIFICATES,
    &HARDENING,
    &CONTROL_PLANE_HARDENING,
    &NODE_HARDENING,
    &SYSTEM,
    &OPERATING_SYSTEM,
    &PREFLIGHT,
    &RESOLVER,
    &TIME,
    &PROXY,
    &KUBELET,
    &KUBE_PROXY,
    &CONTAINERD,
    &RUNTIMES,
    &ACCOUNTS,
    &CLOUD,
    &ADDONS,
    &METRICS_SERVER,
    &INGRESS_NGINX,
    &GATEWAY_API,
    &METALLB,
    &CERT_MANAGER,
    &LOCAL_PATH,
    &LOCAL_VOLUMES,
    &SNAPSHOTS,
    &IMAGE_REGISTRY,
    &ARGOCD,
    &MULTUS,
    &FEATURE_DISCOVERY,
    &NODE_PROBLEM_DETECTOR,
    &READINESS,
    &READINESS_CONTROLLER,
    &DOWNLOADS,
    &EXTRAS,
    &IMAGES,
    &PATHS,
];

pub struct Topic {
    pub title: &'static str,
    pub scope: Scope,
    pub variables: &'static [&'static Variable],
}

pub struct Variable {
    pub name: &'static str,
    pub kind: Kind,
    pub scope: Scope,
    /// JSON, or else text, which may start with another variable: `{{ name }}`.
    pub default: Option<&'static str>,
    pub route: Option<Route>,
    pub doc: &'static str,
}

impl Variable {
    pub fn meaning(&self) -> String {
        let Some(Route { sink, key, always }) = self.route else { return self.doc.trim().into() };
        let target = match sink {
            Sink::ApiServer | Sink::AuditLog | Sink::Oidc => format!("the API server's `--{key}`"),
            Sink::ControllerManager => format!("the controller manager's `--{key}`"),
            Sink::Scheduler => format!("the scheduler's `--{key}`"),
            Sink::Etcd => format!("etcd's `--{key}`"),
            Sink::Kubelet => format!("the kubelet's `{key}`"),
            Sink::KubeProxy => match key.strip_prefix("MODE.") {
                Some(key) => format!("`{key}` for the kube-proxy mode in use"),
                None => format!("kube-proxy's `{key}`"),
            },
            Sink::KubeVip => format!("kube-vip's `{key}`"),
            Sink::ContainerdUnit => format!("`{key}` in containerd's systemd unit"),
            Sink::Containerd => format!("`{key}` in containerd's configuration"),
            Sink::CiliumChart => format!("the chart's `{key}`"),
            Sink::Env(it) => format!("`{key}` in the environment of {}", it.container),
            Sink::Resources(it) => format!("`{key}` of {}", it.container),
            Sink::Pod(it) if key == "tolerations" => {
                format!("further tolerations of {}", it.container)
            }
            Sink::Pod(it) => format!("the `{key}` of the pods of {}", it.container),
        };
        format!("Sets {target}{}.{}", if always { ", *always*" } else { "" }, self.doc)
    }

    /// The variable that the default is derived from, and the suffix appended to its value.
    pub fn default_source(&self) -> Option<(&'static Variable, &'static str)> {
        let (name, suffix) = self.default?.strip_prefix("{{ ")?.split_once(" }}")?;
        Some((find(name)?, suffix))
    }
}

pub fn literal(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| text.into())
}

/// The hosts that must agree on a variable's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// May differ between hosts.
    Host,
    Kubernetes,
    /// The Kubernetes nodes, and those other hosts that set it.
    Everywhere,
    ControlPlane,
    /// The etcd members; if none of them sets it, the control plane.
    Etcd,
    Balancers,
}

impl Scope {
    pub fn audience(self) -> &'static str {
        match self {
            Self::Kubernetes => "all Kubernetes nodes",
            Self::Everywhere => "all hosts",
            Self::Host | Self::ControlPlane => "all control-plane nodes",
            Self::Etcd => "all etcd members",
            Self::Balancers => "all load balancers",
        }
    }
}

/// The destination of a variable that is passed straight through to a component.
#[derive(Clone, Copy)]
pub struct Route {
    pub sink: Sink,
    /// A flag's name, or the dotted path of a field.
    pub key: &'static str,
    /// Whether the default is passed too, because it differs from the component's own.
    pub always: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sink {
    ApiServer,
    AuditLog,
    Oidc,
    ControllerManager,
    Scheduler,
    Etcd,
    Kubelet,
    KubeProxy,
    ContainerdUnit,
    KubeVip,
    /// The key is `table.name`.
    Containerd,
    CiliumChart,
    Env(Workload),
    /// If one of a container's requests and limits is set, the defaults of the others apply too.
    Resources(Workload),
    /// A field of the pod spec.
    Pod(Workload),
}

impl Sink {
    const fn when_set(self, key: &'static str) -> Route {
        Route { sink: self, key, always: false }
    }

    const fn always(self, key: &'static str) -> Route {
        Route { sink: self, key, always: true }
    }
}

pub fn all() -> impl Iterator<Item = &'static Variable> {
    topics().flat_map(|topic| topic.variables).copied()
}

pub fn find(name: &str) -> Option<&'static Variable> {
    all().find(|variable| variable.name == name)
}

/// What `ctr oci spec` prints.
pub const OCI_SPEC: &str = include_str!("oci-spec.json");

/// Values that kubespray derives, and that inventories refer to.
pub const DERIVED: &[(&str, &str)] = &[
    (
        "kube_service_subnets",
        "{{ (([kube_service_addresses] if ipv4_stack | bool else []) \
         + ([kube_service_addresses_ipv6] if ipv6_stack | bool else [])) | join(',') }}",
    ),
    (
        "kube_pods_subnets",
        "{{ (([kube_pods_subnet] if ipv4_stack | bool else []) \
         + ([kube_pods_subnet_ipv6] if ipv6_stack | bool else [])) | join(',') }}",
    ),
    ("kube_major_version", "{{ kube_version.split('.')[:2] | join('.') }}"),
    ("host_architecture", "{{ 'arm64' if ansible_architecture == 'aarch64' else 'amd64' }}"),
    ("image_arch", "{{ host_architecture }}"),
    ("host_os", "linux"),
    ("kube_override_hostname", "{{ inventory_hostname | lower }}"),
    ("containerd_default_base_runtime_spec", OCI_SPEC),
    (
        "containerd_default_base_runtime_spec_patch",
        r#"{"process": {"rlimits": [{"type": "RLIMIT_NOFILE",
            "hard": "{{ containerd_base_runtime_spec_rlimit_nofile }}",
            "soft": "{{ containerd_base_runtime_spec_rlimit_nofile }}"}]}}"#,
    ),
    ("containerd_base_runtime_spec_rlimit_nofile", "65535"),
    ("calico_node_startup_loglevel", "error"),
    ("calico_nftable_mode", "Disabled"),
    ("flannel_cni_version", "1.7.1-flannel1"),
    ("credentials_dir", "{{ inventory_dir }}/credentials"),
];
