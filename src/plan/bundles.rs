//! Bundles of objects: each is applied after those that it follows, and then waited for.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::differences::{self, Difference};
use super::objects::Api;
use super::planner::{Planner, unseen};
use super::{Action, Detail, Edge, Kind, Operation, Step, StepId, Undo};
use crate::desired::objects::ManifestSet;
use crate::k8s::object::{ObjectId, items};
use crate::model::NetworkPlugin;

impl<'a> Planner<'a> {
    /// Returns the steps that apply them.
    pub(super) fn bundles(
        &mut self,
        api: &Api<'_>,
        control_plane_ready: &[StepId],
        wanted: impl Fn(&ManifestSet) -> bool,
    ) -> Vec<StepId> {
        let pods = self.join(self.pod_steps.clone(), Edge::Needs);
        // Its pods may be waiting for any node's repair.
        let of_nodes = self.plan.steps().filter(|(_, step)| step.subject.is_some());
        let nodes = self.join(Vec::from_iter(of_nodes.map(|(id, _)| id)), Edge::After);
        let (mut done, mut applies) = (BTreeMap::new(), Vec::new());
        for bundle in self.desired.bundles.iter().filter(|bundle| wanted(bundle)) {
            let mut earlier: Vec<_> =
                bundle.after.iter().filter_map(|name| done.get(&**name).copied()).collect();
            earlier
                .extend(api.up.into_iter().chain(self.lane.filter(|_| !self.plan.first_install)));
            // Scheduled earlier, all replicas would land on whichever node is Ready first.
            earlier.extend(control_plane_ready.iter().filter(|_| bundle.name == "coredns"));

            let can_run = self.can_run(bundle);
            let (late, early): (Vec<_>, Vec<_>) = self
                .differences(bundle)
                .into_iter()
                .partition(|it| is_behind_webhook(bundle, &it.id));
            let (step, waits) = self.apply_step(bundle, api.host, &early, can_run);
            // The ConfigMap that describes the control plane changes once the control plane has.
            let needs = pods
                .filter(|_| bundle.name == "kubeadm")
                .into_iter()
                .chain(self.api_from_scratch(api));
            let applied = (!step.is_empty()).then(|| self.add(step, needs));
            let healthy = (can_run && !waits.is_empty()).then(|| {
                let step =
                    Step::through(api.host, &bundle.name, format!("wait for {}", bundle.name));
                let step = Step { operations: waits, ..step.kind(Kind::Wait) };
                self.add(step.because("it is not healthy yet"), applied)
            });
            let configured = self.configure(bundle, api.host, &late, applied);
            for id in [applied, healthy, configured].into_iter().flatten() {
                self.link(
                    earlier.iter().copied().chain(nodes.filter(|_| Some(id) != applied)),
                    id,
                    Edge::After,
                );
                earlier = vec![id];
                done.insert(bundle.name.as_str(), id);
            }
            if let Some(notice) = bundle.notice.clone().filter(|_| applied.is_some()) {
                self.notice(notice);
            }
            applies.extend(applied);
        }
        applies
    }

    /// The step that applies the differences, and what is left to wait for after it.
    pub(super) fn apply_step(
        &self,
        bundle: &ManifestSet,
        host: &str,
        differences: &[Difference<'_>],
        can_run: bool,
    ) -> (Step, Vec<Operation>) {
        let api = self.observed.api.as_ref();
        let title = format!("apply the objects of {}", bundle.name);
        let mut step = differences::step(Step::through(host, &bundle.name, title), differences);
        let changed: BTreeSet<_> = differences.iter().map(|it| &it.id).collect();
        let (mut rollouts, mut waits) = (Vec::new(), Vec::new());
        for id in bundle.objects.iter().filter(|object| rolls(object)).map(ObjectId::of) {
            let is_settled = api
                .is_some_and(|api| api.objects.contains_key(&id) && !api.unsettled.contains(&id));
            match (is_settled, changed.contains(&id)) {
                (true, true) if can_run => rollouts.push(Operation::AwaitRollout(id)),
                (true, false) => {}
                _ => waits.push(Operation::AwaitRollout(id)),
            }
        }
        for condition @ (id, name) in &bundle.conditions {
            if changed.contains(id) || api.is_none_or(|api| !api.conditions.contains(condition)) {
                waits.push(Operation::AwaitCondition {
                    object: id.clone(),
                    condition: name.clone(),
                });
            }
        }
        // Kubernetes replaces the pods one by one; if one stays down, the old objects come back.
        if !rollouts.is_empty() {
            let kept = differences.iter().filter(|it| !it.is_replaced && !it.id.is_foundation());
            let previous =
                Operation::ApplyObjects(kept.filter_map(|it| it.live.cloned()).collect());
            step.operations.extend(rollouts.clone());
            step.undo = Some(Undo {
                after: [previous].into_iter().chain(rollouts).collect(),
                ..Undo::default()
            });
        }
        (step, waits)
    }

    /// Applies what the bundle's own webhook must see, and so has to wait for it.
    fn configure(
        &mut self,
        bundle: &ManifestSet,
        host: &str,
        late: &[Difference<'_>],
        applied: Option<StepId>,
    ) -> Option<StepId> {
        if late.is_empty() {
            return None;
        }
        if !self.has_place(bundle) {
            self.notice(format!("{}'s settings wait until a node can run its pods.", bundle.name));
            return None;
        }
        let step =
            Step::through(host, &bundle.name, format!("apply the settings of {}", bundle.name));
        Some(self.add(differences::step(step, late), applied))
    }

    /// Whether a wait for the bundle's pods can end. One on a node that is down would never.
    fn can_run(&self, bundle: &ManifestSet) -> bool {
        let mut nodes = self.observed.api.iter().flat_map(|api| &api.nodes);
        self.has_place(bundle)
            && unseen(self.cluster, self.observed, |roles| roles.kubernetes()).is_empty()
            && !nodes.any(|(name, node)| !node.ready && !self.observed.nodes.contains_key(name))
    }

    fn has_place(&self, bundle: &ManifestSet) -> bool {
        (bundle.name == "kube-proxy" || self.has_network())
            && (bundle.tolerates_gates || self.has_open_node())
    }

    /// One that the operator installs exists once a node is Ready.
    pub(super) fn has_network(&self) -> bool {
        let mut nodes = self.observed.api.iter().flat_map(|api| api.nodes.values());
        self.cluster.network.fabric.plugin != NetworkPlugin::None || nodes.any(|node| node.ready)
    }

    /// What the records list and no bundle has any more.
    pub(super) fn stale_objects(&self) -> BTreeSet<ObjectId> {
        let wanted: BTreeSet<_> =
            self.desired.objects().map(|it| ObjectId::of(it).unversioned()).collect();
        let records = self.observed.nodes.values().filter_map(|state| state.record.as_ref());
        let owned = records.flat_map(|record| &record.owned.objects);
        owned.filter(|id| !wanted.contains(&id.unversioned())).cloned().collect()
    }

    /// Empty if there is nothing to delete.
    pub(super) fn prune_step(&mut self, host: &str) -> Step {
        let (kept, stale): (Vec<_>, Vec<_>) =
            self.stale_objects().into_iter().partition(ObjectId::may_hold_data);
        if !kept.is_empty() {
            let names: Vec<_> = kept.iter().map(ToString::to_string).collect();
            self.notice(format!(
                "These stay, as data may go with them; delete them when you are sure: {}.",
                names.join(", ")
            ));
        }
        let mut step = Step::through(host, "cleanup", "delete objects that left the inventory")
            .because("no setting asks for them");
        stale.iter().for_each(|id| step.change(Action::Remove, id.to_string(), Detail::None));
        // A custom object's finalizer needs its controller, and a webhook without its pods blocks others.
        let rank = |id: &ObjectId| (!id.kind.ends_with("WebhookConfiguration"), id.is_built_in());
        let mut waves = BTreeMap::<_, Vec<_>>::new();
        stale.into_iter().for_each(|id| waves.entry(rank(&id)).or_default().push(id));
        step.operations.extend(waves.into_values().map(Operation::DeleteObjects));
        step
    }

    /// After the new objects are there, and without waiting for pods that the old ones may block.
    pub(super) fn prune(&mut self, api: &Api<'_>, applies: Vec<StepId>) {
        let step = self.prune_step(api.host);
        if step.is_empty() {
            return;
        }

        let id = self.add(step, applies);
        self.link(api.up.into_iter().chain(self.lane), id, Edge::After);
    }
}

fn rolls(object: &Value) -> bool {
    ObjectId::of(object).is_workload() && object["spec"]["updateStrategy"]["type"] != "OnDelete"
}

fn is_behind_webhook(bundle: &ManifestSet, id: &ObjectId) -> bool {
    let rules = bundle
        .objects
        .iter()
        .flat_map(|it| items(&it["webhooks"]))
        .flat_map(|it| items(&it["rules"]));
    !id.is_built_in()
        && rules.flat_map(|rule| items(&rule["apiGroups"])).any(|group| group == id.group())
}
