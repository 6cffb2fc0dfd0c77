//! The patches of an add-on. One that finds nothing to change is an error, so that a new release
//! cannot silently lose a setting.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::k8s::patch::{self, Patch};
use crate::k8s::{image, object, yaml};
use crate::model::{Addons, WorkloadPatches};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    /// `Kind/name`
    pub target: String,
    #[serde(default)]
    pub remove: bool,

    /// At most one of these three narrows the rest to a part of the object.
    #[serde(default)]
    pub pod: bool,
    pub container: Option<String>,
    /// A key of a ConfigMap, whose text is a JSON or YAML document.
    pub document: Option<String>,

    pub merge: Option<Map<String, Value>>,
    pub json: Option<json_patch::Patch>,
    #[serde(default)]
    pub append: BTreeMap<String, Vec<Value>>,
    /// Container flags to set; null removes one.
    #[serde(default)]
    pub flags: Map<String, Value>,
    /// A search and replace in the document's text.
    pub replace: Option<(String, String)>,
}

/// Whether `Kind/name` names the object.
pub(super) fn is_target(target: &str, object: &Value) -> bool {
    target
        .split_once('/')
        .is_some_and(|(kind, name)| object["kind"] == kind && object["metadata"]["name"] == name)
}

impl Edit {
    /// The patches that variables for resources, placement and environment make.
    pub(super) fn routed_to(addon: &str, settings: &Addons) -> impl Iterator<Item = Self> + use<> {
        let patches = settings.get::<WorkloadPatches>().0.remove(addon).unwrap_or_default();
        patches.into_iter().map(|it| serde_json::from_value(it).expect("a route makes a patch"))
    }

    pub(super) fn check(&self) -> Result<()> {
        ensure!(self.target.contains('/'), "a target must have the form Kind/name");
        let parts = [self.pod, self.container.is_some(), self.document.is_some()];
        ensure!(
            parts.into_iter().filter(|is_chosen| *is_chosen).count() <= 1,
            "a patch takes only one of `pod`, `container` and `document`"
        );
        ensure!(self.flags.is_empty() || self.container.is_some(), "`flags` needs a `container`");
        ensure!(self.replace.is_none() || self.document.is_some(), "`replace` needs a `document`");
        Ok(())
    }

    pub(super) fn apply(&self, objects: &mut Vec<Value>) -> Result<()> {
        let target = &self.target;
        ensure!(objects.iter().any(|it| is_target(target, it)), "there is no {target} to patch");
        objects.retain(|it| !(self.remove && is_target(target, it)));
        let mut targets = objects.iter_mut().filter(|it| is_target(target, it));
        targets.try_for_each(|it| self.change(it)).with_context(|| format!("patching {target}"))
    }

    fn change(&self, object: &mut Value) -> Result<()> {
        if let Some(key) = &self.document {
            let text = object.get_mut("data").and_then(|data| data.get_mut(key));
            let Some(Value::String(text)) = text else { bail!("it has no document {key}") };
            return self.change_text(text);
        }
        let part = match &self.container {
            Some(name) => object::containers(object)
                .find(|container| container["name"] == **name)
                .with_context(|| format!("it has no container {name}"))?,
            None if self.pod => object::pod_spec(object).context("it has no pod template")?,
            None => object,
        };
        self.change_data(part)
    }

    fn change_text(&self, text: &mut String) -> Result<()> {
        if let Some((old, new)) = &self.replace {
            ensure!(text.contains(old), "the document does not contain {old:?}");
            *text = text.replace(old, new);
        }
        if self.merge.is_some() || self.json.is_some() || !self.append.is_empty() {
            let mut data: Value = serde_saphyr::from_str(text)?;
            self.change_data(&mut data)?;
            let is_json = text.trim_start().starts_with('{');
            *text = if is_json { format!("{data:#}\n") } else { yaml::to_string(&data) };
        }
        Ok(())
    }

    fn change_data(&self, part: &mut Value) -> Result<()> {
        let merge = self.merge.clone().map(Patch::Strategic);
        let patches: Vec<_> = merge.into_iter().chain(self.json.clone().map(Patch::Json)).collect();
        patch::apply(part, &patches).map_err(|cause| anyhow!(cause))?;
        let fields = part.as_object_mut().context("it is not a map")?;
        if !self.flags.is_empty() {
            set_flags(list(fields, "args")?, &self.flags);
        }
        for (key, items) in self.append.iter().filter(|(_, items)| !items.is_empty()) {
            list(fields, key)?.extend(items.iter().cloned());
        }
        Ok(())
    }
}

fn list<'a>(fields: &'a mut Map<String, Value>, key: &str) -> Result<&'a mut Vec<Value>> {
    let slot = fields.entry(key).or_insert(Value::Null);
    if slot.is_null() {
        *slot = Value::Array(Vec::new());
    }
    slot.as_array_mut().with_context(|| format!("`{key}` is not a list"))
}

fn set_flags(arguments: &mut Vec<Value>, flags: &Map<String, Value>) {
    for (name, value) in flags {
        let flag = format!("--{name}");
        arguments.retain(|it| it.as_str().and_then(|it| it.split('=').next()) != Some(&flag));
        match value {
            Value::Null => {}
            Value::String(text) => arguments.push(format!("{flag}={text}").into()),
            other => arguments.push(format!("{flag}={other}").into()),
        }
    }
}

/// Gives the images of the repository `old` the repository and the tag of `new`, if it has them.
pub(super) fn move_image(objects: &mut [Value], old: &str, new: &str) -> Result<()> {
    let is_old = |repository: &str| match old.strip_prefix('*') {
        Some(path) => format!("/{repository}").ends_with(path),
        None => repository == old,
    };
    let mut is_found = false;
    for container in objects.iter_mut().flat_map(object::containers) {
        let Some(Value::String(own)) = container.get_mut("image") else { continue };
        let (repository, version) = image::split(own);
        if is_old(repository) {
            is_found = true;
            let or = |(new, old): (&str, &str)| if new.is_empty() { old } else { new }.to_owned();
            let (new_repository, new_version) = image::split(new);
            *own = [(new_repository, repository), (new_version, version)].map(or).concat();
        }
    }
    ensure!(is_found, "no container has the image {old}");
    Ok(())
}
