//! cilium's features work together, or are refused.

use serde_json::{Value, json};

use crate::addons::addon;
use crate::support::*;

const CILIUM: &str = "kube_network_plugin: cilium";
const REPLACEMENT: &str = "cilium_kube_proxy_replacement: true";
const GATEWAY: &str = "cilium_gateway_api_enabled: true";
const CRDS: &str = "gateway_api_enabled: true";
const INGRESS: &str = "ingress_nginx_enabled: true";

fn cilium(lines: &[&str]) -> String {
    with(STACKED, &format!("{CILIUM}\n{}", lines.join("\n")))
}

fn values(lines: &[&str]) -> Value {
    addon("cilium", &format!("{CILIUM}\n{}", lines.join("\n"))).values
}

#[test]
fn gateways_and_announcements_need_kube_proxy_replaced() {
    for feature in [GATEWAY, "cilium_l2announcements: true"] {
        assert_refused(&cilium(&[feature, CRDS]), REPLACEMENT);
        for way in [REPLACEMENT, "cilium_extra_values: {kubeProxyReplacement: true}"] {
            assert_eq!(problems(&cilium(&[feature, CRDS, way])), "");
        }
    }
}

#[test]
fn the_gateway_api_gets_its_class_and_needs_its_crds() {
    assert_eq!(
        values(&[GATEWAY, CRDS, REPLACEMENT])["gatewayAPI"],
        json!({ "enabled": true, "gatewayClass": { "create": "true" } })
    );
    assert_refused(&cilium(&[GATEWAY, REPLACEMENT]), CRDS);
    let own = "cilium_extra_values: {gatewayAPI: {gatewayClass: {create: 'false'}}}";
    assert_eq!(
        values(&[GATEWAY, REPLACEMENT, own])["gatewayAPI"]["gatewayClass"]["create"],
        "false"
    );

    let (old, channel) = ("cilium_version: 1.19.3", "gateway_api_channel: experimental");
    assert_refused(&cilium(&[GATEWAY, CRDS, REPLACEMENT, old]), channel);
    assert_eq!(problems(&cilium(&[GATEWAY, CRDS, REPLACEMENT, old, channel])), "");
}

#[test]
fn portmap_serves_host_ports_where_nothing_else_does() {
    let chained = |lines: &[&str]| values(lines)["cni"]["chainingMode"] == "portmap";
    assert!(chained(&[INGRESS]) && chained(&["cilium_enable_portmap: true"]));
    assert!(!chained(&[]) && !chained(&[INGRESS, REPLACEMENT]));
    assert!(!chained(&[INGRESS, "ingress_nginx_host_network: true"]));
    assert_refused(
        &cilium(&[INGRESS, "cilium_enable_portmap: false"]),
        "ingress-nginx's hostPorts",
    );
}

#[test]
fn ingress_pods_are_replaced_when_portmap_comes() {
    let controller = |variables: &str| {
        let workload = json!({
            "apiVersion": "apps/v1", "kind": "Deployment",
            "metadata": { "name": "ingress-nginx-controller", "namespace": "ingress-nginx" },
            "spec": { "template": { "spec": { "containers": [{
                "name": "controller", "image": "registry.k8s.io/ingress-nginx/controller:v1", "args": [],
            }], "initContainers": [{
                "name": "a", "image": "registry.k8s.io/ingress-nginx/kube-webhook-certgen:v1",
            }] } } },
        });
        let other = |version, kind, name| json!({ "apiVersion": version, "kind": kind, "metadata": { "name": name } });
        let objects = vec![
            workload,
            other("v1", "ConfigMap", "ingress-nginx-controller"),
            other("v1", "Service", "ingress-nginx-controller"),
            other("networking.k8s.io/v1", "IngressClass", "nginx"),
        ];
        let variables = format!("{INGRESS}\ningress_nginx_webhook_enabled: true\n{variables}");
        let bundle = addon("ingress-nginx", &variables).assemble(objects);
        let objects = bundle.unwrap_or_else(|error| panic!("{error}")).objects;
        objects.into_iter().find(|it| it["kind"] == "DaemonSet").unwrap()["spec"]["template"].take()
    };
    assert_ne!(controller(CILIUM), controller(""));
    assert_eq!(controller(&format!("{CILIUM}\n{REPLACEMENT}")), controller(""));
}

#[test]
fn native_routing_needs_routes() {
    let native = "cilium_tunnel_mode: disabled";
    assert_refused(&cilium(&[native]), "nothing routes pods between nodes");
    for routes in [
        "cilium_auto_direct_node_routes: true",
        "cilium_auto_direct_node_routes: false",
        "cilium_extra_values: {bgpControlPlane: {enabled: true}}",
    ] {
        assert_eq!(problems(&cilium(&[native, routes])), "");
    }
    assert_eq!(problems(&with(SINGLE, &format!("{CILIUM}\n{native}"))), "");
}
