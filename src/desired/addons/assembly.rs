//! Turns an add-on's manifests into the objects to apply.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

use super::Addon;
use crate::base::diagnostic::Diagnostic;
use crate::base::digest::Digest;
use crate::desired::edit;
use crate::desired::objects::{CONFIG_DIGEST, ManifestSet};
use crate::k8s::object::{self, ObjectId};

impl Addon {
    /// `objects` are the contents of the add-on's sources, in order.
    pub fn assemble(&self, mut objects: Vec<Value>) -> Result<ManifestSet, Diagnostic> {
        if let Some(source) = self.unpinned.first() {
            return Err(self.problem(anyhow!("{} has not been fetched", source.label)));
        }
        objects.extend(self.objects.iter().cloned());
        for (origin, edit) in &self.edits {
            edit.apply(&mut objects).map_err(|error| self.problem(error).at(origin.clone()))?;
        }
        self.finish(objects).map_err(|error| self.problem(error))
    }

    fn finish(&self, mut objects: Vec<Value>) -> Result<ManifestSet> {
        for (old, new) in &self.images {
            edit::move_image(&mut objects, old, new)?;
        }
        objects.iter().try_for_each(object::check)?;
        objects.iter_mut().for_each(tidy);
        set_namespaces(&mut objects, &self.namespace);
        let mut seen = BTreeSet::new();
        for id in objects.iter().map(ObjectId::of) {
            ensure!(seen.insert(id.unversioned()), "{id} is defined twice");
        }
        roll_with_configuration(&mut objects);

        let containers = objects.iter_mut().flat_map(object::containers);
        let own = containers.filter_map(|container| Some(container["image"].as_str()?.to_owned()));
        let images =
            own.chain(self.extra_images.clone()).map(|it| crate::k8s::image::normalise(&it));
        Ok(ManifestSet {
            name: self.name.clone(),
            images: images.collect(),
            conditions: self.conditions(&objects)?,
            objects,
            after: self.after.clone(),
            notice: self.notice.clone(),
            release: self.release.clone(),
            tolerates_gates: self.tolerates_gates,
        })
    }

    fn conditions(&self, objects: &[Value]) -> Result<Vec<(ObjectId, String)>> {
        let implied = objects.iter().filter_map(|object| match object["kind"].as_str()? {
            "APIService" => Some(Ok((ObjectId::of(object), "Available".into()))),
            "Job" => Some(Ok((ObjectId::of(object), "Complete".into()))),
            _ => None,
        });
        let declared = self.healthy.iter().map(|health| {
            let object = objects.iter().find(|object| edit::is_target(&health.target, object));
            let object =
                object.with_context(|| format!("there is no {} to wait for", health.target))?;
            Ok((ObjectId::of(object), health.condition.clone()))
        });
        implied.chain(declared).collect()
    }
}

/// A Job that deleted itself would be created again by every apply.
fn tidy(object: &mut Value) {
    *object = object::without_bookkeeping(object.take());
    if object["kind"] == "Job"
        && let Some(spec) = object.get_mut("spec").and_then(Value::as_object_mut)
    {
        spec.shift_remove("ttlSecondsAfterFinished");
    }
}

/// Defaults the namespace of namespaced objects, and strips it from cluster-scoped ones.
fn set_namespaces(objects: &mut [Value], namespace: &str) {
    let scopes: BTreeMap<_, _> = objects
        .iter()
        .filter(|object| object["kind"] == "CustomResourceDefinition")
        .map(|definition| &definition["spec"])
        .map(|spec| {
            (
                (spec["group"].to_string(), spec["names"]["kind"].to_string()),
                spec["scope"] == "Cluster",
            )
        })
        .collect();
    for object in objects {
        let id = ObjectId::of(object);
        let defined =
            scopes.get(&(Value::from(id.group()).to_string(), object["kind"].to_string()));
        let is_global = defined.copied().unwrap_or_else(|| id.is_of_global_kind());
        let Some(metadata) = object["metadata"].as_object_mut() else { continue };
        if is_global {
            metadata.shift_remove("namespace");
        } else if id.namespace.is_none_or(|own| own.is_empty()) {
            metadata.insert("namespace".into(), namespace.into());
        }
    }
}

/// Annotates pod templates with a digest of their ConfigMaps, so that a change rolls the pods. Most
/// workloads read a ConfigMap only at startup.
fn roll_with_configuration(objects: &mut [Value]) {
    let digests: BTreeMap<_, _> = objects
        .iter()
        .filter(|object| object["kind"] == "ConfigMap")
        .map(|map| (ObjectId::of(map), Digest::of_data(&(&map["data"], &map["binaryData"]))))
        .map(|(id, digest)| ((id.namespace, id.name), digest))
        .collect();
    for object in objects.iter_mut().filter(|object| ObjectId::of(object).is_workload()) {
        let (namespace, mut names) = (ObjectId::of(object).namespace, BTreeSet::new());
        config_maps(&object["spec"]["template"], &mut names);
        let used: Vec<_> =
            names.into_iter().filter_map(|name| digests.get(&(namespace.clone(), name))).collect();
        if let Some(template) = object.pointer_mut("/spec/template").filter(|_| !used.is_empty()) {
            let stamp = serde_json::json!({ "metadata": { "annotations": { CONFIG_DIGEST: Digest::of_data(&used).short() } } });
            json_patch::merge(template, &stamp);
        }
    }
}

fn config_maps(value: &Value, names: &mut BTreeSet<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| config_maps(item, names)),
        Value::Object(fields) => {
            for (key, field) in fields {
                let name = field["name"].as_str().filter(|_| key.starts_with("configMap"));
                names.extend(name.map(String::from));
                config_maps(field, names);
            }
        }
        _ => {}
    }
}
