//! One host's value of one variable.

use std::rc::Rc;

use serde_json::Value;

use super::{Reader, Reading};
use crate::base::diagnostic::{Diagnostic, Origin};
use crate::inventory::{EvalError, Resolved};
use crate::spec::hosts::Host;
use crate::spec::variables::{self as var, Kind, Variable};

impl Reader<'_> {
    pub(super) fn evaluate(&self, host: &Host, variable: &'static Variable) -> Rc<Reading> {
        let id = self.variables.value_id(&host.name, variable.name);
        let known = id.and_then(|id| self.large.borrow().get(&id).cloned());
        known.unwrap_or_else(|| {
            let reading = Rc::new(self.evaluate_anew(host, variable));
            self.large.borrow_mut().extend(id.map(|id| (id, reading.clone())));
            reading
        })
    }

    fn evaluate_anew(&self, host: &Host, variable: &'static Variable) -> Reading {
        let origin = || self.variables.origin(&host.name, variable.name);
        let answered = self.answered.as_ref().is_some_and(|hosts| hosts.contains(&host.name));
        let problem = match self.variables.get(&host.name, variable.name) {
            Ok(Some(resolved))
                if resolved.origin.is_some() && !is_blank(variable, &resolved.value) =>
            {
                let raw = self.variables.raw(&host.name, variable.name);
                match raw.and_then(|raw| variable.kind.misread_number(raw)) {
                    Some(path) => Diagnostic::error(format!(
                        "`{}{path}` must be quoted: YAML reads it as a number with other digits",
                        variable.name
                    ))
                    .at(origin())
                    .hint("put it in quotes"),
                    None => return self.normalise(variable, resolved),
                }
            }
            Ok(_) => return self.default(variable),
            Err(EvalError::NeedsFacts(need)) if !answered => {
                return Reading { origin: origin(), waits: Some(need), ..Reading::default() };
            }
            Err(EvalError::NeedsFacts(need)) => {
                need.hint(format!("{} has no such fact; docs/kubespray.md lists them", host.name))
            }
            Err(EvalError::Invalid(problem)) => problem,
        };
        self.report(problem);
        Reading { origin: origin(), ..Reading::default() }
    }

    fn normalise(&self, variable: &'static Variable, resolved: Resolved) -> Reading {
        let Resolved { value, origin, written } = resolved;
        let Variable { name, kind, default, .. } = variable;
        let hint = || match (kind, default) {
            (Kind::Version, _) => format!("give the full version, in the form `{name}: X.Y.Z`"),
            _ if is_legacy_patch_dir(variable, &value) => {
                "list the patches inline, each with `target`, `type` and `patch`".into()
            }
            (_, Some(default)) => format!("correct it, or remove it for the default, {default}"),
            (_, None) => "correct it or remove it".into(),
        };
        let written = written.filter(|_| kind.is_textual()).map(Value::from);
        let value = self.check(variable, written.as_ref().unwrap_or(&value), &origin, hint);
        Reading { value, origin, ..Reading::default() }
    }

    pub(super) fn default(&self, variable: &'static Variable) -> Reading {
        if let Some(reading) = self.profile_default(variable) {
            return reading;
        }
        let value = match variable.default_source() {
            None => {
                variable.default.and_then(|text| variable.kind.normalise(&var::literal(text)).ok())
            }
            Some((source, suffix)) => {
                let reading = self.read(None, source);
                let hint = || format!("its default is derived from `{}`", source.name);
                reading.value.as_ref().and_then(|value| {
                    let joined = value.as_str().map(|text| format!("{text}{suffix}").into());
                    self.check(variable, joined.as_ref().unwrap_or(value), &reading.origin, hint)
                })
            }
        };
        Reading { value, ..Reading::default() }
    }

    /// The profile's value counts as set, on the line that chose the profile.
    fn profile_default(&self, variable: &Variable) -> Option<Reading> {
        let (_, text) = var::CIS_DEFAULTS.iter().find(|(name, _)| *name == variable.name)?;
        let profile = self.read(None, &var::hardening_profile);
        (profile.value.as_ref()? == "cis").then(|| Reading {
            value: variable.kind.normalise(&var::literal(text)).ok(),
            origin: profile.origin.clone(),
            ..Reading::default()
        })
    }

    fn check(
        &self,
        variable: &Variable,
        value: &Value,
        origin: &Option<Origin>,
        hint: impl Fn() -> String,
    ) -> Option<Value> {
        let checked = variable.kind.normalise(value).map_err(|mismatch| {
            let message = format!("`{}{}` {}", variable.name, mismatch.path, mismatch.problem);
            self.report(Diagnostic::error(message).at(origin.clone()).hint(hint()));
        });
        checked.ok()
    }
}

fn is_blank(variable: &Variable, value: &Value) -> bool {
    value.is_null()
        || value == ""
        || is_legacy_patch_dir(variable, value) && value["enabled"] == false
}

/// The form that `kubeadm_patches` had in older releases of kubespray.
fn is_legacy_patch_dir(variable: &Variable, value: &Value) -> bool {
    variable.name == var::kubeadm_patches.name && value.get("enabled").is_some()
}
