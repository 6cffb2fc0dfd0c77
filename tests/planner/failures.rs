//! Dead nodes, lost data, and inventories that must be refused.

use bootstrap::desired::Component::{ApiServer, Etcd};
use bootstrap::model::record::{RECORD_PATH, Record, SERVED_PATH};
use bootstrap::plan::{Operation, Scope};
use serde_json::json;

use crate::blueprint::{Blueprint, Topology};
use crate::random::Random;
use crate::sim::{World, manifest_path};
use crate::support::*;

#[test]
fn a_worker_joins_while_another_is_dead() {
    let (mut world, blueprint) = stacked();
    world.power_off("w1");
    let grown = Blueprint { workers: 3, ..blueprint };
    world.apply(&grown);
    assert!(world.api.nodes["w3"].ready);
    assert_ne!(world.api.nodes["w3"].pod_ranges, world.api.nodes["w1"].pod_ranges);
    world.power_on("w1");
    world.apply(&grown);
}

#[test]
fn no_second_cluster_is_founded_beside_a_dead_control_plane() {
    let (mut world, blueprint) = stacked();
    ["cp1", "cp2", "cp3"].into_iter().for_each(|name| world.power_off(name));
    let refusal = world.refusal(&Blueprint { control_plane: 5, ..blueprint }, &Scope::default());
    assert_says(&refusal, "cp1, cp2, cp3 cannot be reached");
    assert_says(&refusal, "will not create a second cluster");
}

#[test]
fn members_that_lost_their_data_rejoin_as_learners() {
    let five = installed(Blueprint::new(Topology::Stacked, 5, 1));
    let cases = [(stacked(), vec!["cp2"]), (external(), vec!["etcd1"]), (five, vec!["cp1", "cp4"])];
    for ((mut world, blueprint), lost) in cases {
        let members = world.members().len();
        for name in &lost {
            world.lose_etcd_data(name);
        }
        let (plan, _) = world.apply(&blueprint);
        let operations = plan.steps().flat_map(|(_, step)| &step.operations);
        let learners = operations.filter(|it| matches!(it, Operation::AddLearner { .. }));
        assert_eq!(learners.count(), lost.len());
        assert_eq!(world.healthy(Etcd).len(), members);
    }
}

/// Once the cluster has forgotten it, a founder without data would found the cluster again.
#[test]
fn a_crashing_founder_is_stopped_before_it_is_removed() {
    for ((mut world, blueprint), name) in [(stacked(), "cp2"), (external(), "etcd2")] {
        world.lose_etcd_data(name);
        world.power_off(name);
        world.power_on(name);
        let survey = world.survey(&blueprint.yaml()).unwrap();
        let plan = survey.plan(&Scope::default()).unwrap();
        for seed in 0..10 {
            let outcome =
                world.clone().run(&survey.desired.cluster, &plan, &mut Random(seed), None);
            assert_eq!(outcome.failures, [""; 0]);
        }
    }
}

#[test]
fn without_any_data_the_refusal_points_to_a_restore() {
    let (mut world, blueprint) = stacked();
    ["cp1", "cp2", "cp3"].into_iter().for_each(|name| world.lose_etcd_data(name));
    assert_says(world.refusal(&blueprint, &Scope::default()), "restore the data");
}

#[test]
fn a_member_under_systemd_never_founds_a_second_time() {
    let (mut world, blueprint) = installed(Blueprint::new(Topology::Shared, 1, 1));
    world.lose_etcd_data("cp1");
    world.power_off("cp1");
    world.power_on("cp1");
    assert_says(world.refusal(&blueprint, &Scope::default()), "restore the data");
}

#[test]
fn a_cluster_counts_as_served_only_once_it_has_all_its_roots() {
    let blueprint = Blueprint::new(Topology::Apart(1), 1, 1);
    let mut world = World::default();
    world.try_apply(&blueprint, &limit(&["etcd1"]));
    assert_eq!(world.healthy(Etcd), ["etcd1"]);
    world.apply(&blueprint);
    assert!(world.machines["etcd1"].files.contains_key(SERVED_PATH));
}

#[test]
fn nodes_of_two_clusters_are_refused() {
    let (mut world, blueprint) = stacked();
    let (other, _) = installed(blueprint.clone());
    world.machines.insert("w2".into(), other.machines["w2"].clone());
    let refusal = world.refusal(&blueprint, &Scope::default());
    assert_says(&refusal, "the cluster CA on w2 differs from the one on cp1");
}

#[test]
fn a_cluster_without_records_is_not_taken_over() {
    let (mut world, blueprint) = stacked();
    world.delete("cp1", RECORD_PATH);
    world.apply(&blueprint);
    ["cp1", "cp2", "cp3", "w1", "w2"].into_iter().for_each(|name| world.delete(name, RECORD_PATH));
    let refusal = world.refusal(&blueprint, &Scope::default());
    assert_says(refusal, "cp1 is part of a cluster that bootstrap did not build");
}

#[test]
fn half_an_adoption_is_no_adoption() {
    let (mut world, blueprint) = stacked();
    let mut record = Record::parse(world.machines["cp1"].text(RECORD_PATH).unwrap()).unwrap();
    record.owned = Default::default();
    world.write("cp1", RECORD_PATH, &record.to_text());
    ["cp2", "cp3", "w1", "w2"].into_iter().for_each(|name| world.delete(name, RECORD_PATH));
    assert_says(world.refusal(&blueprint, &Scope::default()), "bootstrap adopt");
}

#[test]
fn a_dead_control_plane_node_holds_a_change_back() {
    let (mut world, blueprint) = stacked();
    world.power_off("cp3");
    let changed = blueprint.with("kube_kubeadm_apiserver_extra_args", json!({ "v": "4" }));
    let changed = changed.with("etcd_log_level", json!("warn"));
    let (plan, outcome) = world.try_apply(&changed, &Scope::default());
    assert!(plan.held_back);
    assert_says(plan.notices.join("\n"), "the API server on cp3 may be down already");
    assert_says(plan.notices.join("\n"), "the member on cp3 may be down already");
    assert_eq!((outcome.failures.len(), outcome.fewest_api_servers), (0, 2));

    world.power_on("cp3");
    world.apply(&changed);
}

#[test]
fn a_limit_that_leaves_a_repair_out_is_refused() {
    let (mut world, blueprint) = stacked();
    world.delete("cp3", &manifest_path(ApiServer));
    let changed = blueprint.with("kube_kubeadm_apiserver_extra_args", json!({ "v": "4" }));
    assert_eq!(
        world.refusal(&changed, &limit(&["cp1"])),
        "error: kube-apiserver on cp3 is down and this plan does not bring it back first, so \
         `cp1: restart kube-apiserver` is not safe\n  \
         hint: repair cp3 first, or apply without --limit and --tags, which does both"
    );
    let (_, outcome) = world.try_apply(&changed, &limit(&["cp1", "cp3"]));
    assert_eq!((outcome.failures.len(), outcome.fewest_api_servers), (0, 2));
}

#[test]
fn a_limit_gives_stopped_members_quorum_without_one_whose_step_fails() {
    let (mut world, blueprint) = external();
    ["etcd1", "etcd2", "etcd3"].into_iter().for_each(|name| world.machine(name).stop("etcd"));
    let (_, outcome) = world.try_apply(&blueprint, &limit(&["etcd2", "etcd3"]));
    assert_eq!(outcome.failures, [""; 0]);
    assert_eq!(world.healthy(Etcd), ["etcd2", "etcd3"]);
}

#[test]
fn a_member_whose_health_check_is_broken_holds_no_change_up() {
    let (mut world, blueprint) = stacked();
    world.delete("cp3", "/etc/kubernetes/pki/etcd/healthcheck-client.crt");
    world.apply(&blueprint.with("etcd_log_level", json!("warn")));
}

#[test]
fn an_api_server_whose_health_check_is_broken_still_takes_its_turn() {
    let (mut world, blueprint) = stacked();
    ["cp1", "cp2", "cp3"]
        .into_iter()
        .for_each(|it| world.delete(it, "/etc/kubernetes/super-admin.conf"));
    let changed = blueprint.with("kube_kubeadm_apiserver_extra_args", json!({ "v": "4" }));
    assert_eq!(world.apply(&changed).1.fewest_api_servers, 2);
}

#[test]
fn a_role_is_not_taken_from_a_node() {
    let (mut world, blueprint) = installed(Blueprint::new(Topology::Shared, 3, 1));
    let mut inventory: serde_json::Value = serde_saphyr::from_str(&blueprint.yaml()).unwrap();
    let hosts = &mut inventory["all"]["children"]["kube_control_plane"]["hosts"];
    hosts.as_object_mut().unwrap().shift_remove("cp3");
    let survey = world.survey(&inventory.to_string()).unwrap();
    let refusal = survey.plan(&Scope::default()).unwrap_err();
    assert_says(refusal, "cp3 was set up as a member of kube_control_plane");
}

#[test]
fn a_host_that_leaves_the_inventory_is_only_reported() {
    let (mut world, blueprint) = stacked();
    let (plan, _) = world.apply(&Blueprint { workers: 1, ..blueprint });
    assert_says(plan.notices.join("\n"), "w2 is no longer in the inventory");
    assert!(world.api.nodes["w2"].ready);
}
