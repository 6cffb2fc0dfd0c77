//! The phases of a switch. Each is safe to repeat from its start.

use std::collections::BTreeSet;

use super::{Switch, TOPIC, webhooks};
use crate::base::diagnostic::Diagnostic;
use crate::desired::objects::ManifestSet;
use crate::desired::{BuiltInRole, Resource};
use crate::k8s::object::{NAMESPACE, ObjectId};
use crate::model::NetworkPlugin;
use crate::model::switch::{Phase, Pods, Progress};
use crate::plan::SwitchOperation::*;
use crate::plan::apply::api::Api;
use crate::plan::apply::{differences, manifests, network, ownership};
use crate::plan::builder::Builder;
use crate::plan::topic::Topic;
use crate::plan::view::{NodeView, View};
use crate::plan::{
    Action, Class, Content, Detail, Disruption, Expect, Kind, Lifecycle, NodeUpdate, Operation,
    ServiceAction, Step,
};
use crate::state::NodeObject;

impl Switch {
    /// Whether the switch applies this manifest set itself. A CNI may need these to start.
    pub(in crate::plan) fn applies(&self, set: &ManifestSet) -> bool {
        [Topic::KubeProxy.name(), "gateway-api", self.progress.to.plugin.name()]
            .contains(&set.name.as_str())
    }
}

struct Chain<'p, 'a> {
    view: View<'a>,
    builder: &'p mut Builder,
    switch: &'p Switch,
    host: &'a str,
    nodes: Vec<NodeView<'a>>,
}

impl Switch {
    /// The phases run after all steps planned so far, and before any later rollout.
    pub(in crate::plan) fn add_phases<'a>(
        &self,
        view: View<'a>,
        builder: &mut Builder,
        api: &Api<'a>,
    ) -> Result<(), Diagnostic> {
        let so_far = builder.steps_where(|step| matches!(step.kind, Kind::Change | Kind::Wait));
        builder.extend_rollout(so_far.into_iter().chain(api.up));
        let nodes = view.nodes(|node| node.roles.kubernetes());
        let mut chain = Chain { view, builder, switch: self, host: api.host, nodes };
        chain.announce();
        for phase in Phase::ALL.into_iter().filter(|phase| *phase >= self.progress.phase) {
            chain.begin(phase);
            match phase {
                Phase::Preparing => chain.stage_images(),
                Phase::WaitingForAgents => {
                    chain.on_all("wait until the node is reachable", Kind::Wait, Answer)
                }
                Phase::EnablingTargetCNI => chain.enable(),
                Phase::DisablingCurrentCNI => chain.disable()?,
                Phase::CleaningNodes => chain.clean(),
                Phase::WaitingTargetCNI => chain.start(),
                Phase::RestartingPods => chain.restart_pods(),
                Phase::Verifying => chain
                    .then([network::check_step(view, chain.host).because("the network is new")]),
                Phase::Completed => {}
            }
        }
        Ok(())
    }
}

impl<'a> Chain<'_, 'a> {
    /// The steps run in parallel, after all earlier ones.
    fn then(&mut self, steps: impl IntoIterator<Item = Step>) {
        self.builder.then_all(steps.into_iter().filter(|step| !step.is_empty()));
    }

    fn step(&self, title: impl Into<String>) -> Step {
        Step::through(self.host, TOPIC, title)
    }

    fn on_all(&mut self, title: &str, kind: Kind, operation: impl Into<Operation>) {
        let operation = operation.into();
        let is_disruptive = matches!(operation, Operation::Switch(Clean { .. }));
        let disruption =
            is_disruptive.then_some(Disruption { class: Class::Service, repair: false });
        let step = |node: &NodeView| Step {
            disruption: disruption.clone(),
            ..Step::on(node.name, TOPIC, title).kind(kind).doing(operation.clone())
        };
        self.then(Vec::from_iter(self.nodes.iter().map(step)));
    }

    fn target(&self) -> Option<&'a ManifestSet> {
        self.view.desired.bundle(self.switch.progress.to.plugin.name())
    }

    fn announce(&mut self) {
        let Switch { progress, workloads } = self.switch;
        if progress.phase <= Phase::RestartingPods {
            self.builder.notice(
                "Pods have no network from CleaningNodes until they have restarted. \
                 hostNetwork pods are not affected."
                    .into(),
            );
        }
        for controller in &workloads.gitops {
            self.builder.notice(format!(
                "{controller} runs in this cluster. If it manages the old CNI or a webhook, \
                 it will revert the changes: suspend it first."
            ));
        }
    }

    /// Records the phase. A resumed switch also reapplies the target CNI, which may have changed.
    fn begin(&mut self, phase: Phase) {
        let earlier = &self.switch.progress;
        // After RestartingPods, the webhooks are restored and need no tracking.
        let kept =
            if phase <= Phase::RestartingPods { earlier.webhooks.clone() } else { Vec::new() };
        let note = Progress { phase, webhooks: kept.clone(), ..earlier.clone() }.note();
        let mut step =
            self.step(format!("phase {phase}")).doing(Operation::ApplyObjects(vec![note]));
        let is_first = phase == earlier.phase;
        if is_first {
            step.reason(format!("the CNI changes from {} to {}", earlier.from, earlier.to));
            step.hazard = Some("switches the pod network");
            step = webhooks::fail_open(step, &kept);
            // Patch the webhooks first: one that is down would reject the ConfigMap update.
            if earlier.has_begun() {
                step.operations.rotate_left(1);
            }
        }
        self.then([step]);
        if is_first && phase > Phase::EnablingTargetCNI {
            self.apply_target();
        }
    }

    fn stage_images(&mut self) {
        if let Some(set) = self.target().filter(|set| !set.images.is_empty()) {
            self.on_all(
                &format!("pull the images of {}", set.name),
                Kind::Change,
                Operation::Lifecycle(Lifecycle::PullImages(set.images.iter().cloned().collect())),
            );
        }
    }

    fn enable(&mut self) {
        if self.target().is_some() {
            let to = self.switch.progress.to;
            self.then([self
                .step(format!("keep {to} off the nodes until they are clean"))
                .doing(Hold(Some(to)).into())]);
        }
        self.apply_target();
    }

    fn apply_target(&mut self) {
        for set in self.view.desired.bundles.iter().filter(|set| self.switch.applies(set)) {
            let differences = differences::find(self.view, self.builder, set);
            self.then([manifests::apply_step(self.view, set, self.host, &differences, false).0]);
        }
    }

    fn disable(&mut self) -> Result<(), Diagnostic> {
        let own = self.target().into_iter().flat_map(|set| &set.objects).map(ObjectId::of);
        let agents =
            self.view.stale_objects().into_iter().chain(own).filter(|id| id.kind == "DaemonSet");
        // Any other add-on that has left the inventory cannot stop until it has a network again.
        let plugins =
            [self.switch.progress.from, self.switch.progress.to].map(|it| it.plugin.name());
        let agents = agents.filter(|id| plugins.iter().any(|plugin| id.name.contains(plugin)));
        let operations = agents.map(|id| AwaitNoPods(id).into()).collect();
        let wait =
            Step { operations, ..self.step("wait for the CNI agents to stop").kind(Kind::Wait) };
        let prune = manifests::prune_step(self.view, self.builder, self.host);
        self.then([prune]);
        self.then([wait]);
        let leftovers =
            self.nodes.iter().map(|node| ownership::leftovers_step(self.view, self.builder, *node));
        let leftovers = leftovers.collect::<Result<Vec<_>, _>>()?;
        self.then(leftovers);
        Ok(())
    }

    fn clean(&mut self) {
        let Progress { from, to, .. } = self.switch.progress;
        let title = format!("remove the links, routes, rules and files of {from}");
        self.on_all(&title, Kind::Change, Clean { from: from.plugin, to: to.plugin });
        let mut step =
            self.step("mark the old pods and clean the Node objects").doing(MarkOldPods.into());
        let nodes = self.view.observed.api.iter().flat_map(|api| &api.nodes);
        step.operations.extend(
            nodes
                .filter_map(|(name, object)| self.clean_node_object(name, object))
                .map(Operation::UpdateNode),
        );
        self.then([step]);
    }

    /// Removes the old CNI's taints and condition even if unobserved: it may set them as it stops.
    fn clean_node_object(&self, name: &str, object: &NodeObject) -> Option<NodeUpdate> {
        let from = self.switch.progress.from.plugin.description();
        // Only an agent writes to Node objects.
        from.daemon_set?;
        let prefixes = || NetworkPlugin::all().flat_map(|it| it.description().node_annotations);
        let is_mark = |key: &&String| prefixes().any(|prefix| key.starts_with(prefix));
        Some(NodeUpdate {
            node: name.into(),
            annotations: object
                .annotations
                .keys()
                .filter(is_mark)
                .map(|key| (key.clone(), None))
                .collect(),
            remove_taints: from.node_taints.iter().map(ToString::to_string).collect(),
            conditions: [("NetworkUnavailable".into(), None)].into(),
            ..NodeUpdate::default()
        })
    }

    fn start(&mut self) {
        let to = self.switch.progress.to;
        let mut wait = self.step(format!("wait for {to}")).kind(Kind::Wait);
        let mut release = self.step(format!("let {to} start")).doing(Hold(None).into());
        match self.target() {
            Some(set) => {
                self.then([release]);
                self.on_all(
                    &format!("wait until {} has configured the node", set.name),
                    Kind::Wait,
                    AwaitConfiguration(to.plugin),
                );
                let workloads =
                    set.objects.iter().map(ObjectId::of).filter(|id| id.kind == "DaemonSet");
                wait.operations.extend(workloads.map(Operation::AwaitRollout));
            }
            None => {
                // A switch that is being reverted may have left the hold label.
                release.kind = Kind::Support;
                self.then(Vec::from_iter(
                    self.nodes.iter().map(|node| self.start_bridge(*node)).chain([release]),
                ));
            }
        }
        wait.operations
            .extend(self.nodes.iter().map(|node| Operation::AwaitReady { node: node.name.into() }));
        self.then([wait]);
    }

    /// Cleaning the nodes invalidated the role's observed state, so everything is written again.
    fn start_bridge(&self, node: NodeView<'_>) -> Step {
        let mut step = Step::on(node.name, TOPIC, format!("start {}", self.switch.progress.to));
        for resource in
            node.setup.built_in(BuiltInRole::Network).iter().flat_map(|role| &role.resources)
        {
            match resource {
                Resource::File(file) => {
                    step.change(Action::Create, &file.path, Detail::None);
                    let (path, mode, content) =
                        (file.path.clone(), file.mode, Content::Text(file.content.clone()));
                    step.operations.push(Operation::WriteFile {
                        path,
                        mode,
                        content,
                        expect: Expect::Anything,
                    });
                }
                Resource::Service(service) => {
                    let name = &service.name;
                    step.change(Action::Start, format!("service {name}"), Detail::None);
                    let act = |action| Operation::Service { name: name.clone(), action };
                    let wait = Operation::AwaitService {
                        name: name.clone(),
                        check: service.check.clone(),
                        settle: false,
                    };
                    step.operations.extend([
                        act(ServiceAction::Retire),
                        act(ServiceAction::Enable),
                        act(ServiceAction::Restart),
                        wait,
                    ]);
                }
                _ => {}
            }
        }
        step
    }

    fn restart_pods(&mut self) {
        let Switch { progress, workloads } = self.switch;
        let dns = Pods { namespace: NAMESPACE.into(), selector: "k8s-app=kube-dns".into() };
        self.then([self.step("restart DNS").doing(ReplacePods(Some(dns)).into())]);
        let serving: BTreeSet<_> =
            progress.webhooks.iter().filter_map(|webhook| webhook.pods.clone()).collect();
        let restart = |pods: Pods| {
            self.step(format!("restart the webhook {} in {}", pods.selector, pods.namespace))
                .doing(ReplacePods(Some(pods)).into())
        };
        self.then(Vec::from_iter(serving.into_iter().map(restart)));
        self.then([webhooks::restore(self.step("restore the webhooks"), &progress.webhooks)]);

        let mut step = self.step("restart the other pods").doing(ReplacePods(None).into());
        let mut bare = Vec::new();
        for pod in &workloads.pods {
            let name = format!("{}/{}", pod.namespace, pod.name);
            step.change(Action::Restart, format!("Pod {name}"), Detail::None);
            bare.extend((!pod.has_controller).then_some(name));
        }
        if !bare.is_empty() {
            self.builder.notice(format!(
                "These pods have no controller, so they restart in place, \
                 and terminate if their restartPolicy is Never: {}.",
                bare.join(", ")
            ));
        }
        self.then([step]);
        self.on_all(
            "restart pods without a controller, and let the old pods terminate",
            Kind::Change,
            RenewSandboxes,
        );
    }
}
