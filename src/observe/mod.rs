//! Asks the nodes what they are, and then what is there. Changes nothing.

mod api;
mod facts;
mod node;
mod state;
mod workloads;

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail};
use futures::future::{join, join_all};

pub use facts::{Facts, SystemFacts, parse as parse_facts};
pub use node::paths;
pub use state::*;
pub use workloads::{Pod, Workloads, switch_progress, workloads};

use crate::desired::Desired;
use crate::fleet::Fleet;
use crate::remote::Script;

const DEADLINE: Duration = Duration::from_secs(120);

/// What each node answered, and why each of the others did not.
pub struct Answers<T> {
    pub nodes: BTreeMap<String, T>,
    pub unreachable: BTreeMap<String, String>,
}

pub async fn facts(fleet: &Fleet) -> Result<Answers<Facts>> {
    let asked = SystemTime::now();
    let parse = |_: &str, answer: &str| facts::parse(answer, asked..=SystemTime::now());
    ask_all(fleet, fleet.connections.keys(), |_| facts::script(), parse).await
}

pub async fn observe(fleet: &Fleet, desired: &Desired, facts: &Answers<Facts>) -> Result<Observed> {
    let cluster = &desired.cluster;
    let script = |name: &str| {
        node::script(cluster, &cluster.nodes[name], &desired.setups[name], &facts.nodes[name])
    };
    let nodes = ask_all(fleet, desired.setups.keys(), script, |name, answer| {
        node::parse(answer, &facts.nodes[name])
    });
    let (nodes, api) = join(nodes, ask_api(fleet, desired, &facts.nodes)).await;
    let Answers { nodes, mut unreachable } = nodes?;
    unreachable.extend(facts.unreachable.clone());
    Ok(Observed { now: SystemTime::now(), nodes, unreachable, api: api? })
}

/// Asks the control-plane nodes in turn until one's API server answers.
async fn ask_api(
    fleet: &Fleet,
    desired: &Desired,
    facts: &BTreeMap<String, Facts>,
) -> Result<Option<ApiState>> {
    let removed = &desired.cluster.removed;
    let is_member = |facts: &Facts| !facts.record.as_ref().is_some_and(|it| it.is_void(removed));
    for node in desired
        .cluster
        .control_plane_nodes()
        .filter(|node| facts.get(&node.name).is_some_and(is_member))
    {
        if let Ok(answer) = ask(fleet, &node.name, api::script(desired, node)).await?
            && let Some(mut state) = api::parse(&answer, desired)
                .with_context(|| format!("asking the API on {}", node.name))?
        {
            if let Some(script) = api::second_script(desired, node, &state) {
                let Ok(answer) = ask(fleet, &node.name, script).await? else { continue };
                state.applied = api::dry_runs(&answer, desired)?;
            }
            return Ok(Some(state));
        }
    }
    Ok(None)
}

pub(crate) async fn ask_all<'a, T>(
    fleet: &Fleet,
    names: impl Iterator<Item = &'a String>,
    script: impl Fn(&str) -> Script,
    parse: impl Fn(&str, &str) -> Result<T>,
) -> Result<Answers<T>> {
    let one = async |name: &'a String| -> Result<_> {
        let answer = match ask(fleet, name, script(name)).await? {
            Ok(answer) => Ok(parse(name, &answer).with_context(|| format!("looking at {name}"))?),
            Err(cause) => Err(cause),
        };
        Ok((name.clone(), answer))
    };
    let mut answers = Answers { nodes: BTreeMap::new(), unreachable: fleet.unreachable.clone() };
    for result in join_all(names.map(one)).await {
        match result? {
            (name, Ok(answer)) => _ = answers.nodes.insert(name, answer),
            (name, Err(cause)) => _ = answers.unreachable.insert(name, cause),
        }
    }
    Ok(answers)
}

/// The inner error says why the node cannot be reached.
async fn ask(fleet: &Fleet, name: &str, script: Script) -> Result<Result<String, String>> {
    match fleet.connections[name].run(script.as_str(), DEADLINE).await {
        Ok(output) if output.status == 0 => {
            Ok(Ok(String::from_utf8_lossy(&output.stdout).into_owned()))
        }
        Ok(output) => bail!("looking at {name}: {}", output.stderr.trim()),
        Err(error) if error.is_unreachable() => Ok(Err(error.to_string())),
        Err(error) => Err(error.into()),
    }
}
