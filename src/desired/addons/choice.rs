//! Resolves an add-on's declaration against one cluster's settings.

use anyhow::{Context, Result, ensure};
use minijinja::context;
use semver::Version;
use serde_json::{Value, json};
use serde_saphyr::Spanned;

use super::fill::{Filler, drop_nulls};
use super::format::Entry;
use super::sources::Sources;
use super::{Addon, Declaration};
use crate::base::diagnostic::{Diagnostic, Origin};
use crate::desired::edit::Edit;
use crate::model::Addons;

impl Declaration {
    /// `None` if the add-on is off.
    pub(super) fn choose(
        &self,
        filler: &Filler,
        settings: &Addons,
    ) -> Result<Option<Addon>, Diagnostic> {
        let file = &self.file;
        let whole = |error| self.problem(0, error);
        if !filler.holds(file.when.as_ref()).map_err(whole)? {
            return Ok(None);
        }
        let release = self.release(settings)?;
        let filler = &filler.with(context! { release => release.as_ref().map(Version::to_string) });
        let text = |own: &Option<String>| {
            own.as_ref().map(|it| filler.text(it)).transpose().map_err(whole)
        };
        let strings = |values: &mut dyn Iterator<Item = &Value>| -> Result<Vec<Option<String>>> {
            values.map(|value| Ok(serde_json::from_value(filler.value(value)?)?)).collect()
        };
        let images = strings(&mut file.images.values()).map_err(whole)?;
        let images = file.images.keys().cloned().zip(images);
        let Sources { pinned, unpinned } = self.sources(filler, settings, release.as_ref())?;
        Ok(Some(Addon {
            name: self.name.clone(),
            origin: self.origin(0),
            sources: pinned,
            unpinned,
            release,
            namespace: text(&file.namespace)?.unwrap_or("default".into()),
            chart_name: text(&file.chart_name)?.unwrap_or(self.name.clone()),
            values: self.values(filler)?,
            objects: self.each(filler, &file.objects, |_, mut object| {
                drop_nulls(&mut object);
                crate::k8s::object::check(&object).map(|()| object)
            })?,
            edits: self.edits(filler, settings)?,
            images: images.filter_map(|(old, new)| Some((old, new?))).collect(),
            extra_images: strings(&mut file.extra_images.iter())
                .map_err(whole)?
                .into_iter()
                .flatten()
                .collect(),
            healthy: file.healthy.clone(),
            replaces: file.replaces.clone(),
            after: self.after(),
            notice: text(&file.notice)?,
            tolerates_gates: file.tolerates_gates,
        }))
    }

    /// The version that the inventory sets, else the one that the cluster runs, else the newest.
    fn release(&self, settings: &Addons) -> Result<Option<Version>, Diagnostic> {
        let releases = &self.file.releases;
        let Some((newest, _)) = releases.last_key_value() else { return Ok(None) };
        let variable = self.file.release_variable.as_deref();
        let named =
            variable.and_then(|name| settings.variables.get(name)).filter(|it| !it.is_null());
        let named = named.map(|value| {
            let text = value.as_str().unwrap_or_default();
            let parsed = Version::parse(text.trim_start_matches('v'));
            parsed
                .with_context(|| format!("{value} is not a valid version"))
                .map_err(|it| self.problem(0, it))
        });
        let chosen =
            named.transpose()?.or_else(|| variable.and(settings.running.get(&self.name).cloned()));
        let release = chosen.unwrap_or(newest.clone());
        // With no files to pin, a release is just an image tag, so any version is allowed.
        let is_tag = releases.values().all(Vec::is_empty);
        let oldest = self.file.any_release.as_ref().map(|any| &any.since);
        if is_tag
            || releases.contains_key(&release)
            || oldest.is_some_and(|oldest| release >= *oldest)
            || settings.sources.contains_key(&self.name)
        {
            return Ok(Some(release));
        }
        let (name, variable) = (&self.name, variable.unwrap_or_default());
        let problem = match oldest {
            Some(oldest) => {
                format!("{name} {release} is too old: bootstrap needs {oldest} or later")
            }
            None => format!("{name} {release} is not a pinned release"),
        };
        Err(Diagnostic::error(problem).at(settings.origins.get(variable).cloned()).hint(format!(
            "set `{variable}: {newest}`, or list its files under `{name}` in `addon_sources`"
        )))
    }

    /// Keeps nulls, because Helm uses them to unset a chart's defaults.
    fn values(&self, filler: &Filler) -> Result<Value, Diagnostic> {
        let mut values = json!({});
        for layer in &self.file.values {
            let filled = filler.value(&layer.value).and_then(|filled| {
                ensure!(filled.is_object(), "each item of `values` must be a map");
                Ok(filled)
            });
            overlay(
                &mut values,
                filled.map_err(|error| self.problem(layer.referenced.line(), error))?,
            );
        }
        Ok(values)
    }

    fn edits(
        &self,
        filler: &Filler,
        settings: &Addons,
    ) -> Result<Vec<(Option<Origin>, Edit)>, Diagnostic> {
        let parse = |fields| -> Result<Edit> {
            let edit: Edit = serde_json::from_value(fields)?;
            edit.check().map(|()| edit)
        };
        // First, while the workloads have upstream's names, and so that any patch can override them.
        let mut edits = Vec::from_iter(Edit::routed_to(&self.name, settings).map(|it| (None, it)));
        edits.extend(self.each(filler, &self.file.patches, |at, it| Ok((Some(at), parse(it)?)))?);
        let origin = settings.origins.get("addon_patches");
        for (index, fields) in settings.patches.get(&self.name).into_iter().flatten().enumerate() {
            let edit = parse(fields.clone()).map_err(|error| {
                Diagnostic::error(format!(
                    "`addon_patches.{}[{index}]` is not a valid patch: {error:#}",
                    self.name
                ))
                .at(origin.cloned())
                .hint(super::FORMAT_HINT)
            })?;
            edits.push((origin.cloned(), edit));
        }
        Ok(edits)
    }

    pub(super) fn each<T>(
        &self,
        filler: &Filler,
        entries: &[Spanned<Entry>],
        mut read: impl FnMut(Origin, Value) -> Result<T>,
    ) -> Result<Vec<T>, Diagnostic> {
        let mut all = Vec::new();
        for entry in entries {
            let line = entry.referenced.line();
            let filled = filler.entry(&entry.value).map_err(|error| self.problem(line, error))?;
            for fields in filled {
                all.push(
                    read(self.origin(line), fields).map_err(|error| self.problem(line, error))?,
                );
            }
        }
        Ok(all)
    }
}

fn overlay(base: &mut Value, top: Value) {
    match (base, top) {
        (Value::Object(base), Value::Object(top)) => {
            for (key, value) in top {
                overlay(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, top) => *base = top,
    }
}
