//! Static pods: their manifests, and restarts derived from what each container started with.

use std::collections::BTreeMap;

use super::planner::{NodeView, Planner};
use super::rollout::{Pace, PendingStep};
use super::{
    Action, Class, Content, Detail, Disruption, Edge, Expect, Kind, Operation, Step, StepId, Undo,
};
use crate::base::text::Text;
use crate::desired::{Component, Mode};
use crate::k8s::flags::FlagEdits;
use crate::state::Rendering;

pub(super) const TOPIC: &str = "control-plane";

/// By node: the step after which its component is healthy. Nodes with nothing to wait for have
/// no entry.
pub(super) type Ready<'a> = BTreeMap<&'a str, StepId>;

impl<'a> Planner<'a> {
    /// Manifests that could not be rendered while looking are rendered once kubeadm is there.
    pub(super) fn render_manifests(&mut self) {
        for site in self.control_plane() {
            let Some(input) = &site.setup.render else { continue };
            let kind = match site.state.rendering {
                Rendering::Unknown => Kind::Support,
                Rendering::Fresh(_) => Kind::Record,
                Rendering::Kept(_) | Rendering::Refused(_) => continue,
            };
            let step = Step::on(site.name, TOPIC, "render the manifests with kubeadm").kind(kind);
            let step = step
                .because("its configuration is new")
                .doing(Operation::RenderManifests(input.clone()));
            let mut needs = self.after_roles(site, &["kubeadm"]);
            needs.extend(self.progress[site.name].credentials);
            let id = self.add(step, needs);
            self.progress(site).render = (kind == Kind::Support).then_some(id);
        }
    }

    /// The manifest that the component should have, if kubeadm has rendered it yet.
    fn manifest(
        &self,
        site: NodeView<'_>,
        component: Component,
        flags: &FlagEdits,
    ) -> Option<Text> {
        let (Rendering::Kept(manifests) | Rendering::Fresh(manifests)) = &site.state.rendering
        else {
            return None;
        };
        manifests.get(&component).map(|manifest| flags.apply(manifest).into())
    }

    pub(super) fn write_manifest(
        &self,
        site: NodeView<'_>,
        component: Component,
        flags: FlagEdits,
    ) -> Operation {
        let path = component.manifest_path(self.cluster);
        let current = site.state.files.get(&path).and_then(|file| file.content.as_ref());
        let expect = current.map_or(Expect::Absent, |current| Expect::Content(current.digest));
        let content = self
            .manifest(site, component, &flags)
            .map_or(Content::Manifest { component, flags }, Content::Text);
        Operation::WriteFile { path, mode: Mode::PRIVATE, content, expect }
    }

    /// Completes `step`, which may already write files of the pod, into one that brings the pod up
    /// to date. It stays empty if the pod is. With `restart`, that is the reason to restart anyway.
    pub(super) fn pod_turn(
        &self,
        site: NodeView<'a>,
        component: Component,
        flags: FlagEdits,
        mut step: Step,
        restart: Option<&str>,
    ) -> PendingStep<'a> {
        let (state, progress) = (site.state, &self.progress[site.name]);
        let (pod, path) = (&site.setup.pods[&component], component.manifest_path(self.cluster));
        let started = state.pods.get(&component);
        for file in &pod.files {
            step.ensure_file(state, file);
        }

        let (current, wanted) = (state.text(&path), self.manifest(site, component, &flags));
        let differs = wanted.is_none() || wanted.as_deref() != current;
        let is_stale = |input: &&String| {
            progress.written.contains(*input)
                || started.is_some_and(|at| state.is_newer(input, *at))
        };
        let changed = differs.then_some(path.as_str()).or(step.written().next());
        let stale = changed.or(pod.inputs.iter().chain([&path]).find(is_stale).map(String::as_str));
        let Some(reason) = stale
            .map(|input| format!("{component} runs with an older {input}"))
            .or(restart.map(String::from))
        else {
            step.ensure_mode(state, &path, Mode::PRIVATE);
            return PendingStep { site, step, after: Vec::new() };
        };
        if differs {
            let before = current.unwrap_or_default().into();
            let detail =
                wanted.map_or(Detail::KnownAfterApply, |after| Detail::Text { before, after });
            step.reason(if current.is_some() {
                "the manifest differs from what kubeadm renders"
            } else {
                "the manifest is missing"
            });
            step.change(
                if current.is_some() { Action::Update } else { Action::Create },
                &path,
                detail,
            );
        }
        // kubelet replaces a pod only if its manifest means something else, which a changed
        // input does not; taking the manifest away first restarts it for certain.
        if current.is_some() || started.is_some() || site.is_healthy(component) {
            step.operations.push(Operation::StopPod(component));
        }
        step.operations.push(self.write_manifest(site, component, flags));
        if started.is_some() || site.is_healthy(component) {
            step.title = format!("restart {component}");
            step.reason(reason);
            step.change(Action::Restart, format!("pod {component}"), Detail::None);
            step.disruption =
                Some(Disruption { class: class(component), repair: !site.is_healthy(component) });
            // A member that failed one probe may be a healthy one, and a change for the worse would cost a vote.
            let may_work =
                site.is_healthy(component) || component == Component::Etcd && current.is_some();
            step.undo = may_work.then(|| undo(&step, component));
        } else {
            step.title = format!("start {component}");
            step.reason(format!("{component} is not running"));
            step.change(Action::Start, format!("pod {component}"), Detail::None);
        }

        let mut turn = PendingStep { site, step, after: Vec::new() };
        turn.wait_for(progress.render.into_iter().chain(progress.credentials), Edge::Needs);
        let edge = if state.is_active("kubelet") { Edge::After } else { Edge::Needs };
        turn.wait_for(
            self.after_roles(site, &["containerd", "kubelet", "kubeadm", "etcdctl"]),
            edge,
        );
        turn
    }

    pub(super) fn pod_step(site: NodeView<'_>, component: Component) -> Step {
        Step::on(
            site.name,
            if component == Component::Etcd { "etcd" } else { TOPIC },
            format!("correct the files of {component}"),
        )
    }

    /// Waits for a component that is down, after all that may bring it up.
    pub(super) fn await_healthy(
        &mut self,
        site: NodeView<'_>,
        component: Component,
        needs: impl IntoIterator<Item = StepId>,
    ) -> StepId {
        let step =
            Step { title: format!("wait for {component}"), ..Self::pod_step(site, component) }
                .kind(Kind::Wait);
        let id = self.add(
            step.because(format!("{component} is not healthy"))
                .doing(Operation::AwaitHealthy(component)),
            needs,
        );
        let mut repairs = self.after_roles(site, &["containerd", "kubelet", "kubeadm", "etcdctl"]);
        repairs.extend(self.progress[site.name].credentials);
        self.link(repairs, id, Edge::After);
        id
    }

    /// Starts what is down side by side, then restarts the rest one at a time. `earlier` is what
    /// each node's pod depends on.
    pub(super) fn roll_pods(
        &mut self,
        component: Component,
        turns: Vec<PendingStep<'a>>,
        earlier: &Ready<'a>,
    ) -> Ready<'a> {
        let (mut ready, mut restarts, mut repairs) = (Ready::new(), Vec::new(), Vec::new());
        for mut turn in turns {
            let site = turn.site;
            let dependency = earlier.get(site.name).copied();
            turn.wait_for(
                dependency,
                if site.is_healthy(component) { Edge::After } else { Edge::Needs },
            );
            if turn.step.disruption.is_some() {
                if component == Component::ApiServer {
                    turn.step
                        .operations
                        .insert(0, Operation::guard(component, self.cluster, site.node));
                }
                turn.step.operations.push(Operation::AwaitHealthy(component));
                restarts.push(turn);
                continue;
            }
            let start = (!turn.step.is_empty()).then(|| self.add_turn(turn));
            self.pod_steps.extend(start);
            if !site.is_healthy(component) {
                let wait = self.await_healthy(site, component, start);
                self.link(dependency, wait, Edge::After);
                ready.insert(site.name, wait);
                repairs.push(wait);
            }
        }
        self.extend_lane(repairs);
        restarts.sort_by_key(|turn| !turn.is_repair());

        let rolled = self.roll(restarts, Pace::OneByOne);
        self.pod_steps.extend(rolled.iter().map(|(_, id)| *id));
        ready.extend(rolled.iter().map(|(site, id)| (site.name, *id)));
        ready
    }

    /// The controller manager and the scheduler, of which one instance works and the others wait.
    pub(super) fn leader_elected(&mut self, component: Component, api_servers: &Ready<'a>) {
        let turn = |site| {
            self.pod_turn(
                site,
                component,
                FlagEdits::default(),
                Self::pod_step(site, component),
                None,
            )
        };
        let turns = self.control_plane().into_iter().map(turn).collect();
        self.roll_pods(component, turns, api_servers);
    }

    /// kubeadm's own files on the node follow the pods, so that they never describe a
    /// configuration that failed.
    pub(super) fn kubeadm_files(&mut self) {
        let pods = self.join(self.pod_steps.clone(), Edge::After);
        for site in self.control_plane() {
            let mut step = Step::on(site.name, TOPIC, "write kubeadm's configuration");
            for file in &site.setup.kubeadm_files {
                step.ensure_file(site.state, file);
            }
            if step.is_empty() {
                continue;
            }
            let is_own = |id: &StepId| self.plan.graph[*id].subject.as_deref() == Some(site.name);
            let id =
                self.add(step, self.pod_steps.iter().copied().filter(is_own).collect::<Vec<_>>());
            self.link(pods, id, Edge::After);
            self.progress(site).kubeadm_files = Some(id);
        }
    }
}

fn class(component: Component) -> Class {
    match component {
        Component::Etcd => Class::EtcdMember,
        Component::ApiServer => Class::ApiServer,
        Component::ControllerManager | Component::Scheduler => Class::Service,
    }
}

pub(super) fn undo(step: &Step, component: Component) -> Undo {
    Undo {
        before: vec![Operation::StopPod(component)],
        paths: step.written().map(String::from).collect(),
        after: vec![Operation::AwaitHealthy(component)],
    }
}
