//! Static pods: their manifests, and restarts derived from what each container started with.

use std::collections::BTreeMap;

use super::role_steps::RoleSteps;
use crate::base::text::Text;
use crate::desired::{BuiltInRole, Component, Mode};
use crate::k8s::flags::FlagEdits;
use crate::model::rotation::{Pass, signer_path};
use crate::model::{BuiltInUnit, SigningKey};
use crate::plan::builder::{Builder, Pace, PendingStep};
use crate::plan::topic::Topic;
use crate::plan::view::{NodeView, View};
use crate::plan::{
    Action, Class, Content, Detail, Disruption, Edge, Expect, Kind, Operation, Step, StepId, Undo,
};
use crate::state::Rendering;

pub const TOPIC: &str = Topic::ControlPlane.name();

/// By node: the step after which its component is healthy. Nodes with nothing to wait for have
/// no entry.
pub type Ready<'a> = BTreeMap<&'a str, StepId>;

/// Collects the static pods' steps during planning.
pub struct StaticPods<'r> {
    pub role_steps: &'r mut RoleSteps,
    /// Every step that touches a static pod.
    pub steps: Vec<StepId>,
    /// By node: the step that outputs the manifests, if they are not known yet.
    renders: BTreeMap<String, StepId>,
}

/// The static pods' steps, once all of them are planned.
pub struct ControlPlane {
    pub pod_steps: Vec<StepId>,
    /// By node: the step that writes kubeadm's configuration.
    pub kubeadm_files: BTreeMap<String, StepId>,
}

/// The roles without which no static pod starts.
const POD_ROLES: [BuiltInRole; 4] =
    [BuiltInRole::Containerd, BuiltInRole::Kubelet, BuiltInRole::Kubeadm, BuiltInRole::Etcdctl];

impl<'r> StaticPods<'r> {
    /// Manifests that could not be rendered during observation are rendered once kubeadm is there.
    pub fn render(view: View<'_>, builder: &mut Builder, role_steps: &'r mut RoleSteps) -> Self {
        let mut renders = BTreeMap::new();
        for node in view.control_plane() {
            let Some(input) = &node.setup.render else { continue };
            let kind = match node.state.rendering {
                Rendering::Unknown => Kind::Support,
                Rendering::Fresh(_) => Kind::Record,
                Rendering::Kept(_) | Rendering::Refused(_) => continue,
            };
            let step = Step::on(node.name, TOPIC, "render the manifests with kubeadm").kind(kind);
            let step = step
                .because("its configuration is new")
                .doing(Operation::RenderManifests(input.clone()));
            let mut needs = role_steps.after(node, &[BuiltInRole::Kubeadm]);
            needs.extend(role_steps.of(node).credentials);
            let id = builder.add(step, needs);
            renders.extend((kind == Kind::Support).then(|| (node.name.into(), id)));
        }
        Self { role_steps, steps: Vec::new(), renders }
    }

    pub fn render_of(&self, node: NodeView<'_>) -> Option<StepId> {
        self.renders.get(node.name).copied()
    }

    /// kubeadm's config files are written after the pods are updated, so they never describe a
    /// configuration that failed.
    pub fn write_kubeadm_files(self, view: View<'_>, builder: &mut Builder) -> ControlPlane {
        let all = builder.join(self.steps.clone(), Edge::After);
        let mut kubeadm_files = BTreeMap::new();
        for node in view.control_plane() {
            let mut step = Step::on(node.name, TOPIC, "write kubeadm's configuration");
            for file in &node.setup.kubeadm_files {
                step.ensure_file(node.state, file);
            }
            if step.is_empty() {
                continue;
            }
            let is_own = |id: &StepId| builder.step(*id).subject.as_deref() == Some(node.name);
            let id =
                builder.add(step, self.steps.iter().copied().filter(is_own).collect::<Vec<_>>());
            builder.link(all, id, Edge::After);
            kubeadm_files.insert(node.name.into(), id);
        }
        ControlPlane { pod_steps: self.steps, kubeadm_files }
    }
}

/// The manifest that the component should have, if kubeadm has rendered it yet.
fn manifest(node: NodeView<'_>, component: Component, flags: &FlagEdits) -> Option<Text> {
    let (Rendering::Kept(manifests) | Rendering::Fresh(manifests)) = &node.state.rendering else {
        return None;
    };
    manifests.get(&component).map(|manifest| flags.apply(manifest).into())
}

pub fn write_manifest(
    view: View<'_>,
    node: NodeView<'_>,
    component: Component,
    flags: FlagEdits,
) -> Operation {
    let path = component.manifest_path(view.cluster);
    let current = node.state.files.get(&path).and_then(|file| file.content.as_ref());
    let expect = current.map_or(Expect::Absent, |current| Expect::Content(current.digest));
    let content = manifest(node, component, &flags)
        .map_or(Content::Manifest { component, flags }, Content::Text);
    Operation::WriteFile { path, mode: Mode::PRIVATE, content, expect }
}

/// Completes `step`, which may already write files of the pod, into one that brings the pod up
/// to date. The cases:
/// - Manifest and inputs are current, and `restart` gives no reason: only modes are corrected.
/// - The pod runs or answers: it is stopped and started, with an undo if it may be working.
/// - Otherwise it is started.
pub fn update_step<'a>(
    view: View<'a>,
    pods: &StaticPods<'_>,
    node: NodeView<'a>,
    component: Component,
    flags: FlagEdits,
    mut step: Step,
    restart: Option<&str>,
) -> PendingStep<'a> {
    let (state, planned) = (node.state, pods.role_steps.of(node));
    let (pod, path) = (&node.setup.pods[&component], component.manifest_path(view.cluster));
    let started = state.pods.get(&component);
    for file in &pod.files {
        step.ensure_file(state, file);
    }

    let (current, wanted) = (state.text(&path), manifest(node, component, &flags));
    let differs = wanted.is_none() || wanted.as_deref() != current;
    let is_stale = |input: &&String| {
        planned.written.contains(*input) || started.is_some_and(|at| state.is_newer(input, *at))
    };
    let changed = differs.then_some(path.as_str()).or(step.written().next());
    let rotating = view.rotating_inputs(node, component);
    let stale = changed.or(pod
        .inputs
        .iter()
        .chain(&rotating)
        .chain([&path])
        .find(is_stale)
        .map(String::as_str));
    let Some(reason) = stale
        .map(|input| format!("{component} runs with an older {input}"))
        .or(restart.map(String::from))
    else {
        step.ensure_mode(state, &path, Mode::PRIVATE);
        return PendingStep { node, step, after: Vec::new() };
    };
    if differs {
        let before = current.unwrap_or_default().into();
        let detail = wanted.map_or(Detail::KnownAfterApply, |after| Detail::Text { before, after });
        step.reason(if current.is_some() {
            "the manifest differs from what kubeadm renders"
        } else {
            "the manifest is missing"
        });
        step.change(if current.is_some() { Action::Update } else { Action::Create }, &path, detail);
    }
    // kubelet restarts a static pod only when its spec changes, not when a mounted file does.
    // Removing the manifest first forces the restart.
    if current.is_some() || started.is_some() || node.is_healthy(component) {
        step.operations.push(Operation::StopPod(component));
    }
    step.operations.push(write_manifest(view, node, component, flags));
    if started.is_some() || node.is_healthy(component) {
        step.title = format!("restart {component}");
        step.reason(reason);
        step.change(Action::Restart, format!("pod {component}"), Detail::None);
        step.disruption =
            Some(Disruption { class: class(component), repair: !node.is_healthy(component) });
        // An etcd member that failed one probe may still be voting, so it gets an undo too.
        let may_work =
            node.is_healthy(component) || component == Component::Etcd && current.is_some();
        step.undo = may_work.then(|| undo(&step, component));
    } else {
        step.title = format!("start {component}");
        step.reason(format!("{component} is not running"));
        step.change(Action::Start, format!("pod {component}"), Detail::None);
    }

    let mut pending = PendingStep { node, step, after: Vec::new() };
    pending.wait_for(pods.render_of(node).into_iter().chain(planned.credentials), Edge::Needs);
    let edge = if state.is_active(BuiltInUnit::Kubelet.name()) { Edge::After } else { Edge::Needs };
    pending.wait_for(pods.role_steps.after(node, &POD_ROLES), edge);
    pending
}

pub fn empty_step(node: NodeView<'_>, component: Component) -> Step {
    Step::on(
        node.name,
        if component == Component::Etcd { Topic::Etcd.name() } else { TOPIC },
        format!("fix the files of {component}"),
    )
}

/// Waits for a component that is down, after every step that may repair it.
pub fn await_healthy(
    builder: &mut Builder,
    role_steps: &RoleSteps,
    node: NodeView<'_>,
    component: Component,
    needs: impl IntoIterator<Item = StepId>,
) -> StepId {
    let step = Step { title: format!("wait for {component}"), ..empty_step(node, component) }
        .kind(Kind::Wait);
    let id = builder.add(
        step.because(format!("{component} is not healthy"))
            .doing(Operation::AwaitHealthy(component)),
        needs,
    );
    let mut repairs = role_steps.after(node, &POD_ROLES);
    repairs.extend(role_steps.of(node).credentials);
    builder.link(repairs, id, Edge::After);
    id
}

/// Starts stopped pods in parallel, then restarts the rest one at a time. `earlier` is what
/// each node's pod depends on.
pub fn roll<'a>(
    view: View<'a>,
    builder: &mut Builder,
    pods: &mut StaticPods<'_>,
    component: Component,
    pending_steps: Vec<PendingStep<'a>>,
    earlier: &Ready<'a>,
) -> Ready<'a> {
    let (mut ready, mut restarts, mut repairs) = (Ready::new(), Vec::new(), Vec::new());
    for mut pending in pending_steps {
        let node = pending.node;
        let dependency = earlier.get(node.name).copied();
        pending.wait_for(
            dependency,
            if node.is_healthy(component) { Edge::After } else { Edge::Needs },
        );
        if pending.step.disruption.is_some() {
            if component == Component::ApiServer {
                pending
                    .step
                    .operations
                    .insert(0, Operation::guard(component, view.cluster, node.spec));
            }
            pending.step.operations.push(Operation::AwaitHealthy(component));
            restarts.push(pending);
            continue;
        }
        let start = (!pending.step.is_empty()).then(|| builder.add_pending(pending));
        pods.steps.extend(start);
        if !node.is_healthy(component) {
            let wait = await_healthy(builder, pods.role_steps, node, component, start);
            builder.link(dependency, wait, Edge::After);
            ready.insert(node.name, wait);
            repairs.push(wait);
        }
    }
    builder.extend_rollout(repairs);
    restarts.sort_by_key(|pending| !pending.is_repair());

    let rolled = builder.roll(restarts, Pace::OneByOne);
    pods.steps.extend(rolled.iter().map(|(_, id)| *id));
    ready.extend(rolled.iter().map(|(node, id)| (node.name, *id)));
    ready
}

/// Rolls out a leader-elected component: the controller manager or the scheduler.
pub fn roll_out<'a>(
    view: View<'a>,
    builder: &mut Builder,
    pods: &mut StaticPods<'_>,
    component: Component,
    api_servers: &Ready<'a>,
) {
    let flags = signer_flag(view, component);
    let pending = |node| {
        update_step(view, pods, node, component, flags.clone(), empty_step(node, component), None)
    };
    let pending_steps = view.control_plane().into_iter().map(pending).collect();
    roll(view, builder, pods, component, pending_steps, api_servers);
}

/// The controller manager does not start with a bundle as its signing certificate.
fn signer_flag(view: View<'_>, component: Component) -> FlagEdits {
    let is_needed = component == Component::ControllerManager
        && view.rotation(SigningKey::Kubernetes).is_some_and(|it| it.pass < Pass::Drop);
    let flag = || ("cluster-signing-cert-file".into(), Some(signer_path(&view.cluster.paths)));
    FlagEdits(is_needed.then(flag).into_iter().collect())
}

fn class(component: Component) -> Class {
    match component {
        Component::Etcd => Class::EtcdMember,
        Component::ApiServer => Class::ApiServer,
        Component::ControllerManager | Component::Scheduler => Class::Service,
    }
}

pub fn undo(step: &Step, component: Component) -> Undo {
    Undo {
        before: vec![Operation::StopPod(component)],
        paths: step.written().map(String::from).collect(),
        after: vec![Operation::AwaitHealthy(component)],
    }
}
