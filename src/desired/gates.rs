//! The taints and checks that readiness rules need on a node, even before it registers.

use std::collections::{BTreeMap, BTreeSet};

use super::objects::node_labels;
use crate::base::digest::Digest;
use crate::base::shell::quote;
use crate::model::record::GateMark;
use crate::model::{Cluster, Enforcement, Machine, Node, Probe, Rule, Taint};

/// The upstream controller uses the same annotation, so either can take over from the other.
pub const COMPLETED: &str = "readiness.k8s.io/bootstrap-completed-";

/// The built-in check for whether kubelet has received its serving certificate.
pub const SERVING_CERTIFICATE: &str = "serving certificate";

/// The labels that a node will have once it has registered, apart from those that others add.
pub fn first_labels(cluster: &Cluster, node: &Node) -> BTreeMap<String, String> {
    let architecture = node.machine.as_ref().map(|it| ("arch", it.supply.architecture.to_string()));
    let own =
        [("hostname", node.name.clone()), ("os", "linux".into())].into_iter().chain(architecture);
    own.map(|(key, value)| (format!("kubernetes.io/{key}"), value))
        .chain(node_labels(cluster, node))
        .collect()
}

/// The taints with which kubelet registers the node, so that no pod slips in first.
pub(super) fn first_taints<'a>(
    cluster: &'a Cluster,
    node: &Node,
) -> impl Iterator<Item = &'a Taint> {
    let labels = first_labels(cluster, node);
    cluster
        .readiness
        .enforced()
        .filter(move |rule| rule.node_selector.matches(&labels))
        .map(|rule| &rule.taint)
}

/// Every check, with its rule's name and its condition.
pub fn probes(cluster: &Cluster) -> Vec<(&Rule, &String, &Probe)> {
    let rules = cluster.readiness.rules.iter();
    let all = rules.flat_map(|rule| rule.conditions.iter().map(move |condition| (rule, condition)));
    all.filter_map(|(rule, it)| Some((rule, &it.r#type, it.check.as_ref()?))).collect()
}

/// The checks that run on the node, keyed by [`check_name`]. A rule is skipped only if the known
/// labels exclude the node, since labels added by others could make it match.
pub(super) fn commands(cluster: &Cluster, node: &Node) -> BTreeMap<String, String> {
    let labels = first_labels(cluster, node);
    let command = |(rule, condition, probe): (&Rule, &String, &Probe)| {
        let selector = &rule.node_selector;
        let is_ruled_out =
            selector.keys().all(|key| labels.contains_key(key)) && !selector.matches(&labels);
        let command = match probe {
            _ if is_ruled_out || !node.roles.kubernetes() => return None,
            Probe::DaemonSet(_) => return None,
            Probe::Command(command) => format!("timeout 10 sh -c {}", quote(command)),
            Probe::Http(url) => {
                let url = url::Url::parse(url).ok()?;
                let (host, port) =
                    (url.host_str()?.trim_matches(['[', ']']), url.port_or_known_default()?);
                let path = url
                    .query()
                    .map_or(url.path().into(), |query| format!("{}?{query}", url.path()));
                format!("http_get {} {port} {}", quote(host), quote(&path))
            }
        };
        Some((check_name(rule, condition), command))
    };
    let asks = |it: &Machine| it.kubelet.config.get("serverTLSBootstrap") == Some(&true.into());
    let serving = (node.roles.kubernetes() && node.machine.as_ref().is_some_and(asks)).then(|| {
        (SERVING_CERTIFICATE.into(), format!("test -e {}", serving_certificate_path(cluster)))
    });
    probes(cluster).into_iter().filter_map(command).chain(serving).collect()
}

pub(crate) fn serving_certificate_path(cluster: &Cluster) -> String {
    format!("{}/pki/kubelet-server-current.pem", cluster.paths.kubelet_dir)
}

pub fn check_name(rule: &Rule, condition: &str) -> String {
    format!("gate {} {condition}", rule.name)
}

/// Hashes long rule names, because an annotation name is limited to 63 characters.
pub fn completion_key(rule: &Rule) -> String {
    let name =
        if rule.name.len() <= 43 { rule.name.clone() } else { Digest::of(&rule.name).short() };
    format!("{COMPLETED}{name}")
}

pub fn marks(cluster: &Cluster) -> BTreeSet<GateMark> {
    let of_rule = |rule: &Rule| {
        let checked = rule.conditions.iter().filter(|condition| condition.check.is_some());
        let is_once = rule.enforcement_mode == Enforcement::BootstrapOnly;
        let mut marks: Vec<_> = checked.map(|it| GateMark::Condition(it.r#type.clone())).collect();
        marks.push(GateMark::Taint(rule.taint.id()));
        marks.extend(is_once.then(|| GateMark::Annotation(completion_key(rule))));
        marks
    };
    cluster.readiness.enforced().flat_map(of_rule).collect()
}
