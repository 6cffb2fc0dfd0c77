//! A program written against release 0.1.0 (commit 943ee16). It must build and run unchanged: if it
//! does not, restore what it uses in `src/compat.rs`, and leave these files as they are.

// The release's names may be deprecated, and later lints must not force an edit.
#![allow(deprecated, clippy::all)]

// Compiled, never run. Listed from the release's rustdoc JSON, one item a line.
#[allow(dead_code)]
#[rustfmt::skip]
mod functions;
#[allow(unused_imports)]
mod paths;
#[allow(dead_code)]
#[rustfmt::skip]
mod traits;
#[allow(dead_code)]
#[rustfmt::skip]
mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::net::IpAddr;
use std::time::SystemTime;

use anyhow::Result;
use bootstrap::desired::Desired;
use bootstrap::inventory::{self, Inventory, Sources, VaultPasswords};
use bootstrap::observe::{Facts, NodeState, Observed};
use bootstrap::plan::{self, Scope};
use bootstrap::{spec, yaml};
use ipnetwork::IpNetwork;

const HOSTS: &str = "\
[kube_control_plane]
cp1 ansible_host=10.0.0.1
[etcd:children]
kube_control_plane
[kube_node]
w1 ansible_host=10.0.0.2
";
const VARIABLES: &str = "\
kube_version: 1.34.3
kube_network_plugin: bridge
enable_nodelocaldns: false
etcd_deployment_type: kubeadm
";

fn load(variables: &str) -> Result<Inventory> {
    let directory = tempfile::tempdir()?;
    let hosts = directory.path().join("hosts.ini");
    fs::write(&hosts, HOSTS)?;
    fs::create_dir(directory.path().join("group_vars"))?;
    fs::write(directory.path().join("group_vars/all.yml"), variables)?;
    let vault = VaultPasswords::default();
    Ok(Inventory::load(&Sources { paths: vec![hosts], extra_vars: Vec::new(), vault })?)
}

fn facts(address: IpAddr) -> Result<Facts> {
    Ok(Facts {
        hostname: "localhost".into(),
        os_id: "debian".into(),
        os_version: "13".into(),
        machine: "x86_64".into(),
        addresses: vec![("eth0".into(), IpNetwork::new(address, 24)?)],
        default_addresses: vec![address],
        mtus: vec![("eth0".into(), 1500)],
        ..Facts::default()
    })
}

#[test]
fn a_first_install_is_planned_from_an_inventory() -> Result<()> {
    let inventory = load(VARIABLES)?;
    assert_eq!(inventory.group("etcd"), Some(vec!["cp1"]));
    assert_eq!(inventory.select("all:!etcd")?, ["w1"]);

    let facts = BTreeMap::from([
        ("cp1".to_owned(), facts("10.0.0.1".parse()?)?),
        ("w1".to_owned(), facts("10.0.0.2".parse()?)?),
    ]);
    let cluster = spec::cluster(&spec::prepare(inventory)?, &facts)?;
    assert_eq!(cluster.kube_version.to_string(), "1.34.3");

    let desired = Desired::new(cluster)?;
    assert!(desired.setups["w1"].services().any(|service| service.name.starts_with("kubelet")));
    assert!(desired.setups["w1"].role("containerd").is_some());

    let now = SystemTime::now();
    let nodes = facts.into_keys().map(|name| (name, NodeState::bare(now))).collect();
    let observed = Observed { now, nodes, unreachable: BTreeMap::new(), api: None };
    let plan = plan::plan(&desired, &observed, &Scope { nodes: None, tags: None })?;
    assert!(plan.first_install && plan.has_changes() && plan.hazards().is_empty());
    let hosts: BTreeSet<_> = plan.steps().filter_map(|(_, step)| step.host.as_deref()).collect();
    assert_eq!(hosts, BTreeSet::from(["cp1", "w1"]));
    assert!(plan.steps().any(|(_, step)| step.topic == "etcd"));
    assert_eq!(plan.digest(), plan::plan(&desired, &observed, &Scope::default())?.digest());
    Ok(())
}

#[test]
fn a_broken_file_is_reported_by_name() {
    let error = load("kube_version: [1.34.3\n").map(drop).unwrap_err();
    assert!(error.to_string().contains("all.yml"), "{error}");
}

#[test]
fn a_manifest_is_read_from_a_file() -> Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, "\u{feff}apiVersion: v1\r\nkind: Namespace\r\nmetadata: {name: team}\r\n")?;
    let text = inventory::read_text(file.path())?;
    assert_eq!(text, "apiVersion: v1\nkind: Namespace\nmetadata: {name: team}\n");
    assert_eq!(yaml::objects(&text)?[0]["metadata"]["name"], "team");
    Ok(())
}
