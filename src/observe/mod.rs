//! Asks the nodes what they are, and then what is there. Changes nothing.
//!
//! A look has three answers. What is present or absent, by a probe that ended well, goes into a
//! [`NodeState`]. A node of which anything is unknown gets none: it is set aside with the cause, so
//! no planner can take its silence for absence.

mod ailment;
mod api;
mod asking;
mod dry_run;
mod facts;
pub(crate) mod kinds;
mod logs;
mod node;
mod probing;
mod reading;
mod replies;
mod state;
mod workloads;

use std::collections::BTreeMap;
use std::time::SystemTime;

pub(crate) use ailment::CORRUPT_ALARM;
pub use ailment::{Ailment, Part};
use anyhow::Result;
pub(crate) use asking::{Question, ask, ask_all};
pub use dry_run::DryRun;
pub use facts::{Facts, SystemFacts, parse as parse_facts};
use futures::future::join;
pub(crate) use node::Depth;
pub use node::paths;
pub(crate) use reading::members;
pub use state::*;
pub use workloads::{Pod, Workloads, switch_progress, workloads};

use crate::desired::Desired;
use crate::fleet::Fleet;

/// What each node answered, and why each of the others is set aside.
pub struct Answers<T> {
    pub nodes: BTreeMap<String, T>,
    pub unreachable: BTreeMap<String, String>,
}

pub async fn facts(fleet: &Fleet) -> Result<Answers<Facts>> {
    let asked = SystemTime::now();
    let question = |_: &str| Question { script: facts::script(), slowness: 1 };
    let parse = |_: &str, answer: &str| facts::read(answer, asked..=SystemTime::now());
    ask_all(fleet, fleet.connections.keys(), question, parse).await
}

pub async fn observe(fleet: &Fleet, desired: &Desired, facts: &Answers<Facts>) -> Result<Observed> {
    let nodes = observe_nodes(fleet, desired, facts, Depth::Everything);
    let (observed, (api, failures)) = join(nodes, api::ask(fleet, desired, &facts.nodes)).await;
    let mut observed = Observed { api: api?, ..observed? };
    for (name, cause) in failures.into_iter().filter(|_| observed.api.is_none()) {
        observed.nodes.entry(name).and_modify(|state| state.note(Part::Api, cause));
    }
    Ok(observed)
}

pub(crate) async fn observe_nodes(
    fleet: &Fleet,
    desired: &Desired,
    facts: &Answers<Facts>,
    depth: Depth,
) -> Result<Observed> {
    let look = |name: &str| node::Look::new(desired, name, &facts.nodes[name], depth);
    let question = |name: &str| look(name).question();
    let parse = |name: &str, answer: &str| look(name).read(answer);
    let Answers { nodes, mut unreachable } =
        ask_all(fleet, desired.setups.keys(), question, parse).await?;
    unreachable.extend(facts.unreachable.clone());
    Ok(Observed { now: SystemTime::now(), nodes, unreachable, api: None })
}
