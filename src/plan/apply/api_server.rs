//! The API servers: one rollout, or one for each pass in which encryption at rest changes.

use super::encryption::{self, KeyChoice, Pass, Transition};
use super::etcd::{EtcdReady, defragment};
use super::kubelet_ca;
use super::pods::{self, Ready, StaticPods};
use crate::base::diagnostic::Diagnostic;
use crate::desired::Component::ApiServer;
use crate::desired::{Mode, kubeadm};
use crate::k8s::encryption::{EncryptionConfig, FLAG};
use crate::k8s::flags::FlagEdits;
use crate::model::hardening::KUBELET_CA_FLAG;
use crate::model::record::REWRITTEN_PATH;
use crate::plan::builder::{Builder, PendingStep};
use crate::plan::files::write_own;
use crate::plan::topic::Topic;
use crate::plan::view::{NodeView, View};
use crate::plan::{
    Action, Class, Content, Detail, Disruption, Edge, Kind, Operation, Step, StepId,
};

const TOPIC: &str = Topic::ControlPlane.name();

/// By node: the step after which its API server is current and healthy.
pub struct ApiServers<'a>(pub Ready<'a>);

pub fn roll_out<'a>(
    view: View<'a>,
    builder: &mut Builder,
    pods: &mut StaticPods<'_>,
    etcd: &EtcdReady<'a>,
    choice: KeyChoice,
) -> Result<ApiServers<'a>, Diagnostic> {
    kubelet_ca::announce(view, builder);
    let transition = encryption::transition(view, choice)?;
    let keys = encryption_keys(view, builder, &transition);
    let settled: Pass<'a> =
        view.control_plane().iter().map(|node| (node.name, transition.settled.clone())).collect();
    let mut rollout = Rollout { ready: etcd.members.clone(), previous: None, finished: None, keys };
    for pass in &transition.before_rewrite {
        roll_pass(view, builder, pods, &mut rollout, pass, true);
    }
    if !transition.rewrite.is_empty() {
        let mut step = Step::through(view.api_host(), TOPIC, "rewrite the stored objects")
            .because("encryption at rest changes");
        step.change(Action::Update, format!("all {}", transition.rewrite.join(", ")), Detail::None);
        let rewrite = builder.add(
            step.doing(Operation::RewriteObjects(transition.rewrite.clone())),
            rollout.finished,
        );
        builder.link(builder.rollout_tail(), rewrite, Edge::After);
        rollout.finished = Some(rewrite);
        if transition.settled.is_some() && !view.first_install {
            rollout.finished = Some(defragment::purge_old_revisions(view, builder, rewrite));
        }
    }
    if transition.settled.is_some() || !transition.rewrite.is_empty() {
        mark_rewritten(view, builder, &transition, &mut rollout);
    }
    roll_pass(view, builder, pods, &mut rollout, &settled, false);
    if transition.settled.is_none() {
        drop_encryption_files(view, builder, &transition, rollout.finished);
    }
    Ok(ApiServers(rollout.ready))
}

fn roll_pass<'a>(
    view: View<'a>,
    builder: &mut Builder,
    pods: &mut StaticPods<'_>,
    rollout: &mut Rollout<'a>,
    pass: &Pass<'a>,
    unsettling: bool,
) {
    let mut pending_steps = Vec::new();
    for node in view.control_plane() {
        let config = pass[node.name].as_ref();
        let mut pending = match &rollout.previous {
            None => first_pass_step(view, pods, node, config),
            Some(previous) if previous[node.name].as_ref() != config => {
                later_pass_step(view, pods, node, config)
            }
            Some(_) => continue,
        };
        let path = kubeadm::encryption_path(view.cluster);
        if pending.step.written().any(|written| written == path) {
            pending.wait_for(rollout.keys.clone(), Edge::Needs);
        }
        if unsettling && !pending.step.is_empty() {
            pending.step.operations.insert(0, Operation::Remove { path: REWRITTEN_PATH.into() });
        }
        if rollout.previous.is_some() {
            pending.wait_for(rollout.finished, Edge::Needs);
        }
        pending_steps.push(pending);
    }

    let ready = pods::roll(view, builder, pods, ApiServer, pending_steps, &rollout.ready);
    rollout.finished = builder.join(ready.values().copied().chain(rollout.finished), Edge::Needs);
    rollout.ready.extend(ready);
    rollout.previous = Some(pass.clone());
}

/// Updates the server from its observed state.
fn first_pass_step<'a>(
    view: View<'a>,
    pods: &StaticPods<'_>,
    node: NodeView<'a>,
    config: Option<&EncryptionConfig>,
) -> PendingStep<'a> {
    let (state, path) = (node.state, kubeadm::encryption_path(view.cluster));
    let mut step = pods::empty_step(node, ApiServer);
    let current = state
        .text(&path)
        .and_then(|text| EncryptionConfig::parse(text).ok())
        .map(|(config, _)| config);
    match config {
        Some(config) if current.as_ref() != Some(config) => {
            write_config(&mut step, node, &path, config)
        }
        Some(_) => step.ensure_mode(state, &path, Mode::PRIVATE),
        None => {}
    }
    let stale =
        config.is_some() && state.pods.get(&ApiServer).is_some_and(|at| state.is_newer(&path, *at));
    let restart = stale.then(|| format!("{ApiServer} runs with an older {path}"));
    pods::update_step(view, pods, node, ApiServer, flags(view, config), step, restart.as_deref())
}

/// Updates a server that the previous pass left up to date and healthy.
fn later_pass_step<'a>(
    view: View<'a>,
    pods: &StaticPods<'_>,
    node: NodeView<'a>,
    config: Option<&EncryptionConfig>,
) -> PendingStep<'a> {
    let path = kubeadm::encryption_path(view.cluster);
    let mut step =
        Step::on(node.name, TOPIC, format!("restart {ApiServer} for the next encryption pass"));
    match config {
        Some(config) => write_config(&mut step, node, &path, config),
        None => step.change(
            Action::Update,
            ApiServer.manifest_path(view.cluster),
            Detail::Notes(vec![format!("without --{FLAG}")]),
        ),
    }
    step.changes.iter_mut().for_each(|change| change.action = Action::Update);
    step.reasons = vec!["encryption at rest changes".into()];
    step.change(Action::Restart, format!("pod {ApiServer}"), Detail::None);
    step.operations.extend([
        Operation::StopPod(ApiServer),
        pods::write_manifest(view, node, ApiServer, flags(view, config)),
    ]);
    step.expect_anything();
    step.disruption = Some(Disruption { class: Class::ApiServer, repair: false });
    step.undo = Some(pods::undo(&step, ApiServer));
    PendingStep {
        node,
        step,
        after: pods.render_of(node).map(|render| (render, Edge::Needs)).into_iter().collect(),
    }
}

fn encryption_keys<'a>(
    view: View<'a>,
    builder: &mut Builder,
    transition: &Transition<'a>,
) -> Vec<StepId> {
    let load = Operation::LoadKeys { path: kubeadm::encryption_path(view.cluster) };
    let loads = transition
        .key_holders
        .iter()
        .map(|holder| Step::through(holder, TOPIC, "read the encryption keys").doing(load.clone()));
    let create = transition
        .new_key
        .clone()
        .map(|key| Step::local(TOPIC, "create an encryption key").doing(Operation::CreateKey(key)));
    let support =
        |step: Step| builder.add(step.kind(Kind::Support).because("an API server needs them"), []);
    loads.chain(create).map(support).collect()
}

fn mark_rewritten<'a>(
    view: View<'a>,
    builder: &mut Builder,
    transition: &Transition<'a>,
    rollout: &mut Rollout<'a>,
) {
    let rewritten = !transition.rewrite.is_empty();
    let mut marks = Vec::from_iter(rollout.finished);
    for node in view.control_plane() {
        if rewritten || node.state.text(REWRITTEN_PATH) != Some(&transition.marker) {
            let step = Step::on(node.name, TOPIC, "record how the stored objects are encrypted")
                .kind(Kind::Record);
            let step = step
                .because("no other key is needed any more")
                .doing(write_own(REWRITTEN_PATH, transition.marker.clone()));
            marks.push(builder.add(step, rollout.finished));
        }
    }
    rollout.finished = builder.join(marks, Edge::Needs);
}

fn drop_encryption_files<'a>(
    view: View<'a>,
    builder: &mut Builder,
    transition: &Transition<'a>,
    unused: Option<StepId>,
) {
    let path = kubeadm::encryption_path(view.cluster);
    for node in view.control_plane() {
        if !transition.rewrite.is_empty() || node.state.files.contains_key(&path) {
            let mut step = Step::on(node.name, TOPIC, "remove the encryption keys")
                .because("nothing is encrypted any more");
            step.remove(&path);
            builder.add(step.doing(Operation::Remove { path: REWRITTEN_PATH.into() }), unused);
        }
    }
}

struct Rollout<'a> {
    /// What each node's next step follows: its etcd member, or its last restart.
    ready: Ready<'a>,
    previous: Option<Pass<'a>>,
    /// Passes once the last pass is complete on every node.
    finished: Option<StepId>,
    /// The steps that output the keys.
    keys: Vec<StepId>,
}

/// Takes the flags that the cluster is not ready for out of kubeadm's manifest.
fn flags(view: View<'_>, config: Option<&EncryptionConfig>) -> FlagEdits {
    let dropped =
        [config.is_none().then_some(FLAG), kubelet_ca::awaited(view).map(|_| KUBELET_CA_FLAG)];
    FlagEdits(dropped.into_iter().flatten().map(|flag| (flag.into(), None)).collect())
}

fn write_config(step: &mut Step, node: NodeView<'_>, path: &str, config: &EncryptionConfig) {
    step.write(
        node.state,
        path,
        Mode::PRIVATE,
        Content::Encryption(config.clone()),
        Detail::Notes(config.describe()),
    );
}
