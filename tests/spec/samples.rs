//! kubespray's own sample inventories and variables, where they are at hand.

use std::fs;

use bootstrap::inventory::{Inventory, Sources};
use bootstrap::spec::{self, Report};
use insta::assert_snapshot;

use crate::support::*;

/// What `validate` says of a sample with hosts added, and then with `remedies`.
fn sample(release: &str, groups: [&str; 2], remedies: &str) -> Option<(String, Report)> {
    let dir = upstream(&format!("kubespray-sample/{release}"))?;
    let scratch = tempfile::tempdir().unwrap();
    let hosts = scratch.path().join("hosts.ini");
    let [control_plane, workers] = groups;
    let own_etcd = "[etcd]\nnode1\n";
    fs::write(&hosts, format!("[{control_plane}]\nnode1\n{own_etcd}[{workers}]\nnode[2:3]\n"))
        .unwrap();
    let validate = |extra_vars| {
        let sources = Sources {
            paths: vec![dir.join("inventory.ini"), hosts.clone()],
            extra_vars,
            ..Sources::default()
        };
        spec::validate(&spec::prepare(Inventory::load(&sources).unwrap()).unwrap())
    };
    let report = validate(Vec::new());
    let said = format!("{}\n{}", report.diagnostics, report.account(false));
    let remedies = format!("kube_network_plugin=bridge enable_nodelocaldns=false {remedies}");
    Some((said.replace(&format!("{}/", dir.display()), ""), validate(vec![remedies])))
}

#[test]
fn each_sample_needs_only_what_validate_names() {
    let (old, new) = (["kube-master", "kube-node"], ["kube_control_plane", "kube_node"]);
    let from_docker = "kube_version=1.36.4 container_manager=containerd etcd_deployment_type=host resolvconf_mode=none";
    for (release, groups, remedies) in [
        ("v2.31.0", new, ""),
        ("v2.24.1", new, "kube_version=1.36.4"),
        ("v2.15.1", old, from_docker),
    ] {
        let Some((said, remedied)) = sample(release, groups, remedies) else { return };
        assert_snapshot!(release, said);
        assert_eq!(format!("{}{}", remedied.diagnostics, remedied.unbuilt), "");
        assert!(remedied.unknown.is_empty(), "{:?}", remedied.unknown);
    }
}

#[test]
fn every_variable_of_kubespray_is_known_and_silent_at_its_default() {
    let Some(table) = upstream("kubespray-variables.tsv") else { return };
    let table = fs::read_to_string(table).unwrap();
    let rows = table.lines().skip(1).map(|row| row.split('\t').collect::<Vec<_>>());
    let rows = rows.filter(|row| !SINGLE.contains(&format!(" {}:", row[0])));
    let variables: String =
        rows.map(|row| format!("{}: {}\n", row[0], row[1].replace("computed", ""))).collect();
    let report = spec::validate(&inventory(&with(SINGLE, &variables)));
    assert!(report.unknown.is_empty(), "{:?}", report.unknown);
    assert_eq!(format!("{}{}", report.diagnostics, report.unbuilt), "");
}
