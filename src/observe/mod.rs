//! Gathers facts and observes the state of the nodes and the API. Read-only.
//!
//! An observation is present, absent or unknown. Results of successful probes go into a
//! [`state::NodeState`]. A node with any unknown gets no state and is reported as unreachable, so
//! the planner cannot mistake a failed probe for absence.

mod api;
mod asking;
pub mod discovery;
mod evictions;
mod facts;
pub(crate) mod kinds;
mod kubectl;
mod logs;
mod node;
pub mod preflight;
mod probing;
mod reading;
mod replies;
mod upgrade;
mod workloads;

use std::time::SystemTime;

use anyhow::Result;
pub(crate) use asking::{Question, ask, ask_all};
pub(crate) use evictions::evictions;
pub use facts::parse as parse_facts;
use futures::future::join;
pub(crate) use node::Depth;
pub use node::paths;
pub(crate) use reading::members;
pub(crate) use upgrade::before_upgrade;
pub(crate) use workloads::legacy_tokens;
pub use workloads::{switch_progress, workloads};

use crate::desired::Desired;
use crate::remote::fleet::Fleet;
use crate::{model, state};

#[doc(hidden)]
pub use crate::compat::observe::*;

pub async fn facts(fleet: &Fleet) -> Result<state::Answers<model::Facts>> {
    let asked = SystemTime::now();
    let question = |_: &str| Question { script: facts::script(), slowness: 1 };
    let parse = |_: &str, answer: &str| facts::read(answer, asked..=SystemTime::now());
    ask_all(fleet, fleet.connections.keys(), question, parse).await
}

pub async fn observe(
    fleet: &Fleet,
    desired: &Desired,
    facts: &state::Answers<model::Facts>,
) -> Result<state::Observed> {
    let nodes = observe_nodes(fleet, desired, facts, Depth::Everything);
    let (observed, (api, failures)) = join(nodes, api::ask(fleet, desired, &facts.nodes)).await;
    let mut observed = state::Observed { api: api?, ..observed? };
    for (name, cause) in failures.into_iter().filter(|_| observed.api.is_none()) {
        observed.nodes.entry(name).and_modify(|node| node.note(state::Part::Api, cause));
    }
    Ok(observed)
}

pub(crate) async fn observe_nodes(
    fleet: &Fleet,
    desired: &Desired,
    facts: &state::Answers<model::Facts>,
    depth: Depth,
) -> Result<state::Observed> {
    let probes = |name: &str| node::NodeProbes::new(desired, name, &facts.nodes[name], depth);
    let question = |name: &str| probes(name).question();
    let parse = |name: &str, answer: &str| probes(name).read(answer);
    let state::Answers { nodes, mut unreachable } =
        ask_all(fleet, desired.setups.keys(), question, parse).await?;
    unreachable.extend(facts.unreachable.clone());
    Ok(state::Observed { now: SystemTime::now(), nodes, unreachable, api: None })
}
