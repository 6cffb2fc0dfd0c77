//! Applies each manifest set after its dependencies, and waits for it to become healthy.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::api::Api;
use super::differences::{self, Difference};
use super::pods::ControlPlane;
use super::{gates, multus};
use crate::desired::objects::ManifestSet;
use crate::k8s::object::{ObjectId, items};
use crate::plan::builder::Builder;
use crate::plan::topic::Topic;
use crate::plan::view::View;
use crate::plan::{Action, Detail, Edge, Kind, Operation, Step, StepId, Undo};

/// The steps that apply the objects of the CNI and the add-ons.
pub struct Applied(Vec<StepId>);

pub fn apply(
    view: View<'_>,
    builder: &mut Builder,
    api: &Api<'_>,
    control_plane: &ControlPlane,
    control_plane_ready: &[StepId],
    wanted: impl Fn(&ManifestSet) -> bool,
) -> Applied {
    let pods = builder.join(control_plane.pod_steps.clone(), Edge::Needs);
    // Its pods may be waiting for any node's repair.
    let nodes = builder.join(builder.steps_where(|step| step.subject.is_some()), Edge::After);
    let (mut done, mut applies) = (BTreeMap::new(), Vec::new());
    for set in view.desired.bundles.iter().filter(|set| wanted(set)) {
        let mut earlier: Vec<_> =
            set.after.iter().filter_map(|name| done.get(&**name).copied()).collect();
        earlier.extend(
            api.up.into_iter().chain(builder.rollout_tail().filter(|_| !view.first_install)),
        );
        // Scheduled earlier, all replicas would land on whichever node is Ready first.
        earlier.extend(control_plane_ready.iter().filter(|_| set.name == Topic::Coredns));

        let can_run = can_run(view, set);
        let (late, early): (Vec<_>, Vec<_>) = differences::find(view, builder, set)
            .into_iter()
            .partition(|it| is_behind_webhook(set, &it.id));
        let (step, waits) = apply_step(view, set, api.host, &early, can_run);
        // The ConfigMap that describes the control plane changes once the control plane has.
        let needs = pods.filter(|_| set.name == Topic::Kubeadm).into_iter().chain(api.first_up);
        let applied = (!step.is_empty()).then(|| builder.add(step, needs));
        let healthy = (can_run && !waits.is_empty()).then(|| {
            let step = Step::through(api.host, &set.name, format!("wait for {}", set.name));
            let step = Step { operations: waits, ..step.kind(Kind::Wait) };
            builder.add(step.because("it is not healthy yet"), applied)
        });
        let configured = configure(view, builder, set, api.host, &late, applied);
        for id in [applied, healthy, configured].into_iter().flatten() {
            builder.link(
                earlier.iter().copied().chain(nodes.filter(|_| Some(id) != applied)),
                id,
                Edge::After,
            );
            earlier = vec![id];
            done.insert(set.name.as_str(), id);
        }
        if let Some(notice) = set.notice.clone().filter(|_| applied.is_some()) {
            builder.notice(notice);
        }
        applies.extend(applied);
    }
    Applied(applies)
}

/// The step that applies the differences, and what is left to wait for after it.
pub fn apply_step(
    view: View<'_>,
    set: &ManifestSet,
    host: &str,
    differences: &[Difference<'_>],
    can_run: bool,
) -> (Step, Vec<Operation>) {
    let api = view.observed.api.as_ref();
    let title = format!("apply the {} manifests", set.name);
    let mut step = differences::step(Step::through(host, &set.name, title), differences);
    let changed: BTreeSet<_> = differences.iter().map(|it| &it.id).collect();
    let (mut rollouts, mut waits) = (Vec::new(), Vec::new());
    for id in set.objects.iter().filter(|object| rolls(object)).map(ObjectId::of) {
        let is_settled =
            api.is_some_and(|api| api.objects.contains_key(&id) && !api.unsettled.contains(&id));
        match (is_settled, changed.contains(&id)) {
            (true, true) if can_run => rollouts.push(Operation::AwaitRollout(id)),
            (true, false) => {}
            _ => waits.push(Operation::AwaitRollout(id)),
        }
    }
    for condition @ (id, name) in &set.conditions {
        if changed.contains(id) || api.is_none_or(|api| !api.conditions.contains(condition)) {
            waits.push(Operation::AwaitCondition { object: id.clone(), condition: name.clone() });
        }
    }
    // Kubernetes replaces the pods one by one; if one stays down, the old objects come back.
    if !rollouts.is_empty() {
        let kept = differences.iter().filter(|it| !it.is_replaced && !it.id.is_foundation());
        let previous = Operation::ApplyObjects(kept.filter_map(|it| it.live.cloned()).collect());
        step.operations.extend(rollouts.clone());
        step.undo = Some(Undo {
            after: [previous].into_iter().chain(rollouts).collect(),
            ..Undo::default()
        });
    }
    (step, waits)
}

/// Applies the custom resources that the set's own webhook admits, once the webhook is up.
fn configure(
    view: View<'_>,
    builder: &mut Builder,
    set: &ManifestSet,
    host: &str,
    late: &[Difference<'_>],
    applied: Option<StepId>,
) -> Option<StepId> {
    if late.is_empty() {
        return None;
    }
    if !is_schedulable(view, set) {
        builder.notice(format!(
            "{}'s custom resources are deferred until a node can run its pods.",
            set.name
        ));
        return None;
    }
    let step = Step::through(host, &set.name, format!("apply the {} custom resources", set.name));
    Some(builder.add(differences::step(step, late), applied))
}

/// Whether the set's pods can all become ready. With a node down, the wait would time out.
fn can_run(view: View<'_>, set: &ManifestSet) -> bool {
    let mut nodes = view.observed.api.iter().flat_map(|api| &api.nodes);
    is_schedulable(view, set)
        && view.unseen(|roles| roles.kubernetes()).is_empty()
        && !nodes.any(|(name, node)| !node.ready && !view.observed.nodes.contains_key(name))
}

fn is_schedulable(view: View<'_>, set: &ManifestSet) -> bool {
    (set.name == Topic::KubeProxy || view.has_network())
        && (set.tolerates_gates || gates::has_open_node(view))
}

/// Empty if there is nothing to delete.
pub fn prune_step(view: View<'_>, builder: &mut Builder, host: &str) -> Step {
    let (kept, stale): (Vec<_>, Vec<_>) =
        view.stale_objects().into_iter().partition(ObjectId::may_hold_data);
    if !kept.is_empty() {
        let names: Vec<_> = kept.iter().map(ToString::to_string).collect();
        builder.notice(format!(
            "These objects are kept, as deleting them may lose data; \
             delete them when you are sure: {}.",
            names.join(", ")
        ));
    }
    let mut step = Step::through(host, Topic::Cleanup.name(), "delete obsolete objects")
        .because("the inventory no longer requires them");
    stale.iter().for_each(|id| step.change(Action::Remove, id.to_string(), Detail::None));
    // Webhooks go first, as one without its pods blocks requests. Custom resources go next, while
    // their controller can still run their finalizers.
    let rank = |id: &ObjectId| (!id.kind.ends_with("WebhookConfiguration"), id.is_built_in());
    let mut waves = BTreeMap::<_, Vec<_>>::new();
    stale.into_iter().for_each(|id| waves.entry(rank(&id)).or_default().push(id));
    step.operations.extend(waves.into_values().map(Operation::DeleteObjects));
    step
}

/// Runs after the new objects are applied, but does not wait for pods that the old ones may block.
pub fn prune(view: View<'_>, builder: &mut Builder, api: &Api<'_>, applied: &Applied) {
    let step = prune_step(view, builder, api.host);
    if step.is_empty() {
        return;
    }

    let detached = multus::detach(view, builder);
    let id = builder.add(step, applied.0.iter().copied().chain(detached));
    builder.link(api.up.into_iter().chain(builder.rollout_tail()), id, Edge::After);
}

fn rolls(object: &Value) -> bool {
    ObjectId::of(object).is_workload() && object["spec"]["updateStrategy"]["type"] != "OnDelete"
}

fn is_behind_webhook(set: &ManifestSet, id: &ObjectId) -> bool {
    let rules =
        set.objects.iter().flat_map(|it| items(&it["webhooks"])).flat_map(|it| items(&it["rules"]));
    !id.is_built_in()
        && rules.flat_map(|rule| items(&rule["apiGroups"])).any(|group| group == id.group())
}
