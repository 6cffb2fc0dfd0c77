//! Scenarios on real nodes. `docs/testing.md` says how to run them.
//!
//! They run in the order below, one at a time. Neighbours share a cluster, and each can run alone.

mod adoption;
mod certificates;
mod checks;
mod endpoint;
mod external;
mod faults;
mod guest;
mod ha;
mod hardening;
mod harness;
mod installs;
mod lifecycle;
mod machines;
mod maintenance;
mod minors;
mod mixed;
mod network;
mod offline;
#[path = "../planner/random.rs"]
#[expect(dead_code, reason = "the planner's tests use the rest")]
mod random;
mod recovery;
mod removal;
mod roles;
mod settings;
mod single;
mod slow;
mod stock;
mod systems;
mod upgrade;
mod vagrant;

use std::process::ExitCode;

/// Scenarios that would make their group's part too long, by the start of their names.
const OWN_PARTS: [(&str, &str); 6] = [
    ("calico", "slow::network::calico"),
    ("addons", "slow::network::real_"),
    ("failures", "slow::unknown"),
    ("failures", "slow::diagnosis"),
    ("failures", "slow::sickness"),
    ("rotation", "slow::hardening::rotate_"),
];

fn main() -> ExitCode {
    // Each with the part of the slower suite that has its slow scenarios.
    let groups = [
        ("machines", machines::scenarios()),
        ("machines", single::scenarios()),
        ("network", network::scenarios()),
        ("drift", ha::scenarios()),
        ("lifecycle", external::scenarios()),
        ("lifecycle", lifecycle::scenarios()),
        ("stock", stock::scenarios()),
        ("kernels", systems::scenarios()),
        ("machines", minors::scenarios()),
        ("machines", endpoint::scenarios()),
        ("machines", settings::scenarios()),
        ("lifecycle", slow::scenarios()),
        ("recovery", recovery::scenarios()),
        ("recovery", certificates::scenarios()),
        ("hardening", hardening::scenarios()),
        ("removal", removal::scenarios()),
        ("removal", maintenance::scenarios()),
        ("upgrade", upgrade::scenarios()),
        ("adoption", adoption::scenarios()),
        ("faults", faults::scenarios()),
        ("delivery", installs::scenarios()),
        ("delivery", offline::scenarios()),
        ("machines", mixed::scenarios()),
        ("kernels", guest::scenarios()),
        ("delivery", vagrant::scenarios()),
    ];
    let all = groups.into_iter().flat_map(|(part, scenarios)| {
        scenarios.into_iter().map(move |scenario| {
            let own = OWN_PARTS.iter().find(|(_, start)| scenario.name.starts_with(start));
            (own.map_or(part, |(part, _)| part), scenario)
        })
    });
    let wanted = std::env::var("LAB_PART").ok();
    let chosen = all.filter(|(part, _)| wanted.as_ref().is_none_or(|wanted| wanted == part));
    let chosen = Vec::from_iter(chosen.map(|(_, scenario)| scenario));
    assert!(!chosen.is_empty(), "there is no such part; docs/testing.md lists them");
    harness::run(chosen.into_iter())
}
