//! Requested changes that would break an existing node. Its current configuration is never a
//! finding, whether it works or not.

use serde_json::Value;

use super::{Finding, Subject, machine};
use crate::desired::objects::kube_proxy_config_map;
use crate::model::Cluster;
use crate::state::{ApiState, NodeState, Observed};

pub(super) fn check(cluster: &Cluster, subject: Subject<'_>, observed: &Observed) -> Vec<Finding> {
    let state = observed.nodes.get(&subject.node.name);
    let Some(state) = state.filter(|_| subject.node.roles.kubernetes()) else { return Vec::new() };
    let mut findings = Vec::new();
    if subject.facts.system.features.contains("cgroup-v1") && allows_cgroup_v1(cluster, state) {
        findings.extend(machine::cgroup_v1(cluster, subject));
    }
    if subject.proxy_mode() == Some("nftables")
        && let Some(finding) = machine::old_kernel(subject)
        && let Some(api) = &observed.api
        && proxy_config(api, &subject.node.name).is_some_and(|it| it["mode"] != "nftables")
    {
        findings.push(finding);
    }
    findings
}

/// Whether the kubelet now on the node, if any, accepts cgroup v1.
fn allows_cgroup_v1(cluster: &Cluster, state: &NodeState) -> bool {
    let Some(record) = &state.record else { return false };
    let config = state.text(&format!("{}/config.yaml", cluster.paths.kubelet_dir)).and_then(parse);
    let setting = config.as_ref().and_then(|config| config.get("failCgroupV1"));
    record.versions.get("kubelet").is_none_or(|it| !machine::refuses_cgroup_v1(it, setting))
}

/// The live configuration of the node's kube-proxy, if known.
fn proxy_config(api: &ApiState, node: &str) -> Option<Value> {
    let id = kube_proxy_config_map(&api.nodes.get(node)?.labels);
    parse(api.objects.get(&id)?["data"]["config.conf"].as_str()?)
}

fn parse(yaml: &str) -> Option<Value> {
    serde_saphyr::from_str(yaml).ok()
}
