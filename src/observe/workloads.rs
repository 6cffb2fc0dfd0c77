//! What runs in the cluster, as far as a switch of its network must know.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::api::answers;
use super::ask;
use crate::desired::objects::NAMESPACE;
use crate::fleet::Fleet;
use crate::object::{ObjectId, items};
use crate::remote::Script;
use crate::spec::Cluster;
use crate::switch::{self, Pods, Progress, Webhook};

/// The API groups of controllers that put back what others change.
const GITOPS: [(&str, &str); 3] = [
    ("applications.argoproj.io", "Argo CD"),
    ("toolkit.fluxcd.io", "Flux"),
    ("fleet.cattle.io", "Fleet"),
];

#[derive(Clone, Debug, Default)]
pub struct Workloads {
    /// Those on the pod network.
    pub pods: Vec<Pod>,
    /// Those that would refuse pods while the network is down.
    pub webhooks: Vec<Webhook>,
    pub policies: Vec<ObjectId>,
    pub gitops: Vec<&'static str>,
}

#[derive(Clone, Debug)]
pub struct Pod {
    pub namespace: String,
    pub name: String,
    pub has_controller: bool,
    pub is_ready: bool,
    pub labels: BTreeMap<String, String>,
}

pub async fn workloads(fleet: &Fleet, cluster: &Cluster) -> Result<Workloads> {
    let questions = r#"
        aside probe_api pods get pods --all-namespaces --field-selector spec.hostNetwork=false,status.phase!=Succeeded,status.phase!=Failed
        aside probe_api others get --all-namespaces services,networkpolicies.networking.k8s.io,mutatingwebhookconfigurations,validatingwebhookconfigurations
        kube get customresourcedefinitions --output name >"$scratch/kinds" && say kinds "$(encode "$scratch/kinds")"
        own=$(sed -nE 's,.*/((global|cilium|ciliumclusterwide)?networkpolicies\.(crd\.projectcalico\.org|cilium\.io))$,\1,p' "$scratch/kinds" | paste -sd,)
        [ -z "$own" ] || probe_api policies get --all-namespaces "$own"
        finish"#;
    let answer = ask_any(fleet, cluster, questions, "pods\ttrue").await?;
    let mut lists = answers(&answer)?;
    let mut list =
        |label| lists.remove(label).filter(|list| list.is_whole).map(|list| list.objects);
    let (pods, others) =
        list("pods").zip(list("others")).context("the API does not list the workloads")?;
    let kinds = crate::remote::lines(&answer).find(|line| line[0] == "kinds" && line.len() == 2);
    let kinds = crate::remote::decode_text(kinds.context("the API does not list its kinds")?[1])?;
    let mut found = Workloads::of(&pods, &others);
    found.policies.extend(list("policies").iter().flatten().map(ObjectId::of));
    found.gitops =
        GITOPS.iter().filter(|(group, _)| kinds.contains(group)).map(|(_, name)| *name).collect();
    Ok(found)
}

pub async fn switch_progress(fleet: &Fleet, cluster: &Cluster) -> Result<Option<Progress>> {
    let question = format!(
        "probe_api note get configmap {} --namespace {NAMESPACE} --ignore-not-found",
        switch::NOTE
    );
    let answer = ask_any(fleet, cluster, &question, "note\ttrue").await?;
    answers(&answer)?.values().flat_map(|list| &list.objects).next().map(Progress::of).transpose()
}

async fn ask_any(fleet: &Fleet, cluster: &Cluster, code: &str, success: &str) -> Result<String> {
    for node in
        cluster.control_plane_nodes().filter(|node| fleet.connections.contains_key(&node.name))
    {
        let mut script = Script::for_node(cluster, node, super::node::PROBES);
        script.code(code);
        if let Some(answer) =
            ask(fleet, &node.name, script).await?.ok().filter(|it| it.contains(success))
        {
            return Ok(answer);
        }
    }
    bail!("no API server answers")
}

impl Workloads {
    /// `others` are the Services, NetworkPolicies and configurations of webhooks.
    pub fn of(pods: &[Value], others: &[Value]) -> Self {
        let pods: Vec<_> =
            pods.iter().filter(|pod| pod["status"]["podIP"].is_string()).map(pod).collect();
        let of_kind = |suffix: &'static str| {
            others.iter().filter(move |it| ObjectId::of(it).kind.ends_with(suffix))
        };
        let mut webhooks = Vec::new();
        for configuration in of_kind("WebhookConfiguration") {
            for webhook in items(&configuration["webhooks"]).filter(|webhook| blocks_pods(webhook))
            {
                let wanted = &webhook["clientConfig"]["service"];
                let is_its = |it: &&Value| {
                    ["namespace", "name"].iter().all(|key| it["metadata"][key] == wanted[key])
                };
                webhooks.push(Webhook {
                    configuration: ObjectId::of(configuration),
                    name: webhook["name"].as_str().unwrap_or_default().into(),
                    timeout_seconds: webhook["timeoutSeconds"].as_u64().unwrap_or(10),
                    pods: of_kind("Service")
                        .find(is_its)
                        .and_then(|service| backends(service, &pods)),
                });
            }
        }
        Self {
            pods,
            webhooks,
            policies: of_kind("NetworkPolicy").map(ObjectId::of).collect(),
            gitops: Vec::new(),
        }
    }
}

fn pod(object: &Value) -> Pod {
    let id = ObjectId::of(object);
    let controls = |owner: &Value| owner["controller"] == true && owner["kind"] != "Node";
    Pod {
        namespace: id.namespace.unwrap_or_default(),
        name: id.name,
        has_controller: items(&object["metadata"]["ownerReferences"]).any(controls),
        is_ready: items(&object["status"]["conditions"])
            .any(|it| it["type"] == "Ready" && it["status"] == "True"),
        labels: serde_json::from_value(object["metadata"]["labels"].clone()).unwrap_or_default(),
    }
}

/// It is served from inside the cluster, fails closed, and judges pods or what a switch applies.
fn blocks_pods(webhook: &Value) -> bool {
    let mut groups = items(&webhook["rules"]).flat_map(|rule| items(&rule["apiGroups"]));
    webhook["failurePolicy"] == "Fail"
        && webhook["clientConfig"]["service"].is_object()
        && groups.any(|group| {
            matches!(group.as_str(), Some("" | "*" | "apps" | "rbac.authorization.k8s.io"))
        })
}

fn backends(service: &Value, pods: &[Pod]) -> Option<Pods> {
    let namespace = ObjectId::of(service).namespace?;
    let labels: BTreeMap<String, String> =
        serde_json::from_value(service["spec"]["selector"].clone()).ok()?;
    let serves = |pod: &Pod| {
        pod.namespace == namespace
            && labels.iter().all(|(key, value)| pod.labels.get(key) == Some(value))
    };
    let comes_back = pods.iter().any(|pod| serves(pod) && pod.is_ready && pod.has_controller);
    let terms: Vec<_> = labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
    (comes_back && !terms.is_empty()).then(|| Pods { namespace, selector: terms.join(",") })
}
