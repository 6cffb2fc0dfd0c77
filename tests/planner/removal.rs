//! `remove-node`, `reset`, `reboot` and `defrag`.

use std::time::Duration;

use bootstrap::desired::Component::Etcd;
use bootstrap::model::record::RECORD_PATH;
use bootstrap::plan::{self, Lifecycle, Operation, Plan, Reboot, Scope};
use serde_json::json;

use crate::blueprint::{Blueprint, Topology};
use crate::random::Random;
use crate::sim::{Cut, Interruption, Machine, Survey, World};
use crate::support::*;

fn removal(survey: &Survey, names: &[&str]) -> Result<Plan, String> {
    let names: Vec<_> = names.iter().map(ToString::to_string).collect();
    plan::removal(&survey.desired, &survey.observed, &names).map_err(|it| it.to_string())
}

impl World {
    fn remove(&mut self, inventory: &Blueprint, names: &[&str], cut: Option<Interruption>) -> Plan {
        let survey = self.survey(&inventory.yaml()).unwrap();
        let plan = removal(&survey, names).unwrap();
        let outcome = self.run(&survey.desired.cluster, &plan, &mut Random(1), cut);
        assert_eq!(outcome.failures, [""; 0]);
        plan
    }

    fn refuse_removal(&mut self, inventory: &Blueprint, names: &[&str]) -> String {
        removal(&self.survey(&inventory.yaml()).unwrap(), names).map(|it| changes(&it)).unwrap_err()
    }
}

#[test]
fn the_last_intact_copy_of_a_signing_key_stays() {
    for file in ["sa.pub", "sa.key", "ca.key", "front-proxy-ca.key"] {
        let (mut world, blueprint) = stacked();
        world.delete("cp1", &format!("/etc/kubernetes/pki/{file}"));
        let refusal = world.refuse_removal(&blueprint, &["cp2", "cp3"]);
        assert_says(refusal, "no remaining node has it intact");
        world.apply(&blueprint);
        world.remove(&blueprint, &["cp2", "cp3"], None);
    }
}

#[test]
fn a_live_node_leaves_in_order_and_may_join_again() {
    let (mut world, blueprint) = stacked();
    let plan = world.remove(&blueprint, &["CP1"], None);
    let steps = [
        "drain the node",
        "stop serving",
        "remove the etcd member",
        "stop kubelet",
        "delete the Node object",
        "wipe the machine",
    ];
    assert_eq!(changes(&plan), steps.map(|step| format!("cp1: {step}")));
    assert!(plan.needs_consent());
    assert_empty(&world.remove(&blueprint, &["cp1"], None));
    world.apply(&blueprint);
    assert_eq!(world.healthy(Etcd).len(), 3);
}

#[test]
fn a_removal_that_is_cut_anywhere_is_finished_by_the_next() {
    for after in (1..24).step_by(2) {
        let (mut world, blueprint) = stacked();
        world.remove(&blueprint, &["cp2", "cp3"], Some(Interruption { after, cut: Cut::Scripts }));
        world.remove(&blueprint, &["cp2", "cp3"], None);
        world.apply(&Blueprint { control_plane: 1, ..blueprint });
        assert_eq!(world.members().len(), 1);
        assert!(world.api.nodes.keys().eq(["cp1", "w1", "w2"]));
        assert!(world.machines["cp2"].files.is_empty() && world.machines["cp3"].files.is_empty());
        assert!(!world.machines["w1"].text("/etc/hosts").unwrap().contains("cp2"));
    }
}

#[test]
fn a_dead_node_that_comes_back_is_named_and_joins_only_when_bare() {
    for ((mut world, blueprint), name) in
        [(stacked(), "cp1"), (stacked(), "w1"), (external(), "etcd2")]
    {
        world.power_off(name);
        world.remove(&blueprint, &[name], None);
        world.power_on(name);
        assert_says(world.refusal(&blueprint, &Scope::default()), &format!("{name} was removed"));
        assert_eq!(
            changes(&world.remove(&blueprint, &[name], None)),
            [format!("{name}: wipe the machine")]
        );
        world.apply(&blueprint);
    }
}

#[test]
fn a_node_that_missed_a_removal_does_not_undo_it() {
    let (mut world, blueprint) = stacked();
    let smaller = Blueprint { workers: 1, ..blueprint.clone() };
    world.power_off("w2");
    world.power_off("cp3");
    world.remove(&smaller, &["w2"], None);
    world.power_on("cp3");
    assert!(world.survey(&smaller.yaml()).unwrap().desired.cluster.departed.is_empty());

    *world.machine("w2") = Machine::default();
    world.apply(&blueprint);
    assert!(world.api.nodes["w2"].ready);
    assert!(world.api.objects.keys().all(|id| !id.name.contains("removed")), "it is still fenced");
}

#[test]
fn what_the_cluster_cannot_spare_is_refused() {
    let (mut world, blueprint) = stacked();
    assert_says(world.refuse_removal(&blueprint, &["w1", "w7"]), "has a node \"w7\"");
    assert_says(world.refuse_removal(&blueprint, &["cp1", "cp2", "cp3"]), "no control-plane node");
    world.power_off("cp3");
    assert_says(
        world.refuse_removal(&blueprint, &["cp1"]),
        "no quorum: cp3 is unhealthy or unreachable",
    );
    world.clone().remove(&blueprint, &["cp1", "cp3"], None);
    world.power_off("cp2");
    assert_says(world.refuse_removal(&blueprint, &["cp2", "cp3"]), "bootstrap restore");
}

#[test]
fn the_linter_refuses_to_wipe_a_member() {
    let (mut world, blueprint) = stacked();
    let survey = world.survey(&blueprint.yaml()).unwrap();
    let mut plan = removal(&survey, &["cp1"]).unwrap();
    for step in plan.graph.node_weights_mut() {
        step.operations.retain(|it| !matches!(it, Operation::RemoveMember { .. }));
    }
    assert_says(
        plan::lint(&plan, &survey.desired, &survey.observed).unwrap_err(),
        "is still an etcd member",
    );
}

#[test]
fn a_reset_wipes_only_what_has_a_record() {
    let (mut world, blueprint) = external();
    world.delete("w1", RECORD_PATH);
    let survey = world.survey(&blueprint.yaml()).unwrap();
    let plan = plan::reset(&survey.desired, &survey.observed).unwrap();
    assert_eq!(changes(&plan).len(), 5);
    assert_says(plan.notices.join("\n"), "w1 has cluster files");
    for (_, step) in plan.steps() {
        let [Operation::Lifecycle(Lifecycle::Wipe(owned))] = &step.operations[..] else {
            panic!("{step:?}")
        };
        let machine = &world.machines[step.host.as_ref().unwrap()];
        let is_covered = |path: &&String| {
            [&owned.files, &owned.borrowed, &owned.blocks, &owned.folders]
                .iter()
                .any(|it| it.contains(*path))
                || path.starts_with("/var/lib/")
        };
        let left: Vec<_> = machine.files.keys().filter(|path| !is_covered(path)).collect();
        assert_eq!(left, ["/etc/hostname"]);
    }
}

#[test]
fn reboots_and_defragmentation_take_turns_and_wait_for_a_dead_member() {
    let blueprint = Blueprint::new(Topology::Stacked, 3, 4).with("drain_batch_size", json!(2));
    let (mut world, blueprint) = installed(blueprint);
    let reboot = Reboot { command: "true".into(), patience: Duration::from_secs(1) };
    let Survey { desired, observed } = world.survey(&blueprint.yaml()).unwrap();
    let plan = plan::reboots(&desired, &observed, None, &reboot).unwrap();
    assert_eq!(waves(&plan, "reboot"), ["cp2", "cp3", "cp1", "w1", "w2 w3", "w4"]);
    let members = waves(&plan::defragmentation(&desired, &observed).unwrap(), "defragment etcd");
    assert_eq!((members.len(), members.last().map(String::as_str)), (3, world.leader()));

    world.power_off("cp2");
    let Survey { desired, observed } = world.survey(&blueprint.yaml()).unwrap();
    assert_says(plan::reboots(&desired, &observed, None, &reboot).unwrap_err(), "192.0.2.12");
    assert_says(plan::defragmentation(&desired, &observed).unwrap_err(), "192.0.2.12");
    plan::reboots(&desired, &observed, limit(&["w1"]).nodes.as_ref(), &reboot).unwrap();
}
