//! Reads variables as typed values, and collects diagnostics.

mod agreement;
mod sameness;
mod settings;
mod value;

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use serde_json::{Map, Value};

pub use self::settings::{Settings, flag_text};
use super::Report;
use super::hosts::Host;
use super::variables::{self as var, Kind, Scope, Variable};
use crate::base::diagnostic::{Diagnostic, Origin};
use crate::base::digest::{Digest, Hasher};
use crate::inventory::{Inventory, Variables};

/// What Jinja expressions can refer to besides the inventory.
#[derive(Default)]
pub struct Context {
    /// Computed defaults, such as the running versions.
    pub defaults: Map<String, Value>,
    /// By inventory host; `None` if facts were not gathered.
    pub facts: Option<BTreeMap<String, Map<String, Value>>>,
}

pub struct Reader<'a> {
    pub inventory: &'a Inventory,
    pub hosts: &'a [Host],
    pub variables: Variables,
    /// The hosts that have facts; `None` if facts were not gathered.
    answered: Option<HashSet<String>>,
    /// Variables that are set anywhere in the inventory. Only these need per-host evaluation.
    defined: HashSet<&'a str>,
    /// Cache of the readings that are the same for all hosts.
    common: RefCell<HashMap<&'static str, Rc<Reading>>>,
    /// Cache of the readings of large values, by [`Variables::value_id`].
    large: RefCell<HashMap<u64, Rc<Reading>>>,
    validated: RefCell<sameness::Validated>,
    /// Each value that the inventory sets and that was read, by variable and host.
    used: RefCell<BTreeMap<(&'static str, &'a str), Digest>>,
    /// Unevaluated values, hashed in place of values that need facts.
    sources: RefCell<HashMap<&'static str, HashMap<Origin, Value>>>,
    reported: RefCell<HashSet<&'static str>>,
    report: RefCell<Report>,
}

#[derive(Default)]
struct Reading {
    /// Normalised. `None` if unset, invalid, or dependent on facts that are missing.
    value: Option<Value>,
    /// `None` for a default.
    origin: Option<Origin>,
    /// Why the value needs facts.
    waits: Option<Diagnostic>,
    digest: OnceCell<Digest>,
}

impl<'a> Reader<'a> {
    pub fn new(inventory: &'a Arc<Inventory>, hosts: &'a [Host], context: Context) -> Self {
        let mut defaults = super::defaults();
        defaults.extend(context.defaults);
        Self {
            inventory,
            hosts,
            answered: context.facts.as_ref().map(|facts| facts.keys().cloned().collect()),
            variables: Variables::new(inventory, defaults, context.facts.unwrap_or_default()),
            defined: inventory.definitions().map(|definition| definition.name).collect(),
            common: RefCell::default(),
            large: RefCell::default(),
            validated: RefCell::default(),
            used: RefCell::default(),
            sources: RefCell::default(),
            reported: RefCell::default(),
            report: RefCell::default(),
        }
    }

    /// Cluster-wide settings. Per-host variables are read from the control-plane nodes.
    pub fn cluster(&self) -> Settings<'_, 'a> {
        Settings { reader: self, host: None }
    }

    pub fn host(&self, host: &'a Host) -> Settings<'_, 'a> {
        Settings { reader: self, host: Some(host) }
    }

    pub fn defines(&self, name: &str) -> bool {
        self.defined.contains(name)
    }

    pub fn report(&self, diagnostic: Diagnostic) {
        self.amend(|report| report.diagnostics.push(diagnostic));
    }

    /// True once per variable, so that a problem is reported once rather than for every host.
    pub fn first_time(&self, variable: &Variable) -> bool {
        self.reported.borrow_mut().insert(variable.name)
    }

    pub fn amend(&self, change: impl FnOnce(&mut Report)) {
        change(&mut self.report.borrow_mut());
    }

    /// Merges in the report of an earlier reader of the same inventory.
    pub fn absorb(&self, earlier: Reader<'_>) {
        let earlier = earlier.finish();
        self.amend(|report| {
            report.diagnostics.extend(earlier.diagnostics);
            report.honoured.extend(earlier.honoured);
        });
    }

    /// Digest of the hosts and of the settings read so far, excluding operator-local ones.
    pub fn digest(&self) -> Digest {
        let mut hasher = Hasher::default();
        for host in self.hosts {
            hasher.update(Digest::of_data(&(&host.node, host.roles)).to_string().as_bytes());
        }
        for (key, value) in self.used.borrow().iter().filter(|((name, _), _)| !is_local(name)) {
            hasher.update(Digest::of_data(&(key, value)).to_string().as_bytes());
        }
        hasher.finish()
    }

    pub fn finish(self) -> Report {
        let mut report = self.report.into_inner();
        report.honoured.extend(self.used.into_inner().into_keys().map(|(name, _)| name));
        report
    }

    fn read(&self, host: Option<&'a Host>, variable: &'static Variable) -> Rc<Reading> {
        let varies = self.defines(variable.name);
        if let Some(host) = host.filter(|_| varies && variable.scope == Scope::Host) {
            let reading = self.evaluate(host, variable);
            self.track(variable, &host.node, &reading);
            if let Some(log) = &mut self.validated.borrow_mut().current {
                log.push((variable, reading.clone()));
            }
            return reading;
        }
        if let Some(reading) = self.common.borrow().get(variable.name) {
            return reading.clone();
        }
        let reading = if varies { self.agree(variable) } else { self.default(variable).into() };
        self.track(variable, "", &reading);
        self.common.borrow_mut().insert(variable.name, reading.clone());
        reading
    }

    /// Adds a reading to the digest, and reports it if it needs facts that are missing.
    fn track(&self, variable: &'static Variable, node: &'a str, reading: &Reading) {
        if let Some(need) = &reading.waits {
            self.amend(|report| _ = report.waiting.insert(variable.name));
            // An unreachable node's addresses come from the node records instead.
            let recorded = matches!(variable.kind, Kind::Address4 | Kind::Address6);
            if self.answered.is_some() && !recorded {
                self.report(need.clone().hint("the host is unreachable, so its facts are unknown"));
            }
        }
        let Some(origin) = &reading.origin else { return };
        let digest = reading.digest.get_or_init(|| {
            let mut value = match reading.waits {
                Some(_) => self.source(variable, origin),
                None => reading.value.clone().unwrap_or_default(),
            };
            if variable.name == var::containerd_image_archives.name {
                let archives = value.as_array_mut().into_iter().flatten();
                archives
                    .filter_map(Value::as_object_mut)
                    .for_each(|archive| _ = archive.remove("url"));
            }
            value.sort_all_objects();
            Digest::of_data(&value)
        });
        self.used.borrow_mut().insert((variable.name, node), *digest);
    }

    /// The value as written, before Jinja evaluation.
    fn source(&self, variable: &Variable, origin: &Origin) -> Value {
        let mut sources = self.sources.borrow_mut();
        let by_origin = sources.entry(variable.name).or_insert_with(|| {
            let own = self.inventory.definitions().filter(|found| found.name == variable.name);
            own.map(|found| (found.origin.clone(), found.raw.to_json())).collect()
        });
        by_origin.get(origin).cloned().unwrap_or_default()
    }
}

/// Whether a variable describes the operator's environment (SSH, mirrors) and not the cluster.
fn is_local(name: &str) -> bool {
    let listed = |topic: &var::Topic| topic.variables.iter().any(|variable| variable.name == name);
    let source = listed(&var::DOWNLOADS) && name.ends_with("_url")
        || [var::files_repo.name, var::download_on_nodes.name].contains(&name);
    source || listed(&var::CONNECTION) || listed(&var::OPERATOR)
}
