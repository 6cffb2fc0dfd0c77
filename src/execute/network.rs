//! The network check: a pod on every node connects to pods on other nodes, a Service, and DNS.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};

use crate::desired::objects::probes::{self, NetworkCheck};
use crate::k8s::object;
use crate::model::Cluster;
use crate::remote::fleet::Fleet;
use crate::remote::scripts::OPERATIONS;
use crate::remote::{self, Script, succeeded};

const CONCURRENCY: usize = 64;
const MAX_FAILURES_SHOWN: usize = 20;

pub struct Checker<'a> {
    pub cluster: &'a Cluster,
    pub fleet: &'a Fleet,
    /// The node whose kubectl is used.
    pub host: &'a str,
    /// Distinguishes this check's objects from those of a concurrent command.
    pub name: &'a str,
}

/// Each item has an address of every IP family.
#[derive(Default)]
struct Targets {
    pods: BTreeMap<String, Vec<String>>,
    service: Vec<String>,
}

impl Checker<'_> {
    /// Returns the number of requests that succeeded. The error lists those that failed.
    pub async fn run(&self, check: &NetworkCheck) -> Result<usize> {
        let selector = format!("{}={}", probes::NAME, self.name);
        let result = self.probe(check, &selector).await;
        let stop =
            self.ask(self.host, |script| _ = script.call("stop_probes", [&selector, "false"]));
        let stopped = stop.await;
        result.and_then(|passed| stopped.map(|_| passed))
    }

    async fn probe(&self, check: &NetworkCheck, selector: &str) -> Result<usize> {
        let objects = object::list(check.objects(self.cluster, self.name)).to_string();
        let start = self
            .ask(self.host, |script| _ = script.pipe(&objects).call("start_probes", [selector]));
        let targets = Targets::parse(&start.await?);
        ensure!(
            check.nodes.iter().all(|node| targets.pods.contains_key(node)),
            "a network check pod was deleted"
        );

        let rounds = (0..check.nodes.len()).map(|index| self.try_from(check, index, &targets));
        let answers: Vec<_> = stream::iter(rounds).buffered(CONCURRENCY).try_collect().await?;
        let (mut passed, mut faults) = (0, Vec::new());
        for (node, answer) in check.nodes.iter().zip(&answers) {
            for line in remote::lines(answer) {
                match line[..] {
                    ["passed", _] => passed += 1,
                    ["failed", what, cause] => {
                        faults.push(format!("a pod on {node} cannot reach {what}: {cause}"))
                    }
                    _ => {}
                }
            }
        }
        faults.sort();
        let total = faults.len();
        faults.truncate(MAX_FAILURES_SHOWN);
        ensure!(
            total == 0,
            "{total} of {} requests failed:\n{}",
            total + passed,
            faults.join("\n")
        );
        Ok(passed)
    }

    async fn try_from(
        &self,
        check: &NetworkCheck,
        index: usize,
        targets: &Targets,
    ) -> Result<String> {
        let (node, port) = (&check.nodes[index], probes::PORT.to_string());
        let of_pods = check
            .neighbours(index)
            .map(|other| (format!("a pod on {other}"), &targets.pods[other]));
        let write = |script: &mut Script| {
            script.call("enter_probe", [probes::pod_name(self.name, node)]);
            for (what, addresses) in of_pods.chain([("a Service".into(), &targets.service)]) {
                // The response spans several packets, so this also detects a wrong MTU.
                for address in addresses {
                    script.call(
                        "try",
                        [&format!("{what} ({address})"), "http_get", address, &port, "/metrics"],
                    );
                }
            }
            let name = format!("kubernetes.default.svc.{}", self.cluster.dns.domain);
            let address = self.cluster.network.api_service_address.to_string();
            script.call("try", ["DNS", "resolves", &name, &address]).code("wait");
        };
        self.ask(node, write).await.with_context(|| format!("on {node}"))
    }

    async fn ask(&self, node: &str, write: impl FnOnce(&mut Script)) -> Result<String> {
        let mut script = Script::for_node(self.cluster, &self.cluster.nodes[node], OPERATIONS);
        write(script.code("set -e"));
        let deadline = 4 * self.cluster.health_timeout + std::time::Duration::from_secs(120);
        let output = succeeded(self.fleet.connections[node].run(script.as_str(), deadline).await?)?;
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

impl Targets {
    fn parse(answer: &str) -> Self {
        let mut targets = Self::default();
        let words = |text: &str| text.split_whitespace().map(String::from).collect();
        for line in remote::lines(answer) {
            match line[..] {
                ["pod", node, _, addresses] => {
                    _ = targets.pods.insert(node.into(), words(addresses))
                }
                ["service", addresses] => targets.service = words(addresses),
                _ => {}
            }
        }
        targets
    }
}
