//! Asks the API for its [`Workloads`].

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

use super::replies::Lists;
use super::{Question, api, asking};
use crate::k8s::object::{NAMESPACE, ObjectId, items};
use crate::model::switch::{self, Pods, Progress, Webhook};
use crate::model::{Cluster, NetworkPlugin};
use crate::remote::fleet::Fleet;
use crate::state::{Pod, Workloads};

/// The API groups of GitOps controllers, which revert changes made by others.
const GITOPS: [(&str, &str); 3] = [
    ("applications.argoproj.io", "Argo CD"),
    ("toolkit.fluxcd.io", "Flux"),
    ("fleet.cattle.io", "Fleet"),
];

pub async fn workloads(fleet: &Fleet, cluster: &Cluster) -> Result<Workloads> {
    let questions = r#"
        probe probe_api pods get pods --all-namespaces --field-selector spec.hostNetwork=false,status.phase!=Succeeded,status.phase!=Failed
        probe probe_api others get --all-namespaces services,networkpolicies.networking.k8s.io,mutatingwebhookconfigurations,validatingwebhookconfigurations
        probe ask_api kinds get customresourcedefinitions --output 'jsonpath={.kind} {.items[*].metadata.name}'"#;
    let read = |lists: Lists<'_>| {
        let kinds = lists.reply("kinds")?.text()?;
        ensure!(kinds.starts_with("List"), "kubectl did not list the CRDs");
        Ok((Workloads::of(&lists.whole("pods")?, &lists.whole("others")?), kinds))
    };
    let (mut found, kinds) = ask_any(fleet, cluster, questions, read).await?;
    found.gitops =
        GITOPS.iter().filter(|(group, _)| kinds.contains(group)).map(|(_, name)| *name).collect();
    let is_policy =
        |kind: &&str| NetworkPlugin::all().any(|it| it.description().policy_crds.contains(kind));
    let own = Vec::from_iter(kinds.split_whitespace().filter(is_policy));
    if !own.is_empty() {
        let question = format!("probe probe_api policies get --all-namespaces {}", own.join(","));
        let policies = ask_any(fleet, cluster, &question, |it| it.whole("policies")).await?;
        found.policies.extend(policies.iter().map(ObjectId::of));
    }
    Ok(found)
}

/// The Secrets that hold a service account token which never expires, as `NAMESPACE/NAME`.
pub(crate) async fn legacy_tokens(fleet: &Fleet, cluster: &Cluster) -> Result<Vec<String>> {
    let question = "probe ask_api tokens get secrets --all-namespaces \
        --field-selector type=kubernetes.io/service-account-token \
        --output 'jsonpath={.kind}{range .items[*]} {.metadata.namespace}/{.metadata.name}{end}'";
    let read = |lists: Lists<'_>| {
        let text = lists.reply("tokens")?.text()?;
        let names = text.strip_prefix("List").context("kubectl did not list the Secrets")?;
        Ok(names.split_whitespace().map(String::from).collect())
    };
    ask_any(fleet, cluster, question, read).await
}

pub async fn switch_progress(fleet: &Fleet, cluster: &Cluster) -> Result<Option<Progress>> {
    let question = format!(
        "probe probe_api note get configmaps --namespace {NAMESPACE} --field-selector metadata.name={}",
        switch::NOTE
    );
    let config_maps = ask_any(fleet, cluster, &question, |it| it.whole("note")).await?;
    config_maps.first().map(Progress::of).transpose()
}

/// Asks the control-plane nodes in turn, until one gives an answer that `read` accepts.
pub(super) async fn ask_any<T>(
    fleet: &Fleet,
    cluster: &Cluster,
    probes: &str,
    read: impl Fn(Lists<'_>) -> Result<T>,
) -> Result<T> {
    let mut result = Err(anyhow!("no control-plane node answers"));
    for node in cluster.control_plane_nodes().filter(|it| fleet.connections.contains_key(&it.name))
    {
        let mut script = api::new_script(cluster, node);
        script.code(probes).code("finish api_has_etcd");
        let answer =
            asking::ask(fleet, &node.name, Question { script, slowness: api::SLOWNESS }).await;
        result = answer.and_then(|answer| read(Lists::parse(&answer)?));
        if result.is_ok() {
            break;
        }
    }
    result.context("no API server answers")
}

impl Workloads {
    /// `others` are the Services, NetworkPolicies and webhook configurations.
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

/// Whether a webhook can deadlock a CNI switch: it runs in the cluster, fails closed, and matches
/// pods or the objects that the switch applies.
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
