//! Checks that a fresh machine can reach the registries that it must pull from.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::pulls::{Server, pulls};
use super::{Finding, Subject};
use crate::desired::Desired;
use crate::model::{Check, Facts, Node};
use crate::observe::{self, Question};
use crate::remote::fleet::Fleet;
use crate::remote::scripts;
use crate::remote::{self, Script};

/// The servers that one machine failed to reach. Any other was reachable or not tested.
#[derive(Clone, Debug, Default)]
pub struct RegistryProbe(BTreeMap<Server, Miss>);

#[derive(Clone, Debug)]
enum Miss {
    Unresolved,
    Unreached(String),
}

/// Asks only the machines without a record that have something to pull.
pub(crate) async fn probe_registries(
    fleet: &Fleet,
    desired: &Desired,
    facts: &BTreeMap<String, Facts>,
) -> Result<BTreeMap<String, RegistryProbe>> {
    let is_new = |node: &&Node| facts.get(&node.name).is_some_and(|facts| facts.record.is_none());
    let nodes = desired.cluster.nodes.values().filter(is_new);
    let names = nodes.filter(|node| !pulls(desired, node).is_empty()).map(|node| &node.name);
    let script = |name: &str| Question {
        script: RegistryProbe::script(desired, &desired.cluster.nodes[name]),
        slowness: 4,
    };
    let parse = |_: &str, answer: &str| Ok(RegistryProbe::parse(answer));
    Ok(observe::ask_all(fleet, names, script, parse).await?.nodes)
}

impl RegistryProbe {
    pub fn script(desired: &Desired, node: &Node) -> Script {
        let paths = &desired.cluster.paths;
        let mut script = Script::for_node(&desired.cluster, node, scripts::REGISTRIES_PROBES);
        script.call("if is_stock", [&paths.containerd_storage_dir, &paths.containerd_config_dir]);
        script.code("then");
        let routes = pulls(desired, node).into_values().flatten();
        for Server { host, port } in BTreeSet::from_iter(routes.map(|route| route.server)) {
            script.code("{").call("try_server", [host, port.to_string()]).code("} &");
        }
        script.code("wait; fi");
        script
    }

    pub fn parse(answer: &str) -> Self {
        let miss = |line: Vec<&str>| {
            let (host, port, miss) = match line[..] {
                ["unresolved", host, port] => (host, port, Miss::Unresolved),
                ["unreached", host, port, why] => (host, port, Miss::Unreached(why.to_lowercase())),
                _ => return None,
            };
            Some((Server { host: host.into(), port: port.parse().ok()? }, miss))
        };
        Self(remote::lines(answer).filter_map(miss).collect())
    }
}

pub(super) fn check(
    desired: &Desired,
    subject: Subject<'_>,
    found: &RegistryProbe,
) -> Vec<Finding> {
    let gets_name_servers = subject.machine.system.resolver.as_ref().is_some_and(|resolver| {
        !resolver.nameservers.is_empty() || !desired.cluster.dns.upstreams.is_empty()
    });
    let cause = |server: &Server| match found.0.get(server)? {
        Miss::Unresolved => (!gets_name_servers).then_some("the name does not resolve"),
        Miss::Unreached(cause) => Some(cause.as_str()),
    };
    let mut findings = Vec::new();
    for (registry, routes) in pulls(desired, subject.node) {
        // containerd tries each in turn, so one that may work is enough.
        let misses = routes.iter().map(|route| Some(format!("{route}: {}", cause(&route.server)?)));
        if let Some(misses) = misses.collect::<Option<Vec<_>>>() {
            let problem = format!("cannot reach the registry {registry} ({})", misses.join("; "));
            let remedy = "allow the traffic, set `https_proxy` or \
                          `containerd_registries_mirrors`, or supply the images with `--bundle`";
            findings.push(subject.finding(Check::Reach, problem, remedy));
        }
    }
    findings
}
