//! Installs and changes of a cluster whose nodes all answer.

use bootstrap::desired::Component::{ApiServer, Etcd};
use bootstrap::model::Taint;
use bootstrap::plan::{Detail, Operation, Plan, Scope, ServiceAction};
use serde_json::json;

use crate::blueprint::{Blueprint, Topology};
use crate::random::Random;
use crate::sim::{Cut, ENCRYPTION, Interruption, PKI, World, manifest_path};
use crate::support::*;

fn restarts(plan: &Plan) -> Vec<String> {
    plan.steps().filter(|(_, it)| it.disruption.is_some()).map(|(_, it)| it.label()).collect()
}

fn on_each(title: &str) -> [String; 3] {
    ["cp1", "cp2", "cp3"].map(|name| format!("{name}: {title}"))
}

#[test]
fn bare_machines_get_a_whole_plan() {
    let mut world = World::default();
    let plan = world.plan(&Blueprint::new(Topology::Stacked, 3, 1));
    assert!(plan.first_install && !plan.held_back && !plan.needs_consent());
    assert_eq!(restarts(&plan), [""; 0]);
    for step in ["cp1: create the cluster CA", "cp3: start etcd", "w1: update the Node object"] {
        assert_says(changes(&plan).join("\n"), step);
    }
}

#[test]
fn a_flag_rolls_in_and_out_node_by_node() {
    let (mut world, plain) = stacked();
    let flagged = plain.with("kube_kubeadm_apiserver_extra_args", json!({ "v": "4" }));
    for (blueprint, has_flag) in [(flagged, true), (plain, false)] {
        let (plan, outcome) = world.apply(&blueprint);
        assert_eq!(restarts(&plan), on_each("restart kube-apiserver"));
        assert_eq!(outcome.fewest_api_servers, 2);
        assert_eq!(world.machines["cp3"].processes[&ApiServer].flags.contains_key("v"), has_flag);
    }
}

#[test]
fn an_edited_or_deleted_manifest_is_shown_and_restored() {
    let (mut world, blueprint) = stacked();
    let path = manifest_path(ApiServer);
    let original = world.machines["cp2"].text(&path).unwrap().to_owned();
    let edited = format!("{original}    - --v=9\n");
    world.write("cp2", &path, &edited);
    let (plan, _) = world.apply(&blueprint);
    assert_eq!(changes(&plan), ["cp2: restart kube-apiserver"]);
    let diff = Detail::Text { before: edited.into(), after: original.as_str().into() };
    assert!(plan.steps().flat_map(|(_, step)| &step.changes).any(|change| change.detail == diff));

    world.delete("cp2", &path);
    assert_eq!(changes(&world.apply(&blueprint).0), ["cp2: start kube-apiserver"]);
    assert_eq!(world.machines["cp2"].text(&path), Some(&*original));
}

#[test]
fn a_new_name_reissues_only_the_certificates_that_bear_it() {
    let cases = [
        ("supplementary_addresses_in_ssl_keys", "apiserver.crt", 3),
        // etcd reads its certificate at every handshake.
        ("etcd_cert_alt_names", "etcd/server.crt", 0),
    ];
    for (variable, certificate, restarted) in cases {
        let (mut world, blueprint) = stacked();
        let (plan, _) = world.apply(&blueprint.with(variable, json!(["new.example.com"])));
        let issued =
            plan.steps().flat_map(|(_, step)| &step.operations).filter_map(|it| match it {
                Operation::Issue(credential) => Some(credential.store.path().to_owned()),
                _ => None,
            });
        assert_eq!(issued.collect::<Vec<_>>(), vec![format!("{PKI}/{certificate}"); 3]);
        assert_eq!(restarts(&plan), on_each("restart kube-apiserver")[..restarted]);
    }
}

#[test]
fn labels_and_taints_leave_with_the_inventory_and_those_of_others_stay() {
    let (mut world, plain) = stacked();
    let labelled = plain.with_for("kube_node", "node_labels", json!({ "rack": "a" }));
    world.apply(&labelled.with_for("kube_node", "node_taints", json!(["gpu=a:NoSchedule"])));
    let theirs = Taint { key: "theirs".into(), value: String::new(), effect: "NoSchedule".into() };
    let node = world.api.nodes.get_mut("w1").unwrap();
    assert_eq!((node.labels.len(), node.taints.len()), (1, 1));
    node.labels.insert("theirs".into(), "b".into());
    node.taints.push(theirs.clone());

    assert_eq!(restarts(&world.apply(&plain).0), [""; 0]);
    assert_eq!(Vec::from_iter(world.api.nodes["w1"].labels.keys()), ["theirs"]);
    assert_eq!(world.api.nodes["w1"].taints, [theirs]);
}

#[test]
fn the_key_on_the_nodes_is_kept_and_given_to_a_new_one() {
    let (mut world, plain) = external();
    let encrypted = plain.with("kube_encrypt_secret_data", json!(true));
    world.apply(&encrypted);
    let file = world.machines["cp1"].text(ENCRYPTION).unwrap().to_owned();
    world.apply(&Blueprint { control_plane: 3, ..encrypted });
    for name in ["cp1", "cp2", "cp3"] {
        assert!(world.machines[name].text(ENCRYPTION) == Some(&file), "{name} has another key");
    }
}

#[test]
fn a_restart_that_a_killed_run_owes_is_made() {
    let (mut world, blueprint) = stacked();
    let changed = blueprint.with_for("kube_node", "kubelet_max_pods", json!(50));
    let survey = world.survey(&changed.yaml()).unwrap();
    let plan = survey.plan(&limit(&["w1"])).unwrap();
    let operations = plan.steps().flat_map(|(_, step)| &step.operations).count();
    let config = "/var/lib/kubelet/config.yaml";
    let written = (0..operations).find_map(|after| {
        let mut world = world.clone();
        let kill = Interruption { after, cut: Cut::Scripts };
        world.run(&survey.desired.cluster, &plan, &mut Random(1), Some(kill));
        world.machines["w1"].text(config).unwrap().contains("maxPods: 50").then_some(world)
    });

    let plan = written.unwrap().plan(&changed);
    let (_, step) = plan.steps().find(|(_, it)| it.label() == "w1: reconfigure kubelet").unwrap();
    assert_eq!(step.reasons, [format!("kubelet runs with an older {config}")]);
    let restart = Operation::Service { name: "kubelet".into(), action: ServiceAction::Restart };
    assert_eq!(step.operations[0], restart);
}

#[test]
fn a_setting_that_stops_containerd_hits_one_node_and_is_undone() {
    let (mut world, blueprint) = stacked();
    let bad = blueprint.with("containerd_extra_args", json!("# broken"));
    let (_, outcome) = world.try_apply(&bad, &Scope::default());
    assert_eq!(outcome.failures, ["w1: reconfigure containerd: containerd does not come up"]);
    assert_eq!(outcome.started.iter().filter(|it| it.contains("containerd")).count(), 1);
    assert!(world.machines["w1"].is_active("containerd"));
    assert_eq!(changes(&world.plan(&blueprint)), [""; 0]);
}

#[test]
fn a_flag_that_crashes_the_api_server_hits_one_node_and_is_undone() {
    let (mut world, blueprint) = stacked();
    let bad = blueprint.with("kube_kubeadm_apiserver_extra_args", json!({ "v": "broken" }));
    let (_, outcome) = world.try_apply(&bad, &Scope::default());
    assert_eq!((outcome.failures.len(), outcome.fewest_api_servers), (1, 2));
    assert_eq!(changes(&world.plan(&blueprint)), [""; 0]);
}

#[test]
fn the_leader_restarts_last() {
    let (mut world, blueprint) = external();
    assert_eq!(world.leader(), Some("etcd1"));
    let (plan, _) = world.apply(&blueprint.with("etcd_log_level", json!("warn")));
    assert_eq!(restarts(&plan), [2, 3, 1].map(|it| format!("etcd{it}: reconfigure etcd")));
}

#[test]
fn one_member_grows_to_three() {
    let (mut world, single) = installed(Blueprint::new(Topology::Stacked, 1, 1));
    let (plan, _) = world.apply(&Blueprint { control_plane: 3, ..single });
    assert!(plan.needs_consent());
    assert_eq!(world.healthy(Etcd), ["cp1", "cp2", "cp3"]);
}

#[test]
fn limit_and_tags_narrow_what_changes() {
    let (mut world, blueprint) = stacked();
    let changed = blueprint.with("containerd_debug_level", json!("warn"));
    let changed = changed.with_for("kube_node", "node_labels", json!({ "rack": "a" }));
    let mut narrowed = |scope| changes(&world.try_plan(&changed, &scope).unwrap());
    assert_eq!(
        narrowed(limit(&["w2"])),
        ["w2: reconfigure containerd", "w2: update the Node object"]
    );
    assert_eq!(
        narrowed(tags(&["node-label"])),
        ["w1: update the Node object", "w2: update the Node object"]
    );
    assert_says(world.refusal(&changed, &tags(&["nodes"])), "unknown tag `nodes`");
}

#[test]
fn a_limited_rollout_still_starts_with_one_node() {
    let (mut world, blueprint) = stacked();
    let bad = blueprint.with("containerd_extra_args", json!("# broken"));
    let bad = bad.with("rollout_batch_percent", json!(100));
    let (_, outcome) = world.try_apply(&bad, &limit(&["w2", "cp1", "cp2"]));
    assert_eq!(outcome.failures, ["w2: reconfigure containerd: containerd does not come up"]);
}

#[test]
fn a_network_of_the_users_may_replace_the_cni_plugins() {
    for (plugin, is_put_back) in [("bridge", true), ("none", false)] {
        let blueprint =
            Blueprint::new(Topology::Stacked, 1, 1).with("kube_network_plugin", json!(plugin));
        let (mut world, blueprint) = installed(blueprint);
        let plugins = &mut world.machine("w1").receipts.get_mut("cni").unwrap().programs;
        plugins.values_mut().next().unwrap().intact = false;
        let changes = changes(&world.plan(&blueprint));
        assert_eq!(changes.iter().any(|step| step.starts_with("w1: ")), is_put_back, "{changes:?}");
    }
}
