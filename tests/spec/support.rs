//! Inventories and machines to test with.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bootstrap::desired::Desired;
use bootstrap::inventory::Inventory;
use bootstrap::model::record::{Owned, Peer, RECORD_VERSION, Record};
use bootstrap::model::{Cluster, Facts};
use bootstrap::spec;
use ipnetwork::IpNetwork;

pub const SINGLE: &str = include_str!("../../inventories/single.yaml");
pub const STACKED: &str = include_str!("../../inventories/stacked.yaml");
pub const EXTERNAL: &str = include_str!("../../inventories/external.yaml");

pub type Machines = BTreeMap<String, Facts>;

pub fn inventory(text: &str) -> Arc<Inventory> {
    spec::prepare(Inventory::from_yaml(text).unwrap()).unwrap()
}

/// Adds a group of all hosts with these variables, which outranks `all` and those added before.
pub fn with(base: &str, variables: &str) -> String {
    with_for(base, "kube_control_plane: , kube_node: , etcd: ", variables)
}

pub fn with_for(base: &str, groups: &str, variables: &str) -> String {
    let variables: String = variables.lines().map(|line| format!("    {line}\n")).collect();
    let number = base.matches("\ngroup").count();
    format!("{base}group{number}:\n  children: {{{groups}}}\n  vars:\n{variables}")
}

/// `base` with one piece of text replaced.
pub fn edit(base: &str, from: &str, to: &str) -> String {
    assert!(base.contains(from), "no {from:?} to replace");
    base.replacen(from, to, 1)
}

pub fn problems(text: &str) -> String {
    spec::validate(&inventory(text)).diagnostics.to_string()
}

/// `validate` finds an error, and says this.
#[track_caller]
pub fn assert_refused(text: &str, words: &str) {
    let found = spec::validate(&inventory(text)).diagnostics;
    assert!(found.has_errors() && found.to_string().contains(words), "no {words:?} in: {found}");
}

/// The first node's file whose path has this ending.
pub fn file(desired: &Desired, ending: &str) -> String {
    let mut files = desired.setups.values().next().unwrap().files();
    files.find(|file| file.path.ends_with(ending)).unwrap().content.to_string()
}

pub fn machine(address: IpAddr) -> Facts {
    Facts {
        hostname: "localhost".into(),
        os_id: "debian".into(),
        os_version: "13".into(),
        machine: "x86_64".into(),
        addresses: vec![
            ("lo".into(), "127.0.0.1/8".parse().unwrap()),
            ("eth0".into(), IpNetwork::new(address, 24).unwrap()),
        ],
        default_addresses: vec![address],
        mtus: vec![("lo".into(), 65536), ("eth0".into(), 1450)],
        ..Facts::default()
    }
}

/// Bare machines at the hosts' SSH addresses.
pub fn bare(text: &str) -> Machines {
    let targets = spec::targets(&inventory(text), &spec::Login::default()).unwrap();
    targets.into_iter().map(|target| (target.name, machine(target.host.parse().unwrap()))).collect()
}

/// The same machines after an apply.
pub fn installed(text: &str) -> Machines {
    let cluster = cluster(text);
    let mut machines = bare(text);
    for (name, facts) in &mut machines {
        let node = &cluster.nodes[name];
        let knows_all = node.roles.control_plane || node.roles.etcd;
        let peers =
            cluster.nodes.values().filter(|peer| knows_all || peer.name == *name).map(|peer| {
                let recorded = Peer {
                    addresses: peer.addresses.clone(),
                    access_addresses: peer.access_addresses.clone(),
                    pod_ranges: peer.pod_ranges.clone(),
                    control_plane: peer.roles.control_plane,
                    etcd: peer.roles.etcd,
                    ..Peer::default()
                };
                (peer.name.clone(), recorded)
            });
        let artifacts = &node.machine.as_ref().unwrap().artifacts;
        facts.record = Some(Record {
            removed: Default::default(),
            version: RECORD_VERSION,
            node: name.clone(),
            cluster: cluster.identity(),
            versions: artifacts
                .iter()
                .map(|(name, it)| (name.clone(), it.version.clone()))
                .collect(),
            published: Default::default(),
            peers: peers.collect(),
            owned: Owned::default(),
            inventory: Some(cluster.digest),
        });
    }
    machines
}

pub fn cluster(text: &str) -> Cluster {
    cluster_on(text, &bare(text))
}

pub fn cluster_on(text: &str, machines: &Machines) -> Cluster {
    spec::cluster(&inventory(text), machines).unwrap_or_else(|errors| panic!("{errors}"))
}

pub fn refusal(text: &str, machines: &Machines) -> String {
    spec::cluster(&inventory(text), machines).expect_err("a refusal").to_string()
}

pub fn yaml(value: &impl serde::Serialize) -> String {
    serde_saphyr::to_string(&serde_json::to_value(value).unwrap()).unwrap()
}

pub fn upstream(name: &str) -> Option<PathBuf> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/upstream").join(name);
    if !path.exists() {
        // Past the capture of the test's output.
        _ = std::io::Write::write_all(
            &mut std::io::stderr(),
            format!("SKIPPED: no {}\n", path.display()).as_bytes(),
        );
    }
    path.canonicalize().ok()
}
