//! Readiness gates. The simulated kubelet registers without taints, and nothing runs the checks.

use serde_json::{Value, json};

use crate::blueprint::{Blueprint, Topology};
use crate::sim::World;
use crate::support::*;

fn rule(mode: &str, more: Value) -> Value {
    let mut rule = json!({
        "name": "gpu",
        "enforcementMode": mode,
        "conditions": [{ "type": "GpuReady", "requiredStatus": true }],
        "taint": { "key": "readiness.k8s.io/gpu", "effect": "NoSchedule" },
        "nodeSelector": { "matchExpressions": [{ "key": "kubernetes.io/hostname", "operator": "In", "values": ["w1"] }] },
    });
    json_patch::merge(&mut rule, &more);
    json!([rule])
}

fn report(world: &mut World, status: &str) {
    world.api.nodes.get_mut("w1").unwrap().conditions.insert("GpuReady".into(), status.into());
}

fn is_held(world: &World) -> bool {
    assert_eq!(world.api.nodes["w2"].taints, []);
    !world.api.nodes["w1"].taints.is_empty()
}

#[test]
fn only_a_continuous_rule_closes_again() {
    for (mode, closes) in [("continuous", true), ("bootstrap-only", false)] {
        let (mut world, plain) = stacked();
        let gated = plain.with("node_readiness_rules", rule(mode, json!({})));
        for (status, expected) in [("Unknown", true), ("True", false), ("False", closes)] {
            report(&mut world, status);
            world.apply(&gated);
            assert_eq!(is_held(&world), expected, "{mode}, {status}");
        }
        let registration = |world: &World, node: &str| {
            world.machines[node].text("/var/lib/kubelet/registration.env").unwrap().contains("gpu")
        };
        assert!(registration(&world, "w1") && !registration(&world, "w2"));
        world.apply(&plain);
        assert!(!is_held(&world) && world.api.nodes["w1"].annotations.is_empty());
    }
}

#[test]
fn a_dry_run_and_the_controller_leave_taints_alone() {
    let (mut world, plain) = stacked();
    let trial = plain.with("node_readiness_rules", rule("continuous", json!({ "dryRun": true })));
    let plan = world.plan(&trial);
    assert_eq!(
        (changes(&plan), plan.notices),
        (vec![], vec!["The readiness rule gpu is a dry run, and would taint w1.".into()])
    );

    let gated = plain.with("node_readiness_rules", rule("continuous", json!({})));
    world.apply(&gated.with("node_readiness_controller_enabled", json!(true)));
    assert!(!is_held(&world));
}

#[test]
fn a_first_install_ends_behind_closed_gates() {
    let selector = json!({ "nodeSelector": { "matchExpressions": null, "matchLabels": { "kubernetes.io/os": "linux" } } });
    let blueprint = Blueprint::new(Topology::Stacked, 1, 1)
        .with("node_readiness_rules", rule("bootstrap-only", selector));
    let (world, _) = installed(blueprint);
    assert!(
        world.api.nodes.values().all(|node| node.taints.iter().any(|it| it.key.ends_with("/gpu")))
    );
    let dns =
        world.api.objects.iter().find(|(id, _)| id.to_string() == "Deployment kube-system/coredns");
    assert_says(&dns.unwrap().1["spec"]["template"]["spec"]["tolerations"], "readiness.k8s.io/gpu");
}

#[test]
fn a_selector_of_no_node_or_of_all_gets_a_warning() {
    let (mut world, plain) = stacked();
    for (os, warning) in [("windows", "selects no node"), ("linux", "leave no node for workloads")]
    {
        let selector = json!({ "nodeSelector": { "matchExpressions": null, "matchLabels": { "kubernetes.io/os": os } } });
        assert_says(
            world
                .plan(&plain.with("node_readiness_rules", rule("continuous", selector)))
                .notices
                .join("\n"),
            warning,
        );
    }
}
