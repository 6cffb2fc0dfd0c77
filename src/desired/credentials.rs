//! The CAs, certificates and kubeconfigs of each node, under kubeadm's file names.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Component, urls};
use crate::k8s::pki::Profile;
use crate::model::SigningKey;
use crate::model::{Balancer, Cluster, Node};

/// Where a node keeps a CA or the service account key. Only nodes that sign get the private key.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RootCopy {
    pub root: SigningKey,
    pub public: String,
    pub key: Option<String>,
}

/// A certificate and key of one node.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Credential {
    pub issuer: SigningKey,
    pub profile: Profile,
    pub store: Store,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Store {
    Pair {
        certificate: String,
        key: String,
    },
    Kubeconfig {
        path: String,
        server: String,
    },
    /// A file behind a symlink, which kubelet repoints when it rotates the certificate.
    Rotated {
        link: String,
        file: String,
    },
}

impl Store {
    /// The file that holds the certificate.
    pub fn path(&self) -> &str {
        match self {
            Self::Pair { certificate: path, .. }
            | Self::Kubeconfig { path, .. }
            | Self::Rotated { link: path, .. } => path,
        }
    }

    pub fn paths(&self) -> Vec<&str> {
        match self {
            Self::Pair { certificate, key } => vec![certificate, key],
            Self::Rotated { link, file } => vec![link, file],
            Self::Kubeconfig { path, .. } => vec![path],
        }
    }
}

pub(super) const HEALTH_CHECK_CERTIFICATE: &str = "/etc/haproxy/health-check.crt";

pub(super) fn roots(cluster: &Cluster, node: &Node) -> Vec<RootCopy> {
    let paths = &cluster.paths;
    let roles = node.roles;
    let copy = |root, stem: String, with_key: bool| RootCopy {
        root,
        public: format!(
            "{stem}.{}",
            if root == SigningKey::ServiceAccount { "pub" } else { "crt" }
        ),
        key: with_key.then(|| format!("{stem}.key")),
    };
    let mut copies = Vec::new();
    if roles.kubernetes() {
        copies.push(copy(
            SigningKey::Kubernetes,
            format!("{}/ca", paths.cert_dir),
            roles.control_plane,
        ));
    }
    if roles.control_plane {
        copies.push(copy(
            SigningKey::FrontProxy,
            format!("{}/front-proxy-ca", paths.cert_dir),
            true,
        ));
        copies.push(copy(SigningKey::ServiceAccount, format!("{}/sa", paths.cert_dir), true));
    }
    if roles.etcd || roles.control_plane {
        // The timer renews the API server's certificate for etcd on the API server's node.
        let signs = roles.etcd || cluster.certificates.renewal_calendar.is_some();
        copies.push(copy(SigningKey::Etcd, format!("{}/ca", paths.etcd_cert_dir), signs));
    }
    copies
}

pub(super) fn credentials(cluster: &Cluster, node: &Node) -> Vec<Credential> {
    let mut credentials = Vec::new();
    if node.roles.etcd {
        credentials.extend(etcd_member(cluster, node));
    }
    if node.roles.control_plane {
        credentials.extend(api_server(cluster, node));
        credentials.extend(kubeconfigs(cluster, node));
    }
    if node.roles.kubernetes() {
        credentials.push(Credential {
            issuer: SigningKey::Kubernetes,
            profile: client(&format!("system:node:{}", node.name), Some("system:nodes")),
            store: Store::Rotated {
                link: format!("{}/pki/kubelet-client-current.pem", cluster.paths.kubelet_dir),
                file: format!("{}/pki/kubelet-client-issued.pem", cluster.paths.kubelet_dir),
            },
        });
    }
    let runs_haproxy = match cluster.endpoint.balancer {
        Balancer::Virtual { .. } => node.roles.load_balancer,
        Balancer::Local => node.roles.kubernetes() && !node.roles.control_plane,
        _ => false,
    };
    if runs_haproxy && !cluster.control_plane.anonymous_auth {
        // With no group, it can read little more than `/readyz`. haproxy loads `<cert>.key` itself.
        credentials.push(Credential {
            issuer: SigningKey::Kubernetes,
            profile: client("bootstrap:health-check", None),
            store: Store::Pair {
                certificate: HEALTH_CHECK_CERTIFICATE.into(),
                key: format!("{HEALTH_CHECK_CERTIFICATE}.key"),
            },
        });
    }
    credentials
}

/// The credentials that a static pod reads only when it starts. etcd reads its own at every
/// handshake.
pub(super) fn read_at_start(cluster: &Cluster, node: &Node, component: Component) -> Vec<String> {
    let paths = &cluster.paths;
    match component {
        Component::Etcd => Vec::new(),
        Component::ApiServer => {
            api_server(cluster, node).map(|own| own.store.path().to_owned()).into()
        }
        Component::ControllerManager => {
            vec![format!("{}/controller-manager.conf", paths.config_dir)]
        }
        Component::Scheduler => vec![format!("{}/scheduler.conf", paths.config_dir)],
    }
}

fn etcd_member(cluster: &Cluster, node: &Node) -> [Credential; 3] {
    let directory = &cluster.paths.etcd_cert_dir;
    let member = |extra: &[String]| Profile {
        names: own_names(node).chain(extra.iter().cloned()).collect(),
        server: true,
        ..client(&node.name, None)
    };
    [
        pair(SigningKey::Etcd, directory, "server", member(&cluster.etcd.extra_names)),
        pair(SigningKey::Etcd, directory, "peer", member(&[])),
        pair(
            SigningKey::Etcd,
            directory,
            "healthcheck-client",
            client("kube-etcd-healthcheck-client", None),
        ),
    ]
}

fn api_server(cluster: &Cluster, node: &Node) -> [Credential; 4] {
    let directory = &cluster.paths.cert_dir;
    let service = ["kubernetes", "kubernetes.default", "kubernetes.default.svc"].map(String::from);
    let in_cluster = [
        format!("kubernetes.default.svc.{}", cluster.dns.domain),
        cluster.network.api_service_address.to_string(),
    ];
    let serving = Profile {
        names: own_names(node)
            .chain(service)
            .chain(in_cluster)
            .chain(shared_api_names(cluster))
            .collect(),
        server: true,
        client: false,
        ..client("kube-apiserver", None)
    };
    // Older kubeadm releases bind no role to this user, so it gets its permissions from the group.
    let to_kubelets = client("kube-apiserver-kubelet-client", Some("kubeadm:cluster-admins"));
    [
        pair(SigningKey::Kubernetes, directory, "apiserver", serving),
        pair(SigningKey::Kubernetes, directory, "apiserver-kubelet-client", to_kubelets),
        pair(
            SigningKey::FrontProxy,
            directory,
            "front-proxy-client",
            client("front-proxy-client", None),
        ),
        pair(
            SigningKey::Etcd,
            directory,
            "apiserver-etcd-client",
            client("kube-apiserver-etcd-client", None),
        ),
    ]
}

fn kubeconfigs(cluster: &Cluster, node: &Node) -> Vec<Credential> {
    let kubeconfig = |path: String, server: &str, profile| Credential {
        issuer: SigningKey::Kubernetes,
        profile,
        store: Store::Kubeconfig { path, server: server.into() },
    };
    let path = |name: &str| format!("{}/{name}.conf", cluster.paths.config_dir);
    let (shared, own) = (cluster.endpoint.url(), urls::api_server(cluster, node));
    let admin = || client("kubernetes-admin", Some("kubeadm:cluster-admins"));
    let user = node.machine.as_ref().and_then(|machine| machine.accounts.admin.as_ref());
    let homes = ["/root"].into_iter().chain(user.map(|user| user.home.as_str()));
    let personal = homes.map(|home| kubeconfig(format!("{home}/.kube/config"), &shared, admin()));
    let standard = [
        kubeconfig(path("admin"), &shared, admin()),
        kubeconfig(
            path("super-admin"),
            &shared,
            client("kubernetes-super-admin", Some("system:masters")),
        ),
        kubeconfig(
            path("controller-manager"),
            &own,
            client("system:kube-controller-manager", None),
        ),
        kubeconfig(path("scheduler"), &own, client("system:kube-scheduler", None)),
    ];
    standard.into_iter().chain(personal).collect()
}

/// The SANs that every API server certificate has, beyond kubeadm's defaults.
pub(super) fn shared_api_names(cluster: &Cluster) -> BTreeSet<String> {
    let endpoint = &cluster.endpoint;
    let names = cluster.control_plane.extra_names.iter().cloned().chain(loopback());
    names
        .chain([endpoint.host.clone()])
        .chain(endpoint.address().map(|address| address.to_string()))
        .collect()
}

fn own_names(node: &Node) -> impl Iterator<Item = String> {
    let addresses = node.addresses.iter().chain(&node.access_addresses).map(ToString::to_string);
    addresses.chain([node.name.clone()]).chain(loopback())
}

fn loopback() -> [String; 3] {
    ["localhost", "127.0.0.1", "::1"].map(String::from)
}

fn client(common_name: &str, organization: Option<&str>) -> Profile {
    Profile {
        common_name: common_name.into(),
        organization: organization.map(Into::into),
        names: BTreeSet::new(),
        server: false,
        client: true,
    }
}

fn pair(issuer: SigningKey, directory: &str, name: &str, profile: Profile) -> Credential {
    let store = Store::Pair {
        certificate: format!("{directory}/{name}.crt"),
        key: format!("{directory}/{name}.key"),
    };
    Credential { issuer, profile, store }
}
