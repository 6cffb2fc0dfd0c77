//! Typed access to the variables.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::Reader;
use crate::base::diagnostic::{Diagnostic, Origin};
use crate::spec::hosts::Host;
use crate::spec::variables::{self as var, Sink, Variable};

/// The variables as one host, or the cluster, sees them.
#[derive(Clone, Copy)]
pub struct Settings<'r, 'a> {
    pub reader: &'r Reader<'a>,
    pub(super) host: Option<&'a Host>,
}

impl Settings<'_, '_> {
    /// `None` if unset, invalid (which is reported), or dependent on facts that are missing.
    pub fn get<T: DeserializeOwned>(self, variable: &'static Variable) -> Option<T> {
        let reading = self.reader.read(self.host, variable);
        let typed = T::deserialize(reading.value.as_ref()?);
        Some(
            typed.unwrap_or_else(|error| {
                panic!("{} is read as another kind: {error}", variable.name)
            }),
        )
    }

    /// Empty, false or zero where [`Self::get`] gives nothing.
    pub fn value<T: DeserializeOwned + Default>(self, variable: &'static Variable) -> T {
        self.get(variable).unwrap_or_default()
    }

    pub fn text(self, variable: &'static Variable) -> String {
        self.value(variable)
    }

    pub fn is_on(self, variable: &'static Variable) -> bool {
        self.value(variable)
    }

    pub fn duration(self, variable: &'static Variable) -> Duration {
        let duration = humantime::parse_duration(&self.text(variable)).ok();
        if duration.is_some_and(|duration| duration.is_zero()) {
            self.refuse(variable, "must be greater than zero", "increase it or remove it");
        }
        duration.unwrap_or_default()
    }

    pub fn origin(self, variable: &'static Variable) -> Option<Origin> {
        self.reader.read(self.host, variable).origin.clone()
    }

    pub fn is_set(self, variable: &'static Variable) -> bool {
        self.origin(variable).is_some()
    }

    pub fn waits(self, variable: &'static Variable) -> bool {
        self.reader.read(self.host, variable).waits.is_some()
    }

    /// The variable's name and where it is set, for messages that involve several variables.
    pub fn place(self, variable: &'static Variable) -> String {
        match self.origin(variable) {
            Some(origin) => format!("`{}` at {origin}", variable.name),
            None => format!("the default of `{}`", variable.name),
        }
    }

    /// Reports an error. The message is the variable's name followed by `problem`.
    pub fn refuse(
        self,
        variable: &'static Variable,
        problem: impl AsRef<str>,
        hint: impl Into<String>,
    ) {
        let error = Diagnostic::error(format!("`{}` {}", variable.name, problem.as_ref()));
        let followed = || self.origin(variable.default_source()?.0);
        self.reader.report(error.at(self.origin(variable).or_else(followed)).hint(hint));
    }

    pub fn warn(
        self,
        variable: &'static Variable,
        problem: impl AsRef<str>,
        hint: impl Into<String>,
    ) {
        let warning = Diagnostic::warning(format!("`{}` {}", variable.name, problem.as_ref()));
        self.reader.report(warning.at(self.origin(variable)).hint(hint));
    }

    /// The keys and values that the variable table passes through to `sink`.
    pub fn routed(self, sink: Sink) -> impl Iterator<Item = (&'static str, Value)> {
        var::all().filter_map(move |variable| {
            let route = variable.route.filter(|route| route.sink == sink)?;
            let reading = self.reader.read(self.host, variable);
            let value =
                reading.value.clone().filter(|_| route.always || reading.origin.is_some())?;
            let empty = value.as_array().is_some_and(Vec::is_empty)
                || value.as_object().is_some_and(Map::is_empty);
            (!empty).then_some((route.key, value))
        })
    }

    /// [`Self::routed`], with the values formatted as flag arguments.
    pub fn flags(self, sink: Sink) -> impl Iterator<Item = (String, String)> {
        self.routed(sink).map(|(flag, value)| (flag.into(), flag_text(&value)))
    }

    /// A component's own feature gates, or else the common ones.
    pub fn gates(self, own: &'static Variable) -> BTreeMap<String, bool> {
        let gates: BTreeMap<_, _> = self.value(own);
        if gates.is_empty() { self.value(&var::kube_feature_gates) } else { gates }
    }
}

pub fn flag_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(flag_text).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}
