//! An inventory, its machines, and a mirror of all that it needs.

use std::collections::BTreeMap;
use std::sync::Arc;

use bootstrap::base::digest::Digest;
use bootstrap::inventory::Inventory;
use bootstrap::model::{Architecture, Cluster, Facts, Machine, Needs};
use bootstrap::spec;
use ipnetwork::IpNetwork;

use crate::server::Server;

pub const BOTH: [Architecture; 2] = [Architecture::Amd64, Architecture::Arm64];

/// Patch releases that no table will hold, so that a mirror can publish its own digests.
pub const UNPINNED: &str =
    "kube_version: 1.34.99, etcd_version: 3.5.99, containerd_version: 2.1.99,
    runc_version: 1.3.99, cni_version: 1.8.99, crictl_version: 1.34.99, nerdctl_version: 2.1.99,
    helm_version: 3.18.99, helm_enabled: true";

/// `variables` is in YAML's flow style.
pub fn text(variables: &str) -> String {
    format!(
        "all:
  vars: {{kube_network_plugin: bridge, enable_nodelocaldns: false, etcd_deployment_type: kubeadm,
    enable_dns_autoscaler: false, {variables}}}
  hosts:
    cp1: {{ip: 192.0.2.11}}
    w1: {{ip: 192.0.2.21}}
  children:
    kube_control_plane: {{hosts: {{cp1: }}}}
    etcd: {{hosts: {{cp1: }}}}
    kube_node: {{hosts: {{w1: }}}}
"
    )
}

pub fn inventory(variables: &str) -> Arc<Inventory> {
    spec::prepare(Inventory::from_yaml(&text(variables)).unwrap()).unwrap()
}

/// The control plane is amd64, and the worker arm64.
pub fn machines() -> BTreeMap<String, Facts> {
    let machine = |(name, address, architecture): (&str, &str, &str)| {
        let network: IpNetwork = address.parse().unwrap();
        let facts = Facts {
            os_id: "debian".into(),
            os_version: "13".into(),
            machine: architecture.into(),
            addresses: vec![("eth0".into(), network)],
            ..Facts::default()
        };
        (name.into(), facts)
    };
    [("cp1", "192.0.2.11/24", "x86_64"), ("w1", "192.0.2.21/24", "aarch64")].map(machine).into()
}

pub fn cluster(variables: &str) -> Cluster {
    spec::cluster(&inventory(variables), &machines()).unwrap_or_else(|errors| panic!("{errors}"))
}

pub fn machine<'a>(cluster: &'a Cluster, node: &str) -> &'a Machine {
    cluster.nodes[node].machine.as_ref().unwrap()
}

pub fn needs(variables: &str) -> Vec<Needs> {
    let of = |architecture| spec::needs(&inventory(variables), architecture).unwrap();
    BOTH.into_iter().flat_map(of).collect()
}

/// Serves each unpinned release, whose content is its own name, and each image. Returns the
/// variables with those that lead to the server.
pub fn mirror(server: &Server, variables: &str) -> String {
    let variables = format!("{variables}, files_repo: '{}'", server.url);
    let mut lists = BTreeMap::<_, String>::new();
    for Needs { supply, images, .. } in needs(&variables) {
        for release in supply.unpinned.into_values() {
            let line = format!("{}  {}\n", Digest::of(&release.release), release.file);
            *lists.entry(release.digest_url).or_default() += &line;
            server.put(&release.url, release.release);
        }
        for image in images.iter().chain(&supply.extra_images) {
            let (name, tag) = image.split_once(':').unwrap();
            server.push(name, tag, &["amd64", "arm64"]);
        }
    }
    lists.into_iter().for_each(|(url, list)| server.put(&url, list));
    variables
}

#[track_caller]
pub fn assert_says(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
