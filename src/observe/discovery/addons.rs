//! Finds the CNI and the add-ons among the workloads that another tool installed.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use semver::Version;
use serde_json::{Value, json};

use super::Foreign;
use crate::desired::Desired;
use crate::desired::addons::Addon;
use crate::desired::objects::ManifestSet;
use crate::k8s::image;
use crate::k8s::object::{self, ObjectId, items};
use crate::observe::replies::Lists;
use crate::observe::workloads::ask_any;
use crate::remote::Script;
use crate::remote::fleet::Fleet;
use crate::state::{ApiState, FieldHandover};

/// The field managers of installers. What a person changed with `kubectl edit`, `patch` or `set`
/// keeps its manager, and so stays.
const INSTALLERS: [&str; 7] = [
    "cilium",
    "helm",
    "kubeadm",
    "kubectl",
    "kubectl-client-side-apply",
    "kubectl-create",
    "kubectl-replace",
];

#[derive(Default)]
pub(super) struct Running {
    pub releases: BTreeMap<String, Version>,
    /// What add-ons replace with objects of other names.
    pub replaced: BTreeSet<ObjectId>,
    /// By manifest set.
    pub workloads: BTreeMap<String, Vec<Value>>,
}

impl Foreign {
    /// `desired` may have other releases than those that run.
    pub(crate) fn find_addons(&mut self, desired: &Desired, addons: &[Addon]) {
        let mut running = Running::default();
        for set in &desired.bundles {
            let addon = addons.iter().find(|addon| addon.name == set.name);
            let own = BTreeSet::from_iter(set.objects.iter().map(ObjectId::of));
            let mut workloads = Vec::new();
            for live in &self.objects {
                let id = ObjectId::of(live);
                let is_replaced = !own.contains(&id) && addon.is_some_and(|it| it.replaces(&id));
                if (is_replaced || own.contains(&id)) && live["spec"]["template"].is_object() {
                    workloads.push(live.clone());
                }
                running.replaced.extend(is_replaced.then_some(id));
            }
            let release = release_by_image(set, &workloads).or_else(|| self.release_by_crd(&own));
            running.releases.extend(release.map(|release| (set.name.clone(), release)));
            running.workloads.insert(set.name.clone(), workloads);
        }
        self.addons = running;
    }

    fn release_by_crd(&self, own: &BTreeSet<ObjectId>) -> Option<Version> {
        let crd =
            self.all("CustomResourceDefinition").find(|it| own.contains(&ObjectId::of(it)))?;
        let release = &crd["metadata"]["annotations"]["gateway.networking.k8s.io/bundle-version"];
        release.as_str()?.trim_start_matches('v').parse().ok()
    }

    /// ConfigMaps and the like are not handed over: a key that bootstrap does not set is the user's.
    pub(crate) fn field_handovers(&self, desired: &Desired) -> Vec<FieldHandover> {
        let own =
            BTreeSet::from_iter(desired.objects().map(ObjectId::of).filter(ObjectId::is_workload));
        let live = self.objects.iter().filter(|it| own.contains(&ObjectId::of(it)));
        live.filter_map(hand_over).collect()
    }

    /// Corrects the dry runs in `api`, which kept the fields that are about to be handed over.
    pub(crate) async fn foresee_workloads(
        fleet: &Fleet,
        desired: &Desired,
        workloads: &[FieldHandover],
        api: &mut ApiState,
    ) -> Result<()> {
        let (mut probes, mut ids) = (Script::default(), Vec::new());
        for wanted in desired.objects() {
            let id = ObjectId::of(wanted);
            let Some(live) =
                api.objects.get(&id).filter(|_| workloads.iter().any(|it| it.id == id))
            else {
                continue;
            };
            let mut wanted = wanted.clone();
            if wanted["spec"]["replicas"].is_null() && live["spec"]["replicas"].is_number() {
                wanted["spec"]["replicas"] = live["spec"]["replicas"].clone();
            }
            let n = ids.len();
            probes.pipe(&wanted.to_string()).code(&format!("keep {n}.json; probe dry_replace {n}"));
            ids.push(id);
        }
        if ids.is_empty() {
            return Ok(());
        }
        let read = |lists: Lists<'_>| {
            (0..ids.len())
                .map(|n| Ok(lists.reply(&n.to_string())?.objects()))
                .collect::<Result<Vec<_>>>()
        };
        let results = ask_any(fleet, &desired.cluster, probes.as_str(), read).await?;
        for (id, result) in ids.into_iter().zip(results) {
            match result {
                Ok(objects) => api.applied.extend(
                    objects.into_iter().map(|it| (id.clone(), object::without_bookkeeping(it))),
                ),
                Err(error) => api.fail_dry_run(id, &error.to_string()),
            }
        }
        Ok(())
    }
}

/// The version of the running image whose counterpart in `set` has the set's release as its tag.
fn release_by_image(set: &ManifestSet, workloads: &[Value]) -> Option<Version> {
    let name = |image: &str| image::split(image).0.rsplit('/').next().map(String::from);
    let wanted =
        set.images.iter().filter(|it| set.release.is_some() && image::version(it) == set.release);
    let wanted = BTreeSet::from_iter(wanted.map(|it| name(it)));
    let containers =
        workloads.iter().flat_map(|it| items(&it["spec"]["template"]["spec"]["containers"]));
    let images = containers.filter_map(|container| container["image"].as_str());
    images.filter(|it| wanted.contains(&name(it))).filter_map(image::version).min()
}

fn hand_over(workload: &Value) -> Option<FieldHandover> {
    let is_taken = |entry: &Value| {
        let manager = entry["manager"].as_str().unwrap_or_default();
        entry["subresource"].is_null() && (INSTALLERS.contains(&manager) || manager == "bootstrap")
    };
    let (taken, mut kept): (Vec<_>, Vec<_>) =
        items(&workload["metadata"]["managedFields"]).cloned().partition(is_taken);
    let managers = taken.iter().filter_map(|entry| entry["manager"].as_str());
    let from = Vec::from_iter(managers.filter(|it| *it != "bootstrap").map(String::from));
    let mut fields = json!({});
    taken.iter().for_each(|entry| json_patch::merge(&mut fields, &entry["fieldsV1"]));
    // An apply without `replicas` would reset a number that an autoscaler has chosen.
    json_patch::merge(&mut fields, &json!({ "f:spec": { "f:replicas": null } }));
    kept.push(json!({
        "manager": "bootstrap",
        "operation": "Apply",
        "apiVersion": workload["apiVersion"],
        "fieldsType": "FieldsV1",
        "fieldsV1": fields,
    }));
    (!from.is_empty()).then(|| FieldHandover {
        id: ObjectId::of(workload),
        from,
        managed_fields: kept,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_fields_of_installers_are_taken() {
        let entry = |manager, field: &str| json!({ "manager": manager, "fieldsV1": { "f:spec": { field: {} } } });
        let entries =
            [entry("kubeadm", "f:replicas"), entry("helm", "f:a"), entry("kubectl-edit", "f:b")];
        let handover = hand_over(&json!({ "metadata": { "managedFields": entries } })).unwrap();
        assert_eq!(handover.from, ["kubeadm", "helm"]);
        let [edited, own] = &handover.managed_fields[..] else { panic!("two entries") };
        assert_eq!((edited, &own["fieldsV1"]), (&entries[2], &json!({ "f:spec": { "f:a": {} } })));
        assert!(
            hand_over(&json!({ "metadata": { "managedFields": handover.managed_fields } }))
                .is_none()
        );
    }
}
