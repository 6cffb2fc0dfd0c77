//! Pod networks, add-ons and readiness gates, on a control-plane node and a worker.

mod addons;
mod bridge;
mod gates;
mod leftovers;
mod real;
mod switching;
mod upstream;

use std::env;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::harness::State::{Bare, Built};
use crate::harness::{Lab, Scenario, Shape};

pub fn scenarios() -> Vec<Scenario> {
    let on = |needs, name: &str, body: fn(&mut Lab)| Scenario::new(name, Shape::Pair, needs, body);
    let with_images =
        |name, body| on(Built, name, body).given(images(), "upstream's images in LAB_IMAGES");
    let with_all = |name, body| with_images(name, body).given(mirror(), MIRROR);
    vec![
        on(Bare, "network::direct_passes_the_check", bridge::direct_passes_the_check),
        on(Built, "network::a_users_manifest_and_chart", addons::a_users_manifest_and_chart),
        on(Built, "network::upstream_is_accepted", upstream::those_at_hand_are_accepted)
            .given(Some(upstream::at_hand()), "../shared/upstream/manifests"),
        on(Built, "slow::network::all_of_upstream_is_accepted", upstream::the_others_are_accepted)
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
        with_all("slow::network::real_flannel", real::flannel),
        with_all("slow::network::real_addons", real::addons),
        with_all("slow::network::real_readiness_controller", real::readiness_controller),
        on(Built, "network::vxlan_crosses_a_router", bridge::vxlan_crosses_a_router),
        on(Built, "slow::network::readiness_gates", gates::hold_and_release),
        on(Bare, "slow::network::real_flannel_from_the_start", real::flannel_from_the_start)
            .given(images(), "upstream's images in LAB_IMAGES")
            .given(mirror(), MIRROR),
    ]
}

const MIRROR: &str = "upstream's manifests in LAB_FILES_REPO";

fn images() -> Option<PathBuf> {
    env::var_os("LAB_IMAGES").map(PathBuf::from)
}

fn mirror() -> Option<PathBuf> {
    env::var_os("LAB_FILES_REPO").map(PathBuf::from)
}

fn use_mirror(lab: &mut Lab) {
    lab.inventory
        .set("all", json!({ "files_repo": format!("file://{}", mirror().unwrap().display()) }));
}

/// Puts objects into the cluster as somebody other than bootstrap.
#[track_caller]
fn create(lab: &Lab, objects: &[Value]) {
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
