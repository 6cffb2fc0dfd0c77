//! Runs the preflight probes on machines without a record.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use anyhow::{Result, bail};

use super::Examination;
use super::ports::{dials, needed};
use crate::desired::Desired;
use crate::model::{Cluster, Facts, Machine, Node, POD_RESOLV_CONF};
use crate::observe::{self, Question};
use crate::remote::Script;
use crate::remote::fleet::Fleet;
use crate::remote::scripts;
use crate::state::Answers;

/// Runs nothing if every node has a record.
pub async fn examine(
    fleet: &Fleet,
    desired: &Desired,
    facts: &BTreeMap<String, Facts>,
) -> Result<BTreeMap<String, Examination>> {
    let Answers { nodes, mut unreachable } = examine_each(fleet, desired, facts).await?;
    unreachable.retain(|name, _| fleet.connections.contains_key(name));
    unreachable.pop_first().map_or(Ok(nodes), |(name, cause)| bail!("inspecting {name}: {cause}"))
}

pub(crate) async fn examine_each(
    fleet: &Fleet,
    desired: &Desired,
    facts: &BTreeMap<String, Facts>,
) -> Result<Answers<Examination>> {
    let cluster = &desired.cluster;
    let is_new = |name: &str| facts.get(name).is_some_and(|facts| facts.record.is_none());
    let mut targets: BTreeMap<&String, Vec<SocketAddr>> =
        desired.setups.keys().filter(|name| is_new(name)).map(|name| (name, Vec::new())).collect();
    for dial in dials(desired, facts) {
        targets.entry(&dial.from.name).or_default().push(dial.address());
    }
    let script = |name: &str| {
        let node = &cluster.nodes[name];
        let mut script = Script::for_node(cluster, node, scripts::PREFLIGHT_PROBES);
        for target in &targets[&node.name] {
            script.call("try_port", [target.ip().to_string(), target.port().to_string()]);
        }
        // Short writes to a pipe are atomic, so the port checks can run in the background.
        if let Some(machine) = node.machine.as_ref().filter(|_| is_new(name)) {
            script.call("examine", data_dirs(cluster, node));
            let ports = needed(cluster, node, machine);
            let ports = Vec::from_iter(ports.iter().map(|(port, _)| format!("sport = :{port}")));
            script.call("listeners", [ports.join(" or ")]);
            script.call("name_servers", resolver_files(machine));
        }
        script.code("wait");
        Question { script, slowness: 4 }
    };
    let parse = |_: &str, answer: &str| Ok(Examination::parse(answer));
    observe::ask_all(fleet, targets.keys().copied(), script, parse).await
}

fn data_dirs<'a>(cluster: &'a Cluster, node: &Node) -> Vec<&'a String> {
    let paths = &cluster.paths;
    let dirs = [
        (node.roles.kubernetes(), &paths.containerd_storage_dir),
        (node.roles.etcd, &paths.etcd_data_dir),
    ];
    dirs.into_iter().filter_map(|(needed, dir)| needed.then_some(dir)).collect()
}

fn resolver_files(machine: &Machine) -> Vec<&str> {
    match machine.kubelet.config.get("resolvConf").and_then(|path| path.as_str()) {
        Some(POD_RESOLV_CONF) | None => {
            vec!["/etc/resolv.conf", "/run/systemd/resolve/resolv.conf"]
        }
        Some(path) => vec![path],
    }
}
