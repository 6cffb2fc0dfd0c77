//! Pod networks, add-ons and readiness gates, on a control-plane node and a worker.

mod addons;
mod bridge;
pub mod calico;
mod failing;
mod gates;
mod ipv6;
mod leftovers;
mod real;
mod settings;
mod switching;
mod upstream;

use serde_json::{Value, json};

use crate::harness::Shape::{Ha, Pair, Single};
use crate::harness::State::{Bare, Built};
use crate::harness::supplied::{MIRROR, mirror};
use crate::harness::{Lab, Scenario};

pub fn scenarios() -> Vec<Scenario> {
    let on = |needs, name: &str, body: fn(&mut Lab)| Scenario::new(name, Pair, needs, body);
    let real = |shape, needs, name: &str, images: &[&str], body: fn(&mut Lab)| {
        Scenario::new(format!("slow::network::{name}"), shape, needs, body)
            .given_images(images)
            .given(mirror(), MIRROR)
    };
    vec![
        on(Bare, "network::direct_passes_the_check", bridge::direct_passes_the_check),
        on(Built, "network::a_users_manifest_and_chart", addons::a_users_manifest_and_chart),
        on(Built, "network::upstream_is_accepted", upstream::those_at_hand_are_accepted)
            .given(Some(upstream::at_hand()), "../shared/upstream/manifests"),
        on(Built, "slow::network::all_of_upstream_is_accepted", upstream::the_others_are_accepted)
            .given(mirror(), MIRROR),
        on(Built, "slow::network::further_addons_are_accepted", settings::of_addons)
            .given(mirror(), MIRROR),
        on(Built, "slow::network::further_settings_are_accepted", settings::of_networks)
            .given(mirror(), MIRROR),
        on(
            Built,
            "slow::network::dns_proxy_and_serving_certificates",
            addons::dns_proxy_and_serving_certificates,
        ),
        on(Built, "network::to_vxlan_and_back", switching::to_vxlan_and_back),
        on(Built, "slow::network::leftovers_are_cleaned", leftovers::are_cleaned),
        on(
            Built,
            "slow::network::a_switch_is_killed_in_each_phase",
            switching::killed_in_each_phase,
        ),
        on(Built, "slow::network::a_failed_switch_goes_back", switching::a_failed_one_goes_back),
        real(Pair, Built, "real_flannel", &["flannel"], real::flannel),
        real(
            Pair,
            Built,
            "real_addons",
            &["metrics-server", "local-path", "autoscaler"],
            real::addons,
        ),
        real(Pair, Built, "real_readiness_controller", &["readiness"], real::readiness_controller),
        real(Pair, Built, "real_metallb", &["metallb"], real::metallb),
        real(Pair, Built, "real_cert_manager", &["cert-manager"], real::cert_manager),
        on(Built, "slow::network::vxlan_crosses_a_router", bridge::vxlan_crosses_a_router),
        on(Built, "slow::network::readiness_gates", gates::hold_and_release),
        real(Pair, Bare, "real_flannel_from_the_start", &["flannel"], real::flannel_from_the_start),
        real(Ha, Bare, "calico::on_five_nodes", &["calico"], calico::on_five_nodes),
        real(
            Pair,
            Bare,
            "calico::from_flannel_and_back",
            &["calico", "flannel"],
            calico::from_flannel_and_back,
        ),
        real(Pair, Bare, "calico::route_reflectors", &["calico"], calico::route_reflectors),
        real(
            Pair,
            Bare,
            "calico::typha_and_nftables",
            &["calico/typha"],
            calico::typha_and_nftables,
        ),
        real(
            Pair,
            Bare,
            "calico::host_local_and_advertisements",
            &["calico"],
            calico::host_local_and_advertisements,
        ),
        real(Single, Bare, "calico::as_a_custom_cni", &["calico"], calico::as_a_custom_cni),
        Scenario::new(
            "slow::network::a_failing_pod_is_named",
            Single,
            Bare,
            failing::its_init_container_is_named,
        ),
        on(Bare, "slow::network::ipv6_alone", ipv6::alone),
        on(Bare, "slow::network::dual_stack", ipv6::beside_ipv4),
    ]
}

/// Puts objects into the cluster as somebody other than bootstrap.
#[track_caller]
pub fn create(lab: &Lab, objects: &[Value]) {
    let list = json!({ "apiVersion": "v1", "kind": "List", "items": objects }).to_string();
    lab.await_on(
        "cp1",
        &format!("echo {} | kubectl apply --server-side -f -", shell_words::quote(&list)),
    );
}

/// The specification of a pod that serves its name on port 8080.
fn web_pod(node: &str) -> Value {
    let serve = "trap exit TERM; busybox hostname >/tmp/index.html; busybox httpd -f -p 8080 -h /tmp & wait";
    json!({
        "nodeSelector": { "kubernetes.io/hostname": node },
        "containers": [{ "name": "main", "image": "lab.test/busybox:1", "command": ["busybox", "sh", "-c", serve] }],
    })
}

fn pod(name: &str, spec: Value) -> Value {
    json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": name }, "spec": spec })
}

/// A Deployment and its Service.
fn web(name: &str, node: &str) -> [Value; 2] {
    let (metadata, labels) = (json!({ "name": name }), json!({ "app": name }));
    let template = json!({ "metadata": { "labels": labels }, "spec": web_pod(node) });
    [
        json!({ "apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata,
            "spec": { "selector": { "matchLabels": labels }, "template": template } }),
        json!({ "apiVersion": "v1", "kind": "Service", "metadata": metadata,
            "spec": { "selector": labels, "ports": [{ "port": 80, "targetPort": 8080 }] } }),
    ]
}
