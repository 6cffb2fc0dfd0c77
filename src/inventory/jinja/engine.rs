//! Resolves variables: finds the definition, renders it once per host, and classifies failures.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use minijinja::{Environment, Value};
use serde_json::{Map, Value as Json};

use super::scope::Scope;
use super::sharing::Shared;
use super::{OMIT, environment, is_template, python};
use crate::base::diagnostic::{Diagnostic, Origin};
use crate::inventory::graph::HostId;
use crate::inventory::{EvalError, Inventory, Raw, Resolved, limits};

pub struct Engine {
    pub inventory: Arc<Inventory>,
    pub(super) environment: Environment<'static>,
    defaults: HashMap<String, Raw>,
    /// By host; `None` until they are gathered.
    pub(super) facts: Vec<Option<Map<String, Json>>>,
    rendered: Vec<Mutex<HashMap<String, Outcome>>>,
    shared: Shared<Outcome>,
    renderings: AtomicU64,
    groups: OnceLock<Value>,
}

pub(super) type Outcome = Result<Rendered, Failure>;

#[derive(Clone)]
pub(super) struct Rendered {
    pub value: Value,
    /// The numbers that went into the value, each with its source text.
    pub spellings: Vec<(Value, Arc<str>)>,
    /// The same for the hosts that share this rendering.
    pub id: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Failure {
    pub cause: Cause,
    pub diagnostic: Diagnostic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    /// `default` and `is defined` can still handle this.
    Undefined,
    /// Like `Undefined`: the host's facts were gathered, but do not include this one.
    MissingFact,
    FactsNotGathered,
    Invalid,
}

/// The variables that are being rendered, outermost first.
pub(super) type Trail = [(HostId, String)];

impl Engine {
    pub fn new(
        inventory: Arc<Inventory>,
        defaults: Map<String, Json>,
        mut facts: BTreeMap<String, Map<String, Json>>,
    ) -> Self {
        Self {
            environment: environment(),
            defaults: defaults
                .into_iter()
                .map(|(name, value)| (name, Raw::from_json(value)))
                .collect(),
            facts: inventory.hosts().map(|host| facts.remove(host)).collect(),
            rendered: inventory.hosts().map(|_| Mutex::default()).collect(),
            shared: Shared::new(),
            renderings: AtomicU64::new(0),
            groups: OnceLock::new(),
            inventory,
        }
    }

    pub fn resolve(
        self: &Arc<Self>,
        host: HostId,
        name: &str,
    ) -> Result<Option<Resolved>, EvalError> {
        let Some((raw, origin)) = self.definition(host, name) else {
            let provided = self.provided(host, name).and_then(|value| python::to_json(&value).ok());
            return Ok(provided.map(|value| Resolved { value, origin: None, written: None }));
        };
        let origin = origin.cloned();
        if let Some(value) = plain(raw) {
            let written = if let Raw::Number { written, .. } = raw {
                Some(written.to_string())
            } else {
                None
            };
            return Ok(Some(Resolved { value, origin, written }));
        }
        let Rendered { value, spellings, .. } = self
            .render(host, name, raw, origin.as_ref(), &[])
            .map_err(|failure| match failure.cause {
                Cause::MissingFact | Cause::FactsNotGathered => {
                    EvalError::NeedsFacts(failure.diagnostic)
                }
                Cause::Undefined | Cause::Invalid => EvalError::Invalid(failure.diagnostic),
            })?;
        let written = spellings
            .iter()
            .find(|(number, _)| *number == value)
            .map(|(_, written)| written.to_string());
        let value = python::to_json(&value).map_err(|error| {
            EvalError::Invalid(
                Diagnostic::error(format!("cannot evaluate `{name}`: {error}")).at(origin.clone()),
            )
        })?;
        let written = written.or_else(|| value.as_number().map(ToString::to_string));
        Ok((value != OMIT).then_some(Resolved { value, origin, written }))
    }

    /// `None` for a value that is invalid, or too small to be worth sharing.
    pub fn rendering_id(self: &Arc<Self>, host: HostId, name: &str) -> Option<u64> {
        let (raw, origin) = self.definition(host, name)?;
        let is_small = match raw {
            Raw::Text(text) => text.len() < 256 && !is_template(text),
            other => !matches!(other, Raw::List(_) | Raw::Map(_)),
        };
        (!is_small).then(|| self.render(host, name, raw, origin, &[]).ok())?.map(|it| it.id)
    }

    pub(super) fn next_id(&self) -> u64 {
        self.renderings.fetch_add(1, Ordering::Relaxed)
    }

    /// Facts override the inventory, and only `-e` overrides facts.
    pub(super) fn definition(&self, host: HostId, name: &str) -> Option<(&Raw, Option<&Origin>)> {
        if self.facts[host].as_ref().is_some_and(|facts| facts.contains_key(name)) {
            return self
                .inventory
                .extra_vars
                .get(name)
                .map(|found| (found.raw, Some(found.origin)));
        }
        let found = self.inventory.winner(host, name).map(|found| (found.raw, Some(found.origin)));
        found.or_else(|| Some((self.defaults.get(name)?, None)))
    }

    pub(super) fn render(
        self: &Arc<Self>,
        host: HostId,
        name: &str,
        raw: &Raw,
        origin: Option<&Origin>,
        trail: &Trail,
    ) -> Outcome {
        let memo = || self.rendered[host].lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(outcome) = memo().get(name) {
            return outcome.clone();
        }
        let refuse = |message| {
            Err(Failure {
                cause: Cause::Invalid,
                diagnostic: Diagnostic::error(message).at(origin.cloned()),
            })
        };
        if let Some(start) =
            trail.iter().position(|(other, visited)| *other == host && visited == name)
        {
            let cycle: Vec<_> =
                trail[start..].iter().map(|(_, name)| name.as_str()).chain([name]).collect();
            return refuse(format!("`{name}` refers to itself: {}", cycle.join(" -> ")));
        }
        if trail.len() >= limits::REFERENCE_DEPTH {
            return refuse(format!(
                "`{}` exceeds the limit of {} variables in a reference chain",
                trail[0].1,
                limits::REFERENCE_DEPTH
            ));
        }
        let trail = [trail, &[(host, name.to_owned())]].concat();
        let is_same = |name: &str, seen: Option<&Value>| {
            let own = match self.definition(host, name) {
                Some((raw, origin)) => match self.render(host, name, raw, origin, &trail) {
                    Ok(rendered) if rendered.spellings.is_empty() => Some(rendered.value),
                    _ => return false,
                },
                None => self.provided(host, name),
            };
            // In Jinja, `1`, `1.0` and `true` are equal.
            let sort = |value: &Value| (value.kind(), value.is_integer());
            own.as_ref() == seen && own.as_ref().map(sort) == seen.map(sort)
        };
        let outcome = self.shared.find(raw, is_same).unwrap_or_else(|| {
            let (outcome, reads) = Scope::evaluate(self, &trail, raw, origin);
            let is_invalid = outcome.as_ref().is_err_and(|it| it.cause == Cause::Invalid);
            if let Some(reads) = reads.filter(|_| !is_invalid) {
                self.shared.keep(raw, reads, outcome.clone());
            }
            outcome
        });
        // Hitting a limit or a cycle depends on the chain of references, so such a failure is
        // cached only for the outermost variable.
        if trail.len() == 1
            || !outcome.as_ref().is_err_and(|failure| failure.cause == Cause::Invalid)
        {
            memo().insert(name.to_owned(), outcome.clone());
        }
        outcome
    }

    /// Facts, and Ansible's magic variables.
    pub(super) fn provided(&self, host: HostId, name: &str) -> Option<Value> {
        let graph = &self.inventory.graph;
        let host_name = graph.host_name(host);
        let path = |path: &std::path::Path| Value::from(path.to_string_lossy());
        Some(match name {
            "inventory_hostname" => host_name.into(),
            "inventory_hostname_short" if host_name.parse::<std::net::IpAddr>().is_ok() => {
                host_name.into()
            }
            "inventory_hostname_short" => host_name.split('.').next()?.into(),
            "inventory_file" => path(graph.hosts[host].source.as_ref()?),
            "inventory_dir" => path(self.inventory.directory(host_name)?),
            // kubespray is normally run from its playbook directory.
            "playbook_dir" => path(&std::env::current_dir().ok()?),
            "group_names" => {
                let groups = &self.inventory.profiles[self.inventory.profile_of[host]].groups;
                let mut names: Vec<_> =
                    groups.iter().map(|&group| graph.group_name(group)).collect();
                names.sort_unstable();
                names.into_iter().collect()
            }
            "groups" => self.groups.get_or_init(|| self.all_groups()).clone(),
            "omit" => OMIT.into(),
            "ansible_check_mode" => false.into(),
            "ansible_facts" => {
                let facts = self.facts[host].as_ref()?.iter();
                Value::from_pairs(facts.map(|(name, fact)| {
                    (name.strip_prefix("ansible_").unwrap_or(name), python::from_json(fact))
                }))
            }
            _ => python::from_json(self.facts[host].as_ref()?.get(name)?),
        })
    }

    fn all_groups(&self) -> Value {
        let graph = &self.inventory.graph;
        let members = |group| Value::from_iter(self.inventory.names(graph.members(group)));
        Value::from_pairs(
            (0..graph.groups.len()).map(|group| (graph.group_name(group), members(group))),
        )
    }
}

/// The fast path: the value as JSON, unless it contains a template or a vault.
fn plain(raw: &Raw) -> Option<Json> {
    Some(match raw {
        Raw::Text(text) if is_template(text) => return None,
        Raw::Vault(_) => return None,
        Raw::Text(text) | Raw::Unsafe(text) => (**text).into(),
        Raw::List(items) => items.iter().map(plain).collect::<Option<_>>()?,
        Raw::Map(entries) => entries
            .iter()
            .map(|entry| Some((entry.key.to_string(), plain(&entry.value)?)))
            .collect::<Option<Map<_, _>>>()?
            .into(),
        Raw::Null | Raw::Bool(_) | Raw::Number { .. } => raw.to_json(),
    })
}
