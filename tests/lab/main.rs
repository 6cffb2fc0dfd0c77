//! Scenarios on real nodes. `docs/testing.md` says how to run them.
//!
//! They run in the order below, one at a time. Neighbours share a cluster, and each can run alone.

mod checks;
mod endpoint;
mod external;
mod ha;
mod harness;
mod offline;
mod roles;
mod single;
mod slow;

use std::process::ExitCode;

fn main() -> ExitCode {
    let groups = [
        single::scenarios(),
        ha::scenarios(),
        external::scenarios(),
        endpoint::scenarios(),
        slow::scenarios(),
        offline::scenarios(),
    ];
    harness::run(groups.into_iter().flatten())
}
