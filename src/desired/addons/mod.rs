//! CNIs and add-ons, built in (`roles/addons`) or user-defined.
//!
//! A [`Catalog`] selects a cluster's [`Addon`]s. Once its sources are read, each assembles a
//! [`ManifestSet`](super::objects::ManifestSet).

mod assembly;
mod choice;
mod fill;
mod format;
mod sources;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use minijinja::value::Serde;
use minijinja::{Environment, context};
use semver::Version;
use serde_json::{Map, Value};

use self::fill::Filler;
pub(crate) use self::format::Chart;
use self::format::{AddonFile, Health};
pub use self::sources::Source;
pub(crate) use self::sources::{Place, Unpinned};
use super::edit::Edit;
use super::objects::CORE;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::k8s::object::ObjectId;
use crate::model::Cluster;

const FORMAT_HINT: &str = "see docs/addons.md for the format";

/// All add-on declarations, in dependency order.
pub struct Catalog(Vec<Declaration>);

struct Declaration {
    name: String,
    path: Arc<Path>,
    is_built_in: bool,
    file: AddonFile,
}

/// An enabled add-on, with its variables resolved.
#[derive(Clone, Debug)]
pub struct Addon {
    pub name: String,
    pub sources: Vec<Source>,
    pub namespace: String,
    pub chart_name: String,
    pub values: Value,
    origin: Origin,
    unpinned: Vec<Unpinned>,
    release: Option<Version>,
    objects: Vec<Value>,
    edits: Vec<(Option<Origin>, Edit)>,
    images: Vec<(String, String)>,
    extra_images: Vec<String>,
    healthy: Vec<Health>,
    replaces: Vec<String>,
    after: Vec<String>,
    notice: Option<String>,
    tolerates_gates: bool,
}

impl Addon {
    /// Whether other installers run this workload in the add-on's place.
    pub(crate) fn replaces(&self, ObjectId { kind, namespace, name, .. }: &ObjectId) -> bool {
        let namespace = namespace.as_deref().unwrap_or_default();
        let own = (namespace == self.namespace).then(|| format!("{kind}/{name}"));
        let names = [own, Some(format!("{kind}/{namespace}/{name}"))];
        names.iter().flatten().any(|name| self.replaces.contains(name))
    }

    pub fn problem(&self, error: anyhow::Error) -> Diagnostic {
        Diagnostic::error(format!("add-on {}: {error:#}", self.name)).at(self.origin.clone())
    }
}

impl Catalog {
    /// Each file comes with its text, and whether it is built in.
    pub(super) fn new<'a>(
        files: impl Iterator<Item = (Arc<Path>, &'a str, bool)>,
        is_taken: impl Fn(&str) -> bool,
    ) -> Result<Self, Diagnostics> {
        let (mut all, mut problems) = (BTreeMap::new(), Diagnostics::default());
        for (path, text, is_built_in) in files {
            match Declaration::read(path, text, is_built_in) {
                Ok(it)
                    if all.contains_key(&it.name)
                        || CORE.contains(&&*it.name)
                        || is_taken(&it.name) =>
                {
                    problems
                        .push(it.problem(0, anyhow!("the name is taken")).hint("rename the file"));
                }
                Ok(declaration) => _ = all.insert(declaration.name.clone(), declaration),
                Err(problem) => problems.push(problem),
            }
        }
        if problems.has_errors() { Err(problems) } else { Ok(Self(in_order(all)?)) }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|declaration| declaration.name.as_str())
    }

    /// The inventory's variables that users' add-ons read, with their defaults.
    pub fn variables(&self) -> Map<String, Value> {
        self.0.iter().flat_map(|declaration| declaration.file.vars.clone()).collect()
    }

    /// Whether the problem is reported at an add-on's declaration, not at the inventory.
    pub(crate) fn is_declared_at(&self, problem: &Diagnostic) -> bool {
        let Some(Origin::File { path, .. }) = &problem.origin else { return false };
        self.0.iter().any(|declaration| declaration.path == *path)
    }

    pub(super) fn choose(
        &self,
        environment: &Environment<'static>,
        cluster: &Cluster,
    ) -> Result<Vec<Addon>, Diagnostics> {
        let settings = &cluster.addons;
        let first_proxy = cluster.control_plane_nodes().find_map(|node| node.kube_proxy.as_ref());
        let context = context! {
            vars => Serde(&settings.variables),
            network => Serde(&cluster.network),
            pod_range => Serde(cluster.network.pod_ranges.iter().find(|range| range.is_ipv4())),
            pod_range_ipv6 => Serde(cluster.network.pod_ranges.iter().find(|range| range.is_ipv6())),
            dns => Serde(&cluster.dns),
            endpoint => Serde(&cluster.endpoint),
            readiness_rules => Serde(BTreeMap::from_iter(cluster.readiness.rules.iter().map(|it| (&it.name, it)))),
            proxy_mode => Serde(first_proxy.and_then(|proxy| proxy.get("mode"))),
        };
        let filler = Filler { environment, context };
        let (mut chosen, mut problems) = (Vec::new(), Diagnostics::default());
        for declaration in &self.0 {
            let release = |it: &Addon| Some((it.name.clone(), it.release.clone()?));
            let releases = BTreeMap::from_iter(chosen.iter().filter_map(release));
            match declaration
                .choose(&filler.with(context! { releases => Serde(releases) }), settings)
            {
                Ok(addon) => chosen.extend(addon),
                Err(problem) => problems.push(problem),
            }
        }
        let named = settings.sources.keys().map(|name| ("addon_sources", name));
        for (variable, name) in
            named.chain(settings.patches.keys().map(|name| ("addon_patches", name)))
        {
            problems.extend((!self.names().any(|known| known == name)).then(|| {
                Diagnostic::error(format!("`{variable}` names {name}, which is not a known add-on"))
                    .at(settings.origins.get(variable).cloned())
                    .hint(format!("the add-ons are {}", Vec::from_iter(self.names()).join(", ")))
            }));
        }
        let is_empty = |addon: &&Addon| {
            addon.sources.is_empty() && addon.unpinned.is_empty() && addon.objects.is_empty()
        };
        problems.extend(chosen.iter().filter(is_empty).map(|addon| {
            addon
                .problem(anyhow!("it has nothing to install"))
                .hint("specify its manifests or its chart")
        }));
        if problems.has_errors() { Err(problems) } else { Ok(chosen) }
    }
}

impl Declaration {
    fn read(path: Arc<Path>, text: &str, is_built_in: bool) -> Result<Self, Diagnostic> {
        let (name, file): (_, AddonFile) =
            super::declaration::parse(&path, text, "add-on", FORMAT_HINT)?;
        let declaration = Self { name, path, is_built_in, file };
        let AddonFile { version, sources, objects, patches, values, .. } = &declaration.file;
        if let Some(version) = version.filter(|version| *version != format::VERSION) {
            let problem = declaration.problem(0, anyhow!("unsupported format version {version}"));
            return Err(problem.hint("use a newer bootstrap"));
        }
        let entries = [sources, objects, patches].into_iter().flatten();
        let fields =
            entries.flat_map(|it| it.value.fields.values().map(|field| (it.referenced, field)));
        for (place, value) in fields.chain(values.iter().map(|it| (it.referenced, &it.value))) {
            fill::check_syntax(value).map_err(|error| declaration.problem(place.line(), error))?;
        }
        Ok(declaration)
    }

    fn after(&self) -> Vec<String> {
        self.file.after.clone().unwrap_or_else(|| vec!["coredns".into()])
    }

    fn origin(&self, line: u64) -> Origin {
        Origin::File { path: self.path.clone(), line: line as u32 }
    }

    fn problem(&self, line: u64, error: anyhow::Error) -> Diagnostic {
        Diagnostic::error(format!("add-on {}: {error:#}", self.name))
            .at(self.origin(line))
            .hint(FORMAT_HINT)
    }
}

fn in_order(mut waiting: BTreeMap<String, Declaration>) -> Result<Vec<Declaration>, Diagnostic> {
    let mut placed: BTreeSet<_> = CORE.map(String::from).into();
    let mut sorted = Vec::new();
    loop {
        let is_free =
            |_: &String, it: &mut Declaration| it.after().iter().all(|name| placed.contains(name));
        let free: Vec<_> = waiting.extract_if(.., is_free).collect();
        if free.is_empty() {
            break;
        }
        placed.extend(free.iter().map(|(name, _)| name.clone()));
        sorted.extend(free.into_iter().map(|(_, declaration)| declaration));
    }
    let unknown = waiting.values().find_map(|it| {
        let name = it
            .after()
            .into_iter()
            .find(|name| !placed.contains(name) && !waiting.contains_key(name))?;
        let known =
            format!("the add-ons are {}", Vec::from_iter(placed.iter().cloned()).join(", "));
        Some(it.problem(0, anyhow!("`after` names an unknown add-on `{name}`")).hint(known))
    });
    let circular = || {
        Some(waiting.values().next()?.problem(0, anyhow!("`after` leads to a dependency cycle")))
    };
    unknown.or_else(circular).map_or(Ok(sorted), Err)
}
