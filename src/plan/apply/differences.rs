//! Diffs the desired objects against the live ones, using a server-side dry run.

use serde_json::Value;

use crate::desired::objects::ManifestSet;
use crate::k8s::object::ObjectId;
use crate::k8s::yaml;
use crate::plan::builder::Builder;
use crate::plan::topic::Topic;
use crate::plan::view::View;
use crate::plan::{Action, Detail, Operation, Step};
use crate::state::DryRun;

/// Kinds that have immutable fields, and are safe to delete and recreate.
const DISPOSABLE: [&str; 7] = [
    "ClusterRoleBinding",
    "IngressClass",
    "Job",
    "NodeReadinessRule",
    "PriorityClass",
    "RoleBinding",
    "StorageClass",
];

pub struct Difference<'a> {
    pub id: ObjectId,
    pub live: Option<&'a Value>,
    /// Whether it has to be deleted first.
    pub is_replaced: bool,
    wanted: &'a Value,
    /// The object as it will be after the apply.
    applied: &'a Value,
    action: Action,
    reason: &'static str,
}

/// An object whose dry run fails may or may not differ. It is held back, unless the plan changes
/// its set's CRDs or namespaces, whose absence may have caused the failure.
pub fn find<'a>(
    view: View<'a>,
    builder: &mut Builder,
    set: &'a ManifestSet,
) -> Vec<Difference<'a>> {
    let api = view.observed.api.as_ref();
    let (mut differences, mut unknown) = (Vec::new(), Vec::new());
    for wanted in &set.objects {
        let id = ObjectId::of(wanted);
        let live = api.and_then(|api| api.objects.get(&id));
        let dry_run = live.and(api).map_or(DryRun::NotTried, |api| api.dry_run(&id));
        let applied = if let DryRun::Passed(applied) = dry_run { applied } else { wanted };
        let is_disposable = match id.kind.as_str() {
            "DaemonSet" | "Deployment" => !carries_traffic(view, set),
            kind => DISPOSABLE.contains(&kind),
        };
        let is_replaced = matches!(dry_run, DryRun::Immutable) && is_disposable;
        let (action, reason) = match live {
            Some(live) if live == applied => continue,
            Some(_) if is_replaced => {
                (Action::Update, "an immutable field differs, so the object is replaced")
            }
            Some(_) => (Action::Update, "an object differs from the inventory"),
            None if api.is_none() && !view.first_install => {
                (Action::Update, "the API is down, so its objects are unknown")
            }
            None => (Action::Create, "an object is missing"),
        };
        let difference = Difference { id, live, is_replaced, wanted, applied, action, reason };
        match dry_run {
            DryRun::Failed(cause) => unknown.push((difference, cause)),
            _ => differences.push(difference),
        }
    }
    if differences.iter().any(|it| it.id.is_foundation()) {
        differences.extend(unknown.into_iter().map(|(difference, _)| difference));
    } else if let Some((Difference { id, .. }, cause)) = unknown.first() {
        let others = if unknown.len() > 1 {
            format!(" and {} more", unknown.len() - 1)
        } else {
            String::new()
        };
        builder.skip(format!("Held back {id}{others}, as the API's dry run failed: {cause}"));
    }
    differences
}

/// Whether every pod would notice if the set's pods all went at once.
fn carries_traffic(view: View<'_>, set: &ManifestSet) -> bool {
    set.name == view.cluster.network.fabric.plugin.name()
        || [Topic::Coredns, Topic::KubeProxy, Topic::Nodelocaldns].iter().any(|it| set.name == *it)
}

/// Makes the step apply the differences: namespaces and CRDs first.
pub fn step(mut step: Step, differences: &[Difference<'_>]) -> Step {
    for difference in differences {
        step.reason(difference.reason);
        step.change(difference.action, difference.id.to_string(), difference.detail());
    }
    let replaced: Vec<_> =
        differences.iter().filter(|it| it.is_replaced).map(|it| it.id.clone()).collect();
    step.operations.extend((!replaced.is_empty()).then_some(Operation::DeleteObjects(replaced)));
    for is_first in [true, false] {
        let wave = differences.iter().filter(|it| it.id.is_foundation() == is_first);
        let wave: Vec<_> = wave.map(|it| it.wanted.clone()).collect();
        step.operations.extend((!wave.is_empty()).then_some(Operation::ApplyObjects(wave)));
    }
    step
}

impl Difference<'_> {
    fn detail(&self) -> Detail {
        let text = |object: &Value, earlier| match self.id.kind.as_str() {
            "Secret" => yaml::to_string(&hidden(object, earlier)),
            _ => yaml::to_string(object),
        };
        let before = self.live.map(|live| text(live, None)).unwrap_or_default();
        Detail::Text { before: before.into(), after: text(self.applied, self.live).into() }
    }
}

/// Masks a Secret's values, and marks those that differ from `earlier`.
fn hidden(secret: &Value, earlier: Option<&Value>) -> Value {
    let mut secret = secret.clone();
    for field in ["data", "stringData"] {
        for (key, value) in
            secret.get_mut(field).and_then(Value::as_object_mut).into_iter().flatten()
        {
            let is_changed = earlier.is_some_and(|earlier| earlier[field][key] != *value);
            *value = if is_changed { "(hidden, changed)" } else { "(hidden)" }.into();
        }
    }
    secret
}
