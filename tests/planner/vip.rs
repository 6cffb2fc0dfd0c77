//! The VIP stays on its holder, which is cp1, while the VRRP settings change.

use bootstrap::plan::{Operation, Plan};
use serde_json::json;

use crate::blueprint::{Blueprint, Topology};
use crate::sim::World;
use crate::support::*;

const CONFIG: &str = "/etc/keepalived/keepalived.conf";
const RECONFIGURE: &str = "reconfigure load-balancer";

fn renumbered(blueprint: &Blueprint) -> Blueprint {
    blueprint.with("loadbalancer_apiserver_router_id", json!(7))
}

fn running(world: &World) -> Vec<&str> {
    let running = world.machines.iter().filter(|(_, it)| it.is_active("keepalived"));
    running.map(|(name, _)| name.as_str()).collect()
}

fn pins_the_vip(plan: &Plan) -> bool {
    let pins = |it: &Operation| matches!(it, Operation::Run(it) if it.starts_with("pin_vip "));
    plan.steps().any(|(_, step)| step.operations.iter().any(pins))
}

#[test]
fn standbys_stop_before_the_holder_changes_and_start_after_it() {
    let (mut world, blueprint) = stacked();
    let blueprint = renumbered(&blueprint);
    assert_eq!(changes(&world.try_apply(&blueprint, &limit(&["cp1"])).0), [""; 0]);
    for (standby, left) in [("cp2", &["cp1", "cp3"][..]), ("cp3", &["cp1"])] {
        let (plan, _) = world.try_apply(&blueprint, &limit(&[standby]));
        assert_says(plan.notices.join("\n"), &format!("Left out `{standby}: start keepalived`"));
        assert_eq!(running(&world), left);
    }
    let (plan, _) = world.apply(&blueprint);
    assert_eq!(waves(&plan, RECONFIGURE), ["cp1"]);
    assert!(pins_the_vip(&plan));
    assert_eq!(running(&world), ["cp1", "cp2", "cp3"]);
}

#[test]
fn a_keepalived_that_somebody_else_set_up_is_replaced_in_the_same_order() {
    let (mut world, blueprint) = stacked();
    for node in ["cp1", "cp2", "cp3"] {
        world.write(node, CONFIG, "vrrp_instance api {\n  virtual_router_id 100\n}\n");
        let now = world.now();
        world.machine(node).restart("keepalived", now);
    }
    let (plan, outcome) = world.apply(&blueprint);
    assert_eq!(waves(&plan, RECONFIGURE), ["cp2", "cp3", "cp1"]);
    assert_eq!(waves(&plan, "start keepalived"), ["cp2 cp3"]);
    let mut later = outcome.started.iter().skip_while(|it| **it != format!("cp1: {RECONFIGURE}"));
    assert!(later.any(|it| it == "cp2: start keepalived"));
}

#[test]
fn a_new_load_balancer_starts_once_the_holder_advertises_to_it() {
    for (before, reconfigured, is_pinned) in [(1, &["cp1"][..], true), (2, &["cp2", "cp1"], false)]
    {
        let (mut world, old) = installed(Blueprint::new(Topology::Apart(3), before, 1));
        let (plan, _) = world.apply(&Blueprint { control_plane: before + 1, ..old });
        assert_eq!(waves(&plan, RECONFIGURE), reconfigured);
        assert_eq!(waves(&plan, "start keepalived"), [format!("cp{}", before + 1)]);
        assert_eq!(pins_the_vip(&plan), is_pinned);
    }
}

#[test]
fn no_standby_stops_for_a_change_that_it_can_hear() {
    let (mut world, blueprint) = stacked();
    for node in ["cp1", "cp2", "cp3"] {
        let slower = world.machines[node].text(CONFIG).unwrap().replace("int 0.5", "int 1");
        world.write(node, CONFIG, &slower);
        let now = world.now();
        world.machine(node).restart("keepalived", now);
    }
    let (plan, _) = world.apply(&blueprint);
    assert_eq!(waves(&plan, RECONFIGURE), ["cp2", "cp3", "cp1"]);
    assert_eq!(waves(&plan, "start keepalived"), [""; 0]);
    assert!(!pins_the_vip(&plan));
}

#[test]
fn no_two_standbys_take_over_at_once() {
    let (world, _) = stacked();
    let priorities = ["cp1", "cp2", "cp3"].map(|node| {
        let config = world.machines[node].text(CONFIG).unwrap();
        config.lines().find_map(|line| line.trim().strip_prefix("priority ")).unwrap().to_owned()
    });
    assert_eq!(priorities, ["200", "140", "80"]);
}
