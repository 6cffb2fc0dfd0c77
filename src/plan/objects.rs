//! Objects in the API, compared by the server's own dry run.

use std::collections::BTreeSet;

use super::planner::{Planner, unseen};
use super::pods::{self, Ready};
use super::{Action, Detail, Edge, Kind, Operation, Step, StepId, Undo};
use crate::desired::Component;
use crate::desired::objects::{self, Bundle};
use crate::object::ObjectId;
use crate::yaml;

/// The API, as later steps rely on it.
pub(super) struct Api<'a> {
    /// The node whose kubectl they use.
    pub host: &'a str,
    /// Passes once the API answers through the endpoint and no API server is left to restart.
    pub up: Option<StepId>,
}

impl<'a> Planner<'a> {
    /// Any control-plane node would do; one that works now is the best bet.
    pub(super) fn api_host(&self) -> &'a str {
        let best = self
            .control_plane()
            .into_iter()
            .min_by_key(|site| !site.is_healthy(Component::ApiServer));
        best.expect("admission lets no plan start without a control-plane node").name
    }

    pub(super) fn api(&mut self, servers: &Ready<'a>) -> Api<'a> {
        let host = self.api_host();
        let site = self.sites(|node| node.name == host)[0];
        let mut earlier: Vec<_> =
            servers.values().copied().chain(self.progress[host].credentials).collect();
        earlier.extend(self.after_roles(site, &["kubeadm", "preinstall"]));
        for balancer in self.sites(|node| node.roles.load_balancer) {
            earlier.extend(self.after_roles(balancer, &["load-balancer"]));
        }
        for site in self.control_plane() {
            earlier.extend(self.after_roles(site, &["kube-vip"]));
        }
        let mut up = self.join(earlier, Edge::After);
        if self.observed.api.is_none() {
            let step = Step::through(host, pods::TOPIC, "wait for the API at its endpoint")
                .kind(Kind::Wait);
            let wait = self.add(
                step.because("the API does not answer").doing(Operation::AwaitEndpoint),
                servers.get(host).copied(),
            );
            self.link(up, wait, Edge::After);
            up = Some(wait);
        }
        Api { host, up }
    }

    pub(super) fn objects(&mut self, api: &Api<'_>, control_plane_ready: &[StepId]) {
        self.prepare_joins(api);
        let pods = self.join(self.pod_steps.clone(), Edge::Needs);
        let mut applies = Vec::new();
        for bundle in &self.desired.bundles {
            let (step, workloads) = self.apply_bundle(bundle, api.host);
            if step.is_empty() {
                self.await_workloads(bundle, &workloads, api, None);
                continue;
            }
            // The ConfigMap that describes the control plane changes once the control plane has.
            let id = self.add(
                step,
                pods.filter(|_| bundle.name == "kubeadm")
                    .into_iter()
                    .chain(self.api_from_scratch(api)),
            );
            self.link(
                api.up.into_iter().chain(self.lane.filter(|_| !self.plan.first_install)),
                id,
                Edge::After,
            );
            // Scheduled earlier, all replicas would land on whichever node is Ready first.
            self.link(
                control_plane_ready.iter().copied().filter(|_| bundle.name == "coredns"),
                id,
                Edge::After,
            );
            self.await_workloads(bundle, &workloads, api, Some(id));
            applies.push(id);
        }
        self.prune(api, applies);
    }

    /// What a step needs, as opposed to follows, when there is no API yet.
    fn api_from_scratch(&self, api: &Api<'_>) -> Option<StepId> {
        api.up.filter(|_| self.observed.api.is_none())
    }

    fn prepare_joins(&mut self, api: &Api<'_>) {
        let live = self.observed.api.as_ref().map(|state| &state.objects);
        let is_current = |id: &ObjectId| {
            live.and_then(|live| live.get(id)).is_some_and(|object| {
                let kubeconfig = object["data"]["kubeconfig"].as_str().unwrap_or_default();
                *id != objects::cluster_info()
                    || kubeconfig.contains(&format!("{}\n", self.cluster.endpoint.url()))
            })
        };
        let mut step = Step::through(
            api.host,
            pods::TOPIC,
            "let kubeadm grant admins and joining nodes their rights",
        );
        for id in objects::join_objects().iter().filter(|id| !is_current(id)) {
            step.change(Action::Create, id.to_string(), Detail::KnownAfterApply);
        }
        if !step.changes.is_empty() {
            let needs =
                self.progress[api.host].kubeadm_files.into_iter().chain(self.api_from_scratch(api));
            let id = self
                .add(step.because("an object is missing").doing(Operation::PrepareJoins), needs);
            self.link(api.up, id, Edge::After);
        }
    }

    /// The step, and the workloads that are left to wait for after it.
    fn apply_bundle(&self, bundle: &Bundle, host: &str) -> (Step, Vec<ObjectId>) {
        let api = self.observed.api.as_ref();
        let mut step =
            Step::through(host, bundle.name, format!("apply the objects of {}", bundle.name));
        let (mut changed, mut previous, mut updated, mut waiting) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for object in &bundle.objects {
            let id = ObjectId::of(object);
            let live = api.and_then(|api| api.objects.get(&id));
            let applied = api
                .and_then(|api| api.applied.get(&id))
                .filter(|_| live.is_some())
                .unwrap_or(object);
            if live == Some(applied) {
                waiting.extend(api.is_some_and(|api| api.unsettled.contains(&id)).then_some(id));
                continue;
            }
            let (action, reason) = match live {
                Some(_) => (Action::Update, "an object differs from the inventory"),
                None if api.is_none() && !self.plan.first_install => {
                    (Action::Update, "the API is down, so its objects are unknown")
                }
                None => (Action::Create, "an object is missing"),
            };
            let before = live.map(yaml::to_string).unwrap_or_default();
            step.reason(reason);
            step.change(
                action,
                id.to_string(),
                Detail::Text { before, after: yaml::to_string(applied) },
            );
            changed.push(object.clone());
            previous.extend(live.cloned());
            let is_settled = live.is_some() && api.is_some_and(|api| !api.unsettled.contains(&id));
            if id.is_workload() {
                if is_settled && self.all_nodes_answer() {
                    updated.push(id)
                } else {
                    waiting.push(id)
                }
            }
        }
        step.operations.extend((!changed.is_empty()).then_some(Operation::ApplyObjects(changed)));
        // Kubernetes replaces the pods one by one; if one stays down, the old objects come back.
        if !updated.is_empty() {
            let waits = || updated.iter().cloned().map(Operation::AwaitRollout);
            step.operations.extend(waits());
            step.undo = Some(Undo {
                after: [Operation::ApplyObjects(previous)].into_iter().chain(waits()).collect(),
                ..Undo::default()
            });
        }
        (step, waiting)
    }

    fn await_workloads(
        &mut self,
        bundle: &Bundle,
        workloads: &[ObjectId],
        api: &Api<'_>,
        applied: Option<StepId>,
    ) {
        if workloads.is_empty() || !self.all_nodes_answer() {
            return;
        }
        let mut step = Step::through(api.host, bundle.name, format!("wait for {}", bundle.name))
            .kind(Kind::Wait);
        step.operations.extend(workloads.iter().cloned().map(Operation::AwaitRollout));
        let id = self.add(step.because("its pods are not all ready"), applied);
        // Its pods may be waiting for any node's repair.
        let of_nodes = self
            .plan
            .steps()
            .filter(|(_, step)| step.subject.is_some())
            .map(|(id, _)| id)
            .collect::<Vec<_>>();
        self.link(of_nodes.into_iter().chain(api.up), id, Edge::After);
    }

    /// A pod on a node that is down would hold a rollout up for good.
    fn all_nodes_answer(&self) -> bool {
        let strays = self.observed.api.iter().flat_map(|api| &api.nodes);
        unseen(self.cluster, self.observed, |roles| roles.kubernetes()).is_empty()
            && !strays
                .into_iter()
                .any(|(name, node)| !node.ready && !self.observed.nodes.contains_key(name))
    }

    fn prune(&mut self, api: &Api<'_>, applies: Vec<StepId>) {
        let wanted: BTreeSet<_> = self
            .desired
            .bundles
            .iter()
            .flat_map(|bundle| &bundle.objects)
            .map(ObjectId::of)
            .collect();
        let records = self.observed.nodes.values().filter_map(|state| state.record.as_ref());
        let stale: BTreeSet<_> =
            records.flat_map(|record| record.owned.objects.difference(&wanted)).cloned().collect();
        if stale.is_empty() {
            return;
        }
        let mut step = Step::through(api.host, "cleanup", "delete objects that left the inventory")
            .because("no setting asks for them");
        stale.iter().for_each(|id| step.change(Action::Remove, id.to_string(), Detail::None));
        let id =
            self.add(step.doing(Operation::DeleteObjects(stale.into_iter().collect())), applies);
        self.link(api.up, id, Edge::After);
    }
}
