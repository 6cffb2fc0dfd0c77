//! The pods of the network check. They run CoreDNS as a web server, because every node has that
//! image, even at a site without a registry.

use serde::Serialize;
use serde_json::{Value, json};

use super::{coredns, object};
use crate::base::digest::Digest;
use crate::model::Cluster;

/// The name prefix of the check's objects, and their label key.
pub const NAME: &str = "bootstrap-network-check";
pub const PORT: u16 = 9153;
/// The ConfigMap that records which network configuration last passed the check.
pub const PASSED: &str = "bootstrap-network";
/// How many other nodes each node tries. In a small cluster, that is all of them.
const NEIGHBOURS: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct NetworkCheck {
    /// The participating nodes, in name order.
    pub nodes: Vec<String>,
}

impl NetworkCheck {
    /// The nodes that this one probes: the next few, wrapping around.
    pub fn neighbours(&self, index: usize) -> impl Iterator<Item = &String> {
        self.nodes.iter().cycle().skip(index + 1).take(NEIGHBOURS.min(self.nodes.len() - 1))
    }

    /// `run` keeps the objects of concurrent or interrupted checks apart.
    pub fn objects(&self, cluster: &Cluster, run: &str) -> Vec<Value> {
        let (name, labels) = (format!("{NAME}-{run}"), json!({ NAME: run }));
        let corefile = format!(".:1053 {{\n    ready\n    prometheus :{PORT}\n}}\n");
        let service = json!({ "selector": labels, "ipFamilyPolicy": "PreferDualStack", "ports": [{ "port": PORT }] });
        let labelled = |kind, name: &str, field: &str, content: Value| {
            object("v1", kind, name, json!({ "metadata": { "labels": labels }, field: content }))
        };
        let pod = |node: &String| {
            let spec = json!({
                "nodeName": node,
                "priorityClassName": "system-node-critical",
                "tolerations": [{ "operator": "Exists" }],
                "automountServiceAccountToken": false,
                "terminationGracePeriodSeconds": 1,
                "activeDeadlineSeconds": 4 * cluster.health_timeout.as_secs(),
                "containers": [{
                    "name": "probe",
                    "image": coredns::image(cluster),
                    "args": ["-conf", "/etc/probe/Corefile"],
                    "securityContext": coredns::security_context(),
                    "volumeMounts": [{ "name": "config", "mountPath": "/etc/probe" }],
                }],
                "volumes": [{ "name": "config", "configMap": { "name": name } }],
                "serviceAccountName": "coredns",
            });
            labelled("Pod", &pod_name(run, node), "spec", spec)
        };
        let shared = [
            labelled("ConfigMap", &name, "data", json!({ "Corefile": corefile })),
            labelled("Service", &name, "spec", service),
        ];
        shared.into_iter().chain(self.nodes.iter().map(pod)).collect()
    }
}

pub fn pod_name(run: &str, node: &str) -> String {
    format!("{NAME}-{run}-{}", Digest::of(node).short())
}
