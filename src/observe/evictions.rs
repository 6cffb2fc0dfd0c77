//! Asks the API what a plan's drains would evict. The answer changes no plan.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::time::timeout;

use super::replies::Lists;
use super::workloads::ask_any;
use crate::model::Cluster;
use crate::plan::{Lifecycle, Operation, Plan};
use crate::remote::fleet::Fleet;
use crate::state::{Evictions, ScheduledPod};

/// Short, because the operator is waiting and the plan is valid without this.
const TIMEOUT: Duration = Duration::from_secs(30);

/// One line a pod, in the order of [`pod`]. Whole pods would be gigabytes in a large cluster.
const COLUMNS: [&str; 9] = [
    "{.spec.nodeName}",
    "{.metadata.namespace}",
    "{.metadata.name}",
    "{.status.phase}",
    "{.metadata.ownerReferences[?(@.controller==true)].kind}",
    r"{.metadata.annotations.kubernetes\.io/config\.mirror}",
    "{.metadata.deletionTimestamp}",
    r#"{.status.conditions[?(@.type=="Ready")].status}"#,
    "{.metadata.labels}",
];

/// `None`, without asking, if the plan drains no node.
pub(crate) async fn evictions(
    fleet: &Fleet,
    cluster: &Cluster,
    plan: &Plan,
) -> Option<Result<Evictions>> {
    let (mut nodes, mut selector) = (BTreeSet::new(), None);
    for operation in plan.steps().flat_map(|(_, step)| &step.operations) {
        if let Operation::Lifecycle(Lifecycle::Drain { node, eviction, .. }) = operation {
            nodes.insert(node.as_str());
            selector = Some(&eviction.selector);
        }
    }
    Some(of_nodes(fleet, cluster, &nodes, selector?).await)
}

pub(super) async fn of_nodes(
    fleet: &Fleet,
    cluster: &Cluster,
    nodes: &BTreeSet<&str>,
    selector: &str,
) -> Result<Evictions> {
    let probes = probes(nodes, selector);
    let read = |lists: Lists<'_>| {
        let pdbs = serde_json::from_value::<Vec<_>>(lists.whole("pdbs")?.into())?;
        Ok(Evictions::of(nodes, &pods(&lists.reply("pods")?.text()?)?, &pdbs))
    };
    let answer = timeout(TIMEOUT, ask_any(fleet, cluster, &probes, read)).await;
    answer.with_context(|| format!("the API timed out after {TIMEOUT:?}"))?
}

fn probes(nodes: &BTreeSet<&str>, selector: &str) -> String {
    // A field selector can name only one node.
    let on_nodes = match Vec::from_iter(nodes)[..] {
        [node] => format!("spec.nodeName={node}"),
        _ => "spec.nodeName!=".into(),
    };
    let row = COLUMNS.join(r#"{"\t"}"#);
    let options = shell_words::join([
        format!("--field-selector={on_nodes}"),
        format!("--selector={selector}"),
        format!(r#"--output=jsonpath={{.kind}}{{"\n"}}{{range .items[*]}}{row}{{"\n"}}{{end}}"#),
    ]);
    format!(
        "probe ask_api pods get pods --all-namespaces {options}\n\
         probe probe_api pdbs get poddisruptionbudgets.policy --all-namespaces"
    )
}

fn pods(text: &str) -> Result<Vec<ScheduledPod>> {
    text.strip_prefix("List\n").context("kubectl listed no pods")?.lines().map(pod).collect()
}

fn pod(line: &str) -> Result<ScheduledPod> {
    let [node, namespace, name, phase, controller, mirror, deleted, ready, labels] =
        Vec::from_iter(line.split('\t'))[..]
    else {
        bail!("kubectl's pod list is truncated");
    };
    Ok(ScheduledPod {
        node: node.into(),
        namespace: namespace.into(),
        name: name.into(),
        phase: phase.into(),
        controller: (!controller.is_empty()).then(|| controller.into()),
        is_mirror: !mirror.is_empty(),
        is_terminating: !deleted.is_empty(),
        is_ready: ready == "True",
        labels: if labels.is_empty() { BTreeMap::new() } else { serde_json::from_str(labels)? },
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::state::Refusal;

    /// As kubectl prints [`COLUMNS`].
    const PODS: &str = "List
w1\tshop\tweb\tRunning\tReplicaSet\t\t\tTrue\t{\"app\":\"web\",\"tier\":\"front\"}
w1\tshop\tsick\tRunning\tReplicaSet\t\t\tFalse\t{\"app\":\"sick\"}
w1\tshop\tbare\tPending\t\t\t\t\t
w1\tshop\tleaving\tRunning\tReplicaSet\t\t2026-01-01T00:00:00Z\tTrue\t{\"app\":\"leaving\"}
w1\tshop\tdaemon\tRunning\tDaemonSet\t\t\tTrue\t{\"app\":\"daemon\"}
w1\tshop\tmirror\tRunning\tNode\tabc\t\tTrue\t
w1\tshop\tdone\tSucceeded\tJob\t\t\tFalse\t
w2\tshop\telsewhere\tRunning\tReplicaSet\t\t\tTrue\t{\"app\":\"elsewhere\"}
";

    fn evictions(pdbs: &[Value]) -> Evictions {
        let pdbs: Vec<_> = serde_json::from_value(pdbs.into()).unwrap();
        Evictions::of(&["w1", "w3"].into(), &pods(PODS).unwrap(), &pdbs)
    }

    fn pdb(selector: Value, healthy: i64) -> Value {
        let status = json!({
            "currentHealthy": healthy, "desiredHealthy": 2, "disruptionsAllowed": (healthy - 2).max(0),
        });
        let metadata = json!({ "namespace": "shop", "name": "pdb" });
        json!({ "metadata": metadata, "spec": { "selector": selector }, "status": status })
    }

    fn app(name: &str) -> Value {
        json!({ "matchLabels": { "app": name } })
    }

    fn blocks(pdb: Value) -> bool {
        !evictions(&[pdb]).blockers.is_empty()
    }

    #[test]
    fn daemon_set_mirror_and_finished_pods_are_not_listed() {
        let pods = evictions(&[]).pods;
        let listed = Vec::from_iter(pods["w1"].iter().map(|it| (&*it.name, it.has_controller)));
        let expected =
            [("shop/web", true), ("shop/sick", true), ("shop/bare", false), ("shop/leaving", true)];
        assert_eq!(listed, expected);
        assert!(pods["w3"].is_empty() && !pods.contains_key("w2"));
    }

    #[test]
    fn a_pdb_blocks_only_for_a_pod_that_needs_a_disruption() {
        assert!(blocks(pdb(app("web"), 2)) && !blocks(pdb(app("web"), 3)));
        for name in ["sick", "leaving", "daemon", "elsewhere"] {
            assert!(!blocks(pdb(app(name), 2)), "{name}");
        }
        let mut short = pdb(app("sick"), 1);
        assert!(blocks(short.clone()));
        short["spec"]["unhealthyPodEvictionPolicy"] = "AlwaysAllow".into();
        assert!(!blocks(short));
    }

    #[test]
    fn a_pdb_selects_by_labels_and_expressions_in_its_namespace() {
        for (key, operator, values, expected) in [
            ("app", "In", json!(["db", "web"]), true),
            ("app", "In", json!(["db"]), false),
            ("app", "NotIn", json!(["web"]), false),
            ("zone", "NotIn", json!(["a"]), true),
            ("tier", "Exists", json!([]), true),
            ("tier", "DoesNotExist", json!([]), false),
        ] {
            let term = json!({ "key": key, "operator": operator, "values": values });
            assert_eq!(blocks(pdb(json!({ "matchExpressions": [term] }), 2)), expected, "{term}");
        }
        let mut everything = pdb(json!({}), 2);
        assert!(blocks(everything.clone()) && !blocks(pdb(Value::Null, 2)));
        everything["metadata"]["namespace"] = "other".into();
        assert!(!blocks(everything));
    }

    #[test]
    fn two_pdbs_on_one_pod_block_whatever_they_allow() {
        let blockers = evictions(&[pdb(app("web"), 9), pdb(json!({}), 9)]).blockers;
        assert_eq!(blockers[0].cause, Refusal::Overlap);
    }

    #[test]
    fn a_partial_list_is_no_list() {
        assert!(pods("").is_err() && pods("List\nw1\tshop\tweb").is_err());
        assert!(pods("List\n").unwrap().is_empty());
    }

    #[test]
    fn the_selector_reaches_kubectl_as_one_word() {
        let selector = "app in (a, b),x!='$(y)'";
        let words = shell_words::split(&probes(&["w1"].into(), selector)).unwrap();
        assert!(words.contains(&format!("--selector={selector}")), "{words:?}");
    }
}
