//! Hardening settings that must be turned on and off in an order.

use bootstrap::desired::Component::ApiServer;
use bootstrap::plan::{Content, Operation, Scope, lint};
use serde_json::json;

use crate::blueprint::{Blueprint, Topology};
use crate::sim::{World, manifest_path};
use crate::support::*;

const FLAG: &str = "--kubelet-certificate-authority=";

fn serving(blueprint: &Blueprint) -> Blueprint {
    blueprint.with("kubelet_rotate_server_certificates", json!(true))
}

fn verifying_servers(world: &World) -> usize {
    let manifests = world.machines.values().filter_map(|it| it.text(&manifest_path(ApiServer)));
    manifests.filter(|manifest| manifest.contains(FLAG)).count()
}

fn is_cluster_info_public(world: &World) -> bool {
    world.api.objects.keys().any(|id| id.name == "kubeadm:bootstrap-signer-clusterinfo")
}

#[test]
fn a_running_cluster_verifies_kubelets_only_once_all_have_certificates() {
    let (mut world, plain) = stacked();
    let blueprint = serving(&plain);
    world.power_off("w2");
    let (plan, _) = world.try_apply(&blueprint, &Scope::default());
    assert_says(plan.notices.join("\n"), "serving certificate. w2 is not yet");
    world.try_apply(&blueprint, &Scope::default());
    assert_eq!(verifying_servers(&world), 0, "w2 is still unknown");

    world.power_on("w2");
    world.wait();
    assert_eq!(world.try_apply(&blueprint, &Scope::default()).1.failures, [""; 0]);
    assert_eq!(verifying_servers(&world), 0, "w2 got its certificate in this plan");
    world.apply(&blueprint);
    assert_eq!(verifying_servers(&world), 3);

    let (growth, _) = world.apply(&Blueprint { workers: 3, ..blueprint });
    assert_eq!(waves(&growth, "restart kube-apiserver"), [""; 0]);

    let (plan, _) = world.apply(&Blueprint { workers: 3, ..plain });
    assert_says(plan.notices.join("\n"), "`kubectl logs` and `exec` may fail");
    assert_eq!(verifying_servers(&world), 0);
}

#[test]
fn the_linter_refuses_to_verify_kubelets_early() {
    let (mut world, plain) = stacked();
    let blueprint = serving(&plain).with("kube_profiling", json!(true));
    let survey = world.survey(&blueprint.yaml()).unwrap();
    let mut plan = survey.plan(&Scope::default()).unwrap();
    for operation in plan.graph.node_weights_mut().flat_map(|step| &mut step.operations) {
        if let Operation::WriteFile { path, content: Content::Text(text), .. } = operation
            && *path == manifest_path(ApiServer)
        {
            *text = format!("{}    - {FLAG}ca.crt\n", text.as_str()).into();
        }
    }
    let findings = lint(&plan, &survey.desired, &survey.observed).unwrap_err();
    assert_says(findings, "verifies the kubelets before cp1 has its serving certificate");
}

#[test]
fn the_profile_builds_a_new_cluster_in_one_plan_and_can_be_turned_off() {
    let plain = Blueprint::new(Topology::Stacked, 3, 1);
    let (mut world, _) = installed(plain.with("hardening_profile", json!("cis")));
    assert_eq!(verifying_servers(&world), 3);
    assert!(!is_cluster_info_public(&world));
    world.apply(&plain);
    assert!(is_cluster_info_public(&world));
    assert!(world.has_quorum());
}

#[test]
fn cluster_info_stays_closed_when_kubeadm_creates_it_again() {
    let (mut world, plain) = stacked();
    let blueprint = plain.with("remove_anonymous_access", json!(true));
    let (plan, _) = world.apply(&blueprint);
    assert_eq!(changes(&plan), ["cluster: close cluster-info to anonymous users"]);
    world.api.objects.retain(|id, _| id.name != "cluster-info");
    world.apply(&blueprint);
    assert!(!is_cluster_info_public(&world));
}
