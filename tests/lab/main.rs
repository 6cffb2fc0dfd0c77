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

fn main() -> ExitCode {
    let groups = [
        machines::scenarios(),
        single::scenarios(),
        network::scenarios(),
        ha::scenarios(),
        external::scenarios(),
        lifecycle::scenarios(),
        stock::scenarios(),
        systems::scenarios(),
        minors::scenarios(),
        endpoint::scenarios(),
        settings::scenarios(),
        slow::scenarios(),
        recovery::scenarios(),
        certificates::scenarios(),
        hardening::scenarios(),
        removal::scenarios(),
        maintenance::scenarios(),
        upgrade::scenarios(),
        adoption::scenarios(),
        faults::scenarios(),
        installs::scenarios(),
        offline::scenarios(),
        mixed::scenarios(),
        guest::scenarios(),
        vagrant::scenarios(),
    ];
    harness::run(groups.into_iter().flatten())
}
