//! kube-vip's pod can start, and its address can answer.

use bootstrap::desired::Desired;
use serde_json::Value;

use crate::support::*;

const BGP: &str = "kube_vip_bgp_enabled: true\nkube_vip_bgp_peeraddress: 192.0.2.1";

fn on(base: &str, variables: &str) -> String {
    let usual = "kube_vip_enabled: true\nkube_vip_controlplane_enabled: true\n\
                 kube_vip_arp_enabled: true\nkube_vip_address: 192.0.2.100";
    with(&with(base, usual), variables)
}

fn container(variables: &str) -> Value {
    let desired = Desired::new(cluster(&on(SINGLE, variables))).unwrap();
    let mut pod: Value = serde_saphyr::from_str(&file(&desired, "/kube-vip.yaml")).unwrap();
    pod["spec"]["containers"][0].take()
}

fn env(variables: &str, name: &str) -> Option<String> {
    let container = container(variables);
    let entry = container["env"].as_array()?.iter().find(|it| it["name"] == name)?;
    entry["value"].as_str().map(String::from)
}

#[test]
fn the_image_comes_from_the_mirror() {
    let image =
        |more| container(&format!("github_image_repo: mirror.example\n{more}"))["image"].take();
    assert_eq!(image(""), "mirror.example/kube-vip/kube-vip:v1.0.3");
    assert_eq!(
        image("kube_vip_lb_fwdmethod: masquerade"),
        "mirror.example/kube-vip/kube-vip-iptables:v1.0.3"
    );
    assert_eq!(image("kube_vip_image_repo: own.example/vip"), "own.example/vip:v1.0.3");
}

#[test]
fn the_router_id_is_the_nodes_address_unless_it_is_set() {
    let address = cluster(SINGLE).nodes["node1"].address().to_string();
    assert_eq!(env(BGP, "bgp_routerid"), Some(address));
    let set = format!("{BGP}\nkube_vip_bgp_routerid: 10.0.0.1");
    assert_eq!(env(&set, "bgp_routerid").unwrap(), "10.0.0.1");
    assert_eq!(env("kube_vip_bgp_enabled: false", "bgp_routerid"), None);
}

#[test]
fn the_prefix_and_the_balancers_port_follow_the_endpoint() {
    assert_eq!(env("kube_vip_address: 192.0.2.101", "vip_subnet").unwrap(), "32");
    assert_eq!(env("kube_vip_address: 2001:db8::100", "vip_subnet").unwrap(), "128");
    assert_eq!(
        env("kube_vip_lb_enable: true\nkube_apiserver_port: 443", "lb_port").unwrap(),
        "443"
    );
}

#[test]
fn the_certificates_name_the_vip_beside_another_endpoint() {
    let inventory = on(SINGLE, "loadbalancer_apiserver: {address: 192.0.2.200}");
    let desired = Desired::new(cluster(&inventory)).unwrap();
    assert!(file(&desired, "kubeadm-config.yaml").contains("192.0.2.100"));
}

#[test]
fn what_cannot_work_is_refused() {
    let cases = [
        ("kube_vip_bgp_enabled: true", "has no BGP peer"),
        ("kube_vip_bgp_enabled: true\nkube_vip_bgppeers: []", "has no BGP peer"),
        (&format!("{BGP}\nkube_vip_bgppeers: ['192.0.2.2:1', 192.0.2.3]"), "in entry 2"),
        (&format!("{BGP}\nkube_vip_bgp_sourceip: 192.0.2.9\nkube_vip_bgp_sourceif: a"), "both set"),
        (&format!("{BGP}\nkube_vip_bgp_routerid: 2001:db8::1"), "form of an IPv4 address"),
        (&format!("{BGP}\nipv4_stack: false\nipv6_stack: true"), "needs a router ID"),
        ("loadbalancer_apiserver: {address: 192.0.2.100, port: 8443}", "set `port: 6443`"),
        ("kube_vip_controlplane_enabled: false", "has no VIP to manage"),
        ("kube_vip_arp_enabled: false", "needs ARP or BGP"),
        ("kube_vip_services_enabled: true", "kube_proxy_strict_arp: true"),
        ("kube_vip_cidr: 64", "too long for an IPv4 address"),
        ("kube_vip_cp_detect: true\nkube_apiserver_port: 443", "only on port 6443"),
        ("kube_vip_renewdeadline: 5", "`kube_vip_renewdeadline` is inconsistent: lease 5s"),
        ("kube_vip_retryperiod: 3", "retry 3s"),
    ];
    for (variables, words) in cases {
        assert_refused(&on(SINGLE, variables), words);
    }
    assert_refused(&on(STACKED, "kube_vip_cidr: 32"), "managed by both kube-vip and the group");
}

#[test]
fn what_can_work_is_accepted() {
    for variables in [
        "kube_vip_bgp_enabled: true\nkube_vip_bgppeers: ['192.0.2.1:65000::false', '[2001:db8::1]:1']",
        "loadbalancer_apiserver: {address: 192.0.2.100, port: 6443}",
        "loadbalancer_apiserver: {address: 192.0.2.200, port: 8443}",
        "kube_vip_services_enabled: true\nkube_proxy_strict_arp: true",
        "kube_vip_services_enabled: true\nkube_proxy_mode: nftables",
        "kube_vip_enabled: false\nkube_vip_bgp_enabled: true",
    ] {
        assert_eq!(problems(&on(SINGLE, variables)), "", "{variables}");
    }
}
