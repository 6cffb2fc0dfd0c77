//! What the records of a live cluster settle, and forbid.

use bootstrap::model::Cluster;
use insta::assert_snapshot;

use crate::support::*;

fn blocks(cluster: &Cluster) -> String {
    let each = cluster
        .nodes
        .values()
        .flat_map(|node| node.pod_ranges.iter().map(|block| format!("{} {block}", node.name)));
    each.collect::<Vec<_>>().join(", ").replace("10.233.", "")
}

fn with_worker(base: &str, name: &str, address: &str) -> String {
    let text =
        edit(base, "    w1: {", &format!("    {name}: {{ansible_host: {address}}}\n    w1: {{"));
    edit(&text, "w1: , ", &format!("{name}: , w1: , "))
}

#[test]
fn a_second_look_gives_the_same_cluster() {
    for example in [SINGLE, STACKED, EXTERNAL] {
        assert_eq!(yaml(&cluster_on(example, &installed(example))), yaml(&cluster(example)));
    }
}

#[test]
fn blocks_stay_with_dead_and_departed_nodes() {
    let mut machines = installed(STACKED);
    machines.retain(|name, _| name.starts_with("cp"));
    machines.insert("a0".into(), machine("192.0.2.30".parse().unwrap()));
    let text = with_worker(&with_worker(STACKED, "a0", "192.0.2.30"), "a1", "192.0.2.31");
    let cluster = cluster_on(&edit(&text, "w1: , w2: ", "w1: "), &machines);

    assert_eq!(blocks(&cluster), "a0 69.0/24, cp1 64.0/24, cp2 65.0/24, cp3 66.0/24, w1 67.0/24");
    assert_eq!(cluster.nodes["w1"].address().to_string(), "192.0.2.21");
    assert!(cluster.nodes["w1"].machine.is_none());
    assert_eq!(Vec::from_iter(cluster.departed.keys()), ["w2"]);
    assert_eq!(Vec::from_iter(cluster.unplaced.keys()), ["a1"]);
}

#[test]
fn an_unreachable_new_node_has_its_address_and_no_block() {
    let text = with_worker(STACKED, "a0", "192.0.2.30, ip: 192.0.2.30");
    let cluster = cluster_on(&text, &installed(STACKED));
    assert!(cluster.nodes["a0"].pod_ranges.is_empty());
}

#[test]
fn departed_nodes_can_use_up_the_range() {
    let small = with(STACKED, "kube_pods_subnet: 10.244.0.0/22");
    let before = edit(&small, "w1: , w2: ", "w1: ");
    let after = edit(&small, "w1: , w2: ", "w2: ");
    let mut machines = bare(&after);
    machines.extend(installed(&before).into_iter().filter(|(name, _)| name != "w1"));
    assert_snapshot!(refusal(&after, &machines));
}

#[test]
fn an_unset_version_is_the_running_one() {
    let machines = installed(&with(STACKED, "containerd_version: 1.7.28\netcd_version: 3.5.30"));
    let unset = with_worker(&edit(STACKED, "kube_version: 1.34.3", ""), "a0", "192.0.2.30");
    let unset = with(
        &unset,
        "containerd_download_url: 'https://mirror.example/{{ containerd_version }}-{{ kube_version }}'",
    );
    let mut all = bare(&unset);
    all.extend(machines);
    let cluster = cluster_on(&unset, &all);

    assert_eq!(
        [cluster.kube_version.to_string(), cluster.etcd.version.to_string()],
        ["1.34.3", "3.5.30"]
    );
    let containerd = &cluster.nodes["a0"].machine.as_ref().unwrap().artifacts["containerd"];
    assert_eq!(containerd.artifact.url, "https://mirror.example/1.7.28-1.34.3");
}

#[test]
fn what_cannot_change_is_refused_with_the_reason() {
    let changes = "kube_service_addresses: 10.96.0.0/16\ncluster_name: other.example\n\
        etcd_deployment_type: host\nkube_network_node_prefix: 25";
    assert_snapshot!(refusal(&with(STACKED, changes), &installed(STACKED)));
}

#[test]
fn a_node_keeps_its_address_when_the_default_route_moves() {
    let mut machines = installed(SINGLE);
    let facts = machines.get_mut("node1").unwrap();
    facts.addresses.push(("eth1".into(), "198.51.100.7/24".parse().unwrap()));
    facts.default_addresses = vec!["198.51.100.7".parse().unwrap()];
    assert_eq!(cluster_on(SINGLE, &machines).nodes["node1"].address().to_string(), "192.0.2.11");

    let moved = refusal(&with(SINGLE, "ip: 198.51.100.7"), &machines);
    machines.get_mut("node1").unwrap().addresses.remove(1);
    assert_snapshot!([moved, refusal(SINGLE, &machines)].join("\n"));
}

#[test]
fn a_bare_machine_may_replace_one_at_another_address() {
    let text = edit(STACKED, "192.0.2.22", "192.0.2.29");
    let mut machines = installed(STACKED);
    machines.insert("w2".into(), machine("192.0.2.29".parse().unwrap()));
    let node = &cluster_on(&text, &machines).nodes["w2"];
    assert_eq!(
        [node.address().to_string(), node.pod_ranges[0].to_string()],
        ["192.0.2.29", "10.233.68.0/24"]
    );
}

#[test]
fn a_machine_cannot_be_renamed() {
    let machines = [("node2".into(), installed(SINGLE).remove("node1").unwrap())].into();
    assert_snapshot!(refusal(&SINGLE.replace("node1", "node2"), &machines));
}
