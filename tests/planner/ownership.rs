//! What was there before bootstrap, and machines that are not this cluster's.

use bootstrap::model::record::found::{FOUND_PATH, Found};
use bootstrap::model::record::{RECORD_PATH, Record};
use bootstrap::plan::{self, Scope};
use serde_json::json;

use crate::blueprint::{Blueprint, Topology};
use crate::random::Random;
use crate::sim::World;
use crate::support::*;

const NODES: [&str; 4] = ["cp1", "w1", "w2", "w3"];

/// Returns the inventory without the role.
fn with_site_role() -> (World, Blueprint) {
    let (mut world, blueprint) = (World::default(), Blueprint::new(Topology::Stacked, 1, 3));
    world.is_furnished = true;
    world.apply(&blueprint.with("site_role", json!(true)));
    (world, blueprint)
}

#[test]
fn a_deleted_role_leaves_all_as_it_was_found_one_node_after_another() {
    let (mut world, blueprint) = with_site_role();
    let loaded = world.machines["w1"].units["ssh"].loaded;
    let (plan, _) = world.apply(&blueprint);
    NODES.iter().for_each(|name| world.assert_as_found(name));
    assert!(
        world.machines["w1"].units["ssh"].loaded > loaded,
        "sshd still has the role's settings"
    );
    assert_eq!(waves(&plan, "remove obsolete files and units"), ["w1", "w2", "w3", "cp1"]);
}

#[test]
fn what_an_older_record_cannot_tell_stays() {
    let (mut world, blueprint) = with_site_role();
    NODES.iter().for_each(|name| world.delete(name, FOUND_PATH));
    assert_empty(&world.plan(&blueprint.with("site_role", json!(true))));
    let (plan, _) = world.apply(&blueprint);
    assert_says(
        plan.notices.join("\n"),
        "of the unit ssh was not recorded, so it is left unchanged",
    );
    let machine = &world.machines["w1"];
    assert!(machine.is_active("ssh") && !machine.is_active("beacon"));
    assert_eq!(machine.text(crate::sim::MOTD), Some("Property of the site.\n"));
}

#[test]
fn a_reset_leaves_all_as_it_was_found() {
    let (mut world, blueprint) = with_site_role();
    let survey = world.survey(&blueprint.with("site_role", json!(true)).yaml()).unwrap();
    let plan = plan::reset(&survey.desired, &survey.observed).unwrap();
    assert_eq!(world.run(&survey.desired.cluster, &plan, &mut Random(1), None).failures, [""; 0]);
    NODES.iter().for_each(|name| world.assert_as_found(name));
}

#[test]
fn a_reset_gives_back_a_kubeconfig_that_anyone_could_read() {
    const CONFIG: &str = "/root/.kube/config";
    let (mut world, blueprint) = (World::default(), Blueprint::new(Topology::Stacked, 1, 0));
    world.plan(&blueprint);
    let now = world.now();
    world.machine("cp1").write(CONFIG, 0o644, "mine\n", now);
    world.apply(&blueprint);
    assert_eq!(world.machines["cp1"].files[CONFIG].metadata.mode.0, 0o600);

    let survey = world.survey(&blueprint.yaml()).unwrap();
    let plan = plan::reset(&survey.desired, &survey.observed).unwrap();
    assert_eq!(world.run(&survey.desired.cluster, &plan, &mut Random(1), None).failures, [""; 0]);
    let machine = &world.machines["cp1"];
    assert_eq!(machine.text(CONFIG), Some("mine\n"));
    assert_eq!(machine.files[CONFIG].metadata.mode.0, 0o644);
}

#[test]
fn no_machine_is_wiped_that_apply_would_refuse_or_that_was_only_adopted() {
    let refusals = |world: &mut World, blueprint: &Blueprint| {
        let survey = world.survey(&blueprint.yaml()).unwrap();
        let removal = plan::removal(&survey.desired, &survey.observed, &["w2".into()]);
        [removal, plan::reset(&survey.desired, &survey.observed)]
            .map(|it| it.unwrap_err().to_string())
    };
    let (mut world, blueprint) = stacked();
    let (other, _) = installed(blueprint.clone());
    world.machines.insert("w2".into(), other.machines["w2"].clone());
    assert_eq!(
        refusals(&mut world, &blueprint),
        [(); 2].map(|()| world.refusal(&blueprint, &Scope::default()))
    );

    let (mut world, _) = stacked();
    let mut record = Record::parse(world.machines["w2"].text(RECORD_PATH).unwrap()).unwrap();
    record.owned = Default::default();
    world.write("w2", RECORD_PATH, &record.to_text());
    refusals(&mut world, &blueprint)
        .iter()
        .for_each(|it| assert_says(it, "w2 is adopted but was never applied"));
}

#[test]
fn the_record_of_what_was_found_reads_and_writes_back_unchanged() {
    let text = include_str!("fixtures/found-v1.json");
    assert_eq!(Found::parse(text).unwrap().to_text(), text);
    assert_says(
        Found::parse(&text.replace("\"version\": 1", "\"version\": 2")).unwrap_err(),
        "a newer bootstrap",
    );
}
