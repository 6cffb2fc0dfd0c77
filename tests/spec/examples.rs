use bootstrap::model::Balancer;
use bootstrap::spec;

use crate::support::*;

#[test]
fn the_examples_are_valid_and_built() {
    for example in [SINGLE, STACKED, EXTERNAL] {
        let report = spec::validate(&inventory(example));
        assert_eq!(format!("{}{}", report.diagnostics, report.unbuilt), "");
        assert!(cluster(example).unplaced.is_empty());
    }
}

#[test]
fn the_defaults_in_full() {
    insta::assert_snapshot!(yaml(&cluster(SINGLE)));
}

#[test]
fn the_groups_decide_who_balances() {
    let address = "192.0.2.100".parse().unwrap();
    assert_eq!(cluster(STACKED).endpoint.balancer, Balancer::Virtual { address, router_id: 100 });

    let foreign = edit(STACKED, "kube_load_balancer:", "unused:");
    let endpoint =
        cluster(&with(&foreign, "apiserver_loadbalancer_domain_name: API.example")).endpoint;
    assert_eq!(endpoint.url(), "https://api.example:8443");
    assert_eq!(endpoint.balancer, Balancer::Foreign { address: Some(address) });
}

#[test]
fn an_etcd_host_gets_only_etcd() {
    let cluster = cluster(EXTERNAL);
    let member = &cluster.nodes["etcd1"];
    assert_eq!(Vec::from_iter(member.machine.as_ref().unwrap().artifacts.keys()), ["etcd"]);
    assert!(member.pod_ranges.is_empty() && member.kube_proxy.is_none());
    assert_eq!(cluster.paths.etcd_cert_dir, "/etc/ssl/etcd/ssl");
}
