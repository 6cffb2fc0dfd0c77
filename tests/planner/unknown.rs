//! A look that fails is no answer.

use bootstrap::desired::Component::{ApiServer, Etcd};
use bootstrap::plan::{self, Operation, Plan, Scope};
use serde_json::json;

use crate::random::Random;
use crate::sim::Blur;
use crate::support::*;

fn deletes(plan: &Plan) -> bool {
    plan.steps()
        .flat_map(|(_, step)| &step.operations)
        .any(|it| matches!(it, Operation::DeleteObjects(_)))
}

#[test]
fn a_slow_api_has_unknown_objects_not_missing_ones() {
    let (mut world, blueprint) = stacked();
    let misses = ["cp1", "cp2", "cp3"].map(|name| Blur::Misses(name.into(), ApiServer));
    for blurs in [vec![Blur::SlowApi], [&misses[..], &[Blur::SlowApi]].concat()] {
        world.blurs = blurs;
        let plan = world.plan(&blueprint);
        assert_eq!(changes(&plan), [""; 0]);
        assert!(plan.held_back);
        assert_says(plan.notices.join("\n"), "its objects are unknown");
    }
}

#[test]
fn members_that_miss_one_probe_still_restart_in_turn() {
    for (world, blueprint) in [stacked(), external()] {
        for (level, seed) in [("warn", 1), ("warn", 2), ("warn", 3)] {
            let mut world = world.clone();
            world.blurs =
                world.healthy(Etcd).iter().map(|it| Blur::Misses(it.to_string(), Etcd)).collect();
            let survey =
                world.survey(&blueprint.with("etcd_log_level", json!(level)).yaml()).unwrap();
            let plan = survey.plan(&Scope::default()).unwrap();
            let title = if survey.desired.cluster.etcd.stacked {
                "restart etcd"
            } else {
                "reconfigure etcd"
            };
            assert_eq!(waves(&plan, title).len(), 3);
            // The simulation asserts that quorum stands.
            assert_eq!(
                world.run(&survey.desired.cluster, &plan, &mut Random(seed), None).failures,
                [""; 0]
            );
        }
    }
}

#[test]
fn only_an_immutable_field_gets_an_object_replaced() {
    let (mut world, blueprint) = stacked();
    let mut survey = world.survey(&blueprint.yaml()).unwrap();
    let mut objects = survey.desired.objects().map(bootstrap::k8s::object::ObjectId::of);
    let id = objects.find(|id| id.kind == "RoleBinding").unwrap();
    drop(objects);
    let mut plan_after = |message: &str| {
        let api = survey.observed.api.as_mut().unwrap();
        api.objects.get_mut(&id).unwrap()["roleRef"]["name"] = json!("other");
        api.fail_dry_run(id.clone(), message);
        survey.plan(&Scope::default()).unwrap()
    };
    for outage in [
        "Internal error occurred: failed calling webhook \"x\": connection refused",
        "admission webhook \"x\" denied the request: it is invalid: the owner is immutable",
    ] {
        let plan = plan_after(outage);
        assert!(plan.held_back && changes(&plan).is_empty());
        assert_says(plan.notices.join("\n"), outage);
    }
    assert!(deletes(&plan_after(
        "The RoleBinding \"x\" is invalid: roleRef: Invalid value: cannot change roleRef"
    )));
}

#[test]
fn a_corrupt_member_is_named_at_once_and_replaced_with_one_command() {
    for ((mut world, blueprint), name) in [(stacked(), "cp2"), (external(), "etcd1")] {
        world.corrupt_etcd_data(name);
        let changed = blueprint.with_for("kube_node", "kubelet_max_pods", json!(50));
        let (plan, outcome) = world.try_apply(&changed, &Scope::default());
        assert!(plan.held_back && outcome.failures.is_empty());
        assert_says(changes(&plan).join("\n"), "w1: reconfigure kubelet");
        assert_says(
            plan.notices.join("\n"),
            &format!("crc mismatch. {name} is set aside; run `bootstrap replace-member {name}`"),
        );

        let survey = world.survey(&changed.yaml()).unwrap();
        let replace = |name: &str| {
            plan::member_replacement(&survey.desired, &survey.observed, &[name.into()])
        };
        assert_says(replace(world.healthy(Etcd)[0]).unwrap_err(), "would have no quorum");
        let plan = replace(name).unwrap();
        assert!(plan.needs_consent());
        world.run(&survey.desired.cluster, &plan, &mut Random(1), None);
        world.apply(&changed);
        assert_eq!(world.healthy(Etcd).len(), 3);
    }
}
