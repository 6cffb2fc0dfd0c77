//! What holds on to an old key in a way that an apply does not see: kubelets' serving certificates,
//! pods' tokens, kube-vip's kubeconfig, and the CAs that the API publishes.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::json;

use crate::base::digest::Digest;
use crate::base::shell::quote;
use crate::desired::gates::serving_certificate_path;
use crate::desired::{BuiltInRole, Resource, objects};
use crate::k8s::object::{NAMESPACE, ObjectId};
use crate::model::BuiltInUnit;
use crate::model::hardening::ClusterHardening;
use crate::plan::apply::kubelet_ca::asks_for_certificate;
use crate::plan::apply::serving_certs;
use crate::plan::builder::{Builder, Pace, PendingStep};
use crate::plan::topic::Topic;
use crate::plan::view::{NodeView, View};
use crate::plan::{
    Action, Class, Content, Detail, Disruption, Expect, Kind, Operation, ServiceAction, Step,
};

const TOPIC: &str = Topic::Pki.name();
const REASON: &str = "the old key is dropped next";
/// client-go reads a pod's token again once a minute.
const TOKEN_CACHE_SECONDS: u32 = 65;

/// `old_token_key` is given if the service account key is about to be dropped.
pub fn before_drop(
    view: View<'_>,
    builder: &mut Builder,
    has_new_ca: bool,
    old_token_key: Option<Digest>,
) {
    let renews = |node: &NodeView<'_>| has_new_ca && asks_for_certificate(node);
    let mut kubelets = view.nodes(|node| node.roles.kubernetes());
    kubelets.retain(|node| renews(node) || old_token_key.is_some());
    kubelets.sort_by_key(NodeView::is_vital);
    let restarts = kubelets.iter().map(|node| restart_kubelet(view, *node, renews(node))).collect();
    let mut waits = Vec::new();
    for (node, restarted) in builder.roll(restarts, Pace::Batches) {
        if renews(&node) {
            waits.push(builder.add(serving_certs::approval(view.api_host(), node), [restarted]));
        }
        waits.extend(
            old_token_key.map(|key| builder.add(await_tokens(view, node, key), [restarted])),
        );
    }
    builder.extend_rollout(waits);

    if has_new_ca {
        let mut nodes = view.all_nodes();
        nodes.sort_by_key(|node| view.holds_vip(*node));
        builder.roll(nodes.into_iter().filter_map(restart_kube_vip).collect(), Pace::OneByOne);
    }
    if let Some(key) = old_token_key {
        builder.then_all(restart_cni(view, key));
        let wait =
            Step::through(view.api_host(), TOPIC, "wait until pods have read their new tokens");
        let sleep = Operation::Run(format!("sleep {TOKEN_CACHE_SECONDS}"));
        builder.then(wait.kind(Kind::Wait).because(REASON).doing(sleep));
    }
}

/// A kubelet that starts requests every pod's token again, and a serving certificate if it has none.
fn restart_kubelet<'a>(view: View<'a>, node: NodeView<'a>, renews: bool) -> PendingStep<'a> {
    let name = BuiltInUnit::Kubelet.name();
    let mut step = Step::on(node.name, TOPIC, "restart kubelet").because(REASON);
    if renews {
        step.remove(&serving_certificate_path(view.cluster));
    }
    step.change(Action::Restart, format!("service {name}"), Detail::None);
    let check = node.setup.services().find(|it| it.name == name).and_then(|it| it.check.clone());
    step.operations.extend([
        Operation::on_unit(BuiltInUnit::Kubelet, ServiceAction::Restart),
        Operation::AwaitService { name: name.into(), check, settle: true },
    ]);
    step.disruption = Some(Disruption { class: Class::Service, repair: false });
    PendingStep { node, step, after: Vec::new() }
}

fn await_tokens(view: View<'_>, node: NodeView<'_>, old_key: Digest) -> Step {
    let pods = quote(&format!("{}/pods", node.spec.kubelet_root(&view.cluster.paths)));
    Step::on(node.name, TOPIC, "wait until the pods have new tokens")
        .kind(Kind::Wait)
        .because(REASON)
        .doing(Operation::Run(format!("await_new_tokens {pods} {}", quote(&token_mark(old_key)))))
}

/// Text that every token of this key has. A token starts with `{"alg":"RS256","kid":"ID"` in
/// base64, where the ID is the key's digest. Its third character starts a group of three bytes.
fn token_mark(key: Digest) -> String {
    let id = BASE64_URL_SAFE_NO_PAD.encode(key.as_bytes());
    BASE64_URL_SAFE_NO_PAD.encode(&id[2..41])
}

/// kube-vip reads its kubeconfig only when it starts.
fn restart_kube_vip(node: NodeView<'_>) -> Option<PendingStep<'_>> {
    let resources = &node.setup.built_in(BuiltInRole::KubeVip)?.resources;
    let pod = resources
        .iter()
        .find_map(|it| if let Resource::Pod(pod) = it { Some(pod) } else { None })?;
    let manifest = node.setup.files().find(|file| file.path == pod.manifest)?;
    let mut step = Step::on(node.name, TOPIC, "restart kube-vip").because(REASON);
    step.change(Action::Restart, format!("pod {}", pod.name), Detail::None);
    step.operations = vec![
        Operation::StopRolePod { name: pod.name.clone() },
        Operation::WriteFile {
            path: manifest.path.clone(),
            mode: manifest.mode,
            content: Content::Text(manifest.content.clone()),
            expect: Expect::Anything,
        },
        Operation::AwaitRolePod { name: pod.name.clone(), check: pod.check.clone() },
    ];
    step.disruption = Some(Disruption { class: Class::LoadBalancer, repair: false });
    Some(PendingStep { node, step, after: Vec::new() })
}

/// A CNI's pod may have left a token on its node for the plugin, as calico's does.
fn restart_cni(view: View<'_>, old_key: Digest) -> Option<Step> {
    let name = view.cluster.network.fabric.plugin.description().daemon_set?;
    let mut ids = view.desired.objects().map(ObjectId::of);
    let object = ids.find(|id| id.kind == "DaemonSet" && id.name == name)?;
    let mut step = Step::through(view.api_host(), TOPIC, format!("restart {name}")).because(REASON);
    step.change(Action::Restart, object.to_string(), Detail::None);
    let annotations = json!({ "bootstrap.k8s/replaced-token-key": old_key.short() });
    let patch = json!({ "spec": { "template": { "metadata": { "annotations": annotations } } } });
    Some(
        step.doing(Operation::PatchObject { object: object.clone(), patch })
            .doing(Operation::AwaitRollout(object)),
    )
}

/// Aggregated API servers take their client CAs from a ConfigMap to which the API servers only ever
/// add. They create it again at once, with the CAs that they have now.
pub fn republish_cas(view: View<'_>, builder: &mut Builder) {
    let client_cas = ObjectId {
        namespace: Some(NAMESPACE.into()),
        name: "extension-apiserver-authentication".into(),
        ..objects::cluster_info()
    };
    let mut step = Step::through(view.api_host(), TOPIC, "publish only the new CAs")
        .because("the old CA is dropped");
    for id in [&client_cas, &objects::cluster_info()] {
        step.change(Action::Update, id.to_string(), Detail::None);
    }
    let binding = view
        .cluster
        .get::<ClusterHardening>()
        .private_cluster_info
        .then(objects::anonymous_binding);
    let stale = [client_cas].into_iter().chain(binding).collect();
    builder.then(step.doing(Operation::PrepareJoins).doing(Operation::DeleteObjects(stale)));
}
