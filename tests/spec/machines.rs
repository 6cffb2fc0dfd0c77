//! What depends on the machines' facts.

use bootstrap::spec;
use insta::assert_snapshot;

use crate::support::*;

#[test]
fn unfit_machines_are_all_named_at_once() {
    let text = edit(STACKED, "2.12}", "2.12, ip: 192.0.2.99}");
    let mut machines = bare(&text);
    machines.get_mut("cp1").unwrap().os_id = "alpine".into();
    machines.get_mut("cp3").unwrap().machine = "riscv64".into();
    machines.get_mut("w1").unwrap().default_addresses.clear();
    machines.insert("w2".into(), machine("198.51.100.7".parse().unwrap()));
    assert_snapshot!(refusal(&text, &machines));
}

#[test]
fn the_virtual_address_is_in_its_holders_subnet() {
    assert_snapshot!(refusal(&edit(STACKED, "192.0.2.100", "203.0.113.1"), &bare(STACKED)));
}

#[test]
fn a_value_waits_for_facts_and_fails_if_they_lack_it() {
    let text = with(SINGLE, "ip: '{{ ansible_eth9.ipv4.address }}'");
    let report = spec::validate(&inventory(&text));
    assert!(report.diagnostics.is_empty() && report.waiting.contains("ip"));
    assert!(refusal(&text, &bare(&text)).contains("ansible_eth9"));
}

#[test]
fn labels_that_need_the_facts_of_a_dead_node_are_not_guessed() {
    let text = with(
        STACKED,
        "node_labels: {os: '{{ ansible_distribution }}-{{ ansible_facts.os_family }}'}",
    );
    assert_eq!(cluster(&text).nodes["w1"].labels["os"], "Debian-Debian");
    let mut machines = installed(&text);
    machines.remove("w1");
    assert!(refusal(&text, &machines).contains("is unreachable"));
}

#[test]
fn each_architecture_gets_its_own_downloads() {
    let text = with(
        STACKED,
        "github_url: https://mirror.example/gh/\nkubelet_download_url: 'file:///k/{{ image_arch }}'",
    );
    let mut machines = bare(&text);
    machines.get_mut("cp2").unwrap().machine = "aarch64".into();
    let cluster = cluster_on(&text, &machines);
    let artifacts = |node: &str| &cluster.nodes[node].machine.as_ref().unwrap().artifacts;
    let urls: Vec<_> =
        artifacts("cp2").values().map(|release| release.artifact.url.as_str()).collect();
    assert_snapshot!(urls.join("\n"));
    assert_ne!(artifacts("cp1")["runc"].artifact.digest, artifacts("cp2")["runc"].artifact.digest);
}

#[test]
fn a_checksum_admits_any_version() {
    let text = with(SINGLE, "runc_version: 1.1.5");
    assert_snapshot!(problems(&text));
    let cluster =
        cluster(&with(&text, &format!("runc_binary_checksum: sha256:{}", "ab".repeat(32))));
    let runc = &cluster.nodes["node1"].machine.as_ref().unwrap().artifacts["runc"];
    assert_eq!(runc.artifact.digest.to_string(), "ab".repeat(32));
}

#[test]
fn the_kubelet_looks_behind_a_stub_resolver() {
    let mut machines = bare(SINGLE);
    machines.get_mut("node1").unwrap().stub_resolver = true;
    let node = &cluster_on(&with(SINGLE, "resolvconf_mode: none"), &machines).nodes["node1"];
    assert_eq!(
        node.machine.as_ref().unwrap().kubelet.config["resolvConf"],
        "/run/systemd/resolve/resolv.conf"
    );
}

#[test]
fn ipv6_alone_or_second() {
    let mut machines = bare(SINGLE);
    let facts = machines.get_mut("node1").unwrap();
    facts.addresses.push(("eth0".into(), "2001:db8::11/64".parse().unwrap()));
    facts.default_addresses.push("2001:db8::11".parse().unwrap());
    let views = ["enable_dual_stack_networks: 'yes'", "ipv4_stack: false\nipv6_stack: true"].map(
        |variables| {
            let cluster = cluster_on(&with(SINGLE, variables), &machines);
            let node = &cluster.nodes["node1"];
            yaml(&(
                &cluster.network,
                cluster.dns.service_address,
                &node.addresses,
                &node.pod_ranges,
            ))
        },
    );
    assert_snapshot!(views.join("\n"));
}
