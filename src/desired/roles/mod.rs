//! The built-in roles and the user's, checked and put in order.

mod built_in;
mod expansion;
mod format;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use anyhow::{Result, ensure};
use include_dir::{Dir, include_dir};
use minijinja::{Environment, Value};
use petgraph::Graph;
use serde_json::Map;

pub(crate) use self::built_in::BuiltInRole;
use self::format::{Declaration, RoleFile};
use super::addons::{Addon, Catalog};
use super::context::Shared;
use super::declaration::{Entry, parse};
use super::{Role, template};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::base::digest::Digest;
use crate::model::{Cluster, Machine};

static BUILT_IN: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/roles");

/// The point at which the nodes are Ready and DNS answers.
const CLUSTER: &str = "cluster";

/// The contents of the `roles/` and `templates/` directories beside an inventory.
#[derive(Clone, Debug, Default)]
pub struct RoleSources {
    pub roles: Vec<(Arc<Path>, String)>,
    pub addons: Vec<(Arc<Path>, String)>,
    /// By their path in `templates/`.
    pub templates: BTreeMap<String, String>,
}

pub struct RoleCatalog {
    environment: Environment<'static>,
    /// In dependency order.
    roles: Vec<Definition>,
    pub addons: Catalog,
    /// The digest of the user's roles, add-ons and templates, if there are any.
    digest: Option<Digest>,
}

struct Definition {
    name: String,
    path: Arc<Path>,
    file: RoleFile,
    /// Whether it waits for the cluster, itself or through another role.
    late: bool,
}

impl RoleCatalog {
    pub fn new(user: &RoleSources) -> Result<Self, Diagnostics> {
        let environment = template::environment(user.templates.clone());
        let (mut roles, mut problems) = (BTreeMap::new(), Diagnostics::default());
        for (path, text, _) in files(&BUILT_IN, &user.roles) {
            match Definition::read(path, text) {
                Ok(role) if role.name == CLUSTER || roles.contains_key(&role.name) => {
                    problems.push(
                        role.problem(0, format!("the name `{}` is taken", role.name))
                            .hint("rename the file"),
                    );
                }
                Ok(role) => {
                    problems.extend(role.check(&environment));
                    roles.insert(role.name.clone(), role);
                }
                Err(problem) => problems.push(problem),
            }
        }
        let addons_dir = BUILT_IN.get_dir("addons").expect("it is built in");
        let addons = Catalog::new(files(addons_dir, &user.addons), |name| roles.contains_key(name));
        let Some(addons) =
            addons.map_err(|found| problems.extend(found)).ok().filter(|_| !problems.has_errors())
        else {
            return Err(problems);
        };
        let texts: BTreeMap<_, _> = user
            .roles
            .iter()
            .chain(&user.addons)
            .map(|(path, text)| (path.file_name().and_then(|name| name.to_str()), text))
            .collect();
        let digest =
            (!texts.is_empty()).then(|| Digest::of_data(&(Vec::from_iter(texts), &user.templates)));
        Ok(Self { environment, roles: in_order(roles)?, addons, digest })
    }

    /// The cluster's CNI and enabled add-ons, in dependency order.
    pub fn addons_of(&self, cluster: &Cluster) -> Result<Vec<Addon>, Diagnostics> {
        self.addons.choose(&self.environment, cluster)
    }

    pub(super) fn templates(&self) -> &Environment<'static> {
        &self.environment
    }

    pub fn built_in() -> &'static Self {
        static CATALOG: LazyLock<RoleCatalog> = LazyLock::new(|| {
            RoleCatalog::new(&RoleSources::default()).expect("the built-in roles are valid")
        });
        &CATALOG
    }

    pub fn digest(&self) -> Option<Digest> {
        self.digest
    }

    /// The inventory's variables that roles read, with their defaults.
    pub fn variables(&self) -> Map<String, serde_json::Value> {
        self.roles.iter().flat_map(|role| role.file.vars.clone()).collect()
    }

    pub(super) fn order(&self) -> Vec<String> {
        self.roles.iter().map(|role| role.name.clone()).collect()
    }

    /// The roles that apply to the node which `context` describes.
    pub(super) fn expand(
        &self,
        shared: &Shared,
        context: &Value,
        machine: &Machine,
    ) -> Result<Vec<Role>, Diagnostic> {
        let expand = |role: &Definition| {
            expansion::expand(&self.environment, role, shared, context, machine)
        };
        self.roles.iter().map(expand).filter_map(Result::transpose).collect()
    }
}

/// The built-in files of a directory and then the user's, each with whether it is built in.
fn files<'a>(
    built_in: &'static Dir<'static>,
    user: &'a [(Arc<Path>, String)],
) -> impl Iterator<Item = (Arc<Path>, &'a str, bool)> {
    let own = built_in.files().map(|file| {
        (
            Path::new("roles").join(file.path()).into(),
            file.contents_utf8().unwrap_or_default(),
            true,
        )
    });
    own.chain(user.iter().map(|(path, text)| (path.clone(), text.as_str(), false)))
}

impl Definition {
    fn read(path: Arc<Path>, text: &str) -> Result<Self, Diagnostic> {
        let (name, file): (_, RoleFile) =
            parse(&path, text, "role", "see docs/roles.md for the format")?;
        if let Some(version) = file.version.filter(|version| *version != format::VERSION) {
            return Err(Diagnostic::error(format!("unsupported role format version {version}"))
                .at(Origin::File { path, line: 0 })
                .hint("use a newer bootstrap"));
        }
        Ok(Self { name, path, file, late: false })
    }

    /// Finds the errors that do not depend on any node's variables.
    fn check(&self, environment: &Environment<'static>) -> Vec<Diagnostic> {
        let expression = |text: Option<&String>| {
            text.map(|text| environment.compile_expression_owned(text.clone()).map(drop))
                .transpose()
        };
        let check = |entry: &Entry| -> Result<()> {
            expression(entry.when.as_ref())?;
            expression(entry.each.as_ref())?;
            for text in entry.fields.values().flat_map(format::strings) {
                template::check_syntax(text)?;
            }
            if let Declaration::File { content, template, .. } =
                Declaration::parse(entry.fields.clone())?
            {
                ensure!(
                    content.is_some() != template.is_some(),
                    "a file needs either `content` or `template`"
                );
                template
                    .filter(|name| !name.contains('{'))
                    .map(|name| environment.get_template(&name))
                    .transpose()?;
            }
            Ok(())
        };
        let entries = self
            .file
            .resources
            .iter()
            .filter_map(|entry| Some((entry.referenced.line(), check(&entry.value).err()?)));
        let own = expression(self.file.when.as_ref()).err().map(|error| (0, error.into()));
        own.into_iter()
            .chain(entries)
            .map(|(line, error)| self.problem(line, format!("{error:#}")))
            .collect()
    }

    fn problem(&self, line: u64, message: String) -> Diagnostic {
        Diagnostic::error(format!("role {}: {message}", self.name))
            .at(Origin::File { path: self.path.clone(), line: line as u32 })
    }
}

/// Turns every `before` into the other role's `after`, and sorts.
fn in_order(mut roles: BTreeMap<String, Definition>) -> Result<Vec<Definition>, Diagnostic> {
    let mut graph = Graph::new();
    let names = roles.keys().map(String::as_str).chain([CLUSTER]);
    let index: BTreeMap<_, _> =
        names.map(|name| (name.to_owned(), graph.add_node(name.to_owned()))).collect();
    for (name, role) in &roles {
        let point = |other: &String| {
            let known = || {
                format!("valid names are {}", index.keys().cloned().collect::<Vec<_>>().join(", "))
            };
            index.get(other).copied().ok_or_else(|| {
                role.problem(0, format!("unknown role `{other}` in `before` or `after`"))
                    .hint(known())
            })
        };
        for earlier in &role.file.after {
            graph.add_edge(point(earlier)?, index[name], ());
        }
        for later in &role.file.before {
            graph.add_edge(index[name], point(later)?, ());
        }
    }
    // These come before even the packages.
    for first in ["egress", "security"] {
        if let Some(earlier) = graph.neighbors_directed(index[first], petgraph::Incoming).next() {
            let problem =
                roles[&graph[earlier]].problem(0, format!("nothing can precede `{first}`"));
            return Err(problem.hint("set `before: [preinstall]`"));
        }
    }
    // The cluster is made of these, so none of them can wait for it.
    for part in ["kubelet", "kubeadm", "etcd", "etcdctl", "load-balancer", "kube-vip"] {
        graph.add_edge(index[part], index[CLUSTER], ());
    }
    let order = petgraph::algo::toposort(&graph, None).map_err(|cycle| {
        let message = format!("roles have a dependency cycle through `{}`", graph[cycle.node_id()]);
        Diagnostic::error(message).hint("check `before` and `after` in your roles")
    })?;

    let mut sorted: Vec<Definition> = Vec::new();
    for node in order {
        let Some(mut role) = roles.remove(&graph[node]) else { continue };
        role.file.after = graph
            .neighbors_directed(node, petgraph::Incoming)
            .map(|earlier| graph[earlier].clone())
            .collect();
        let is_late = |name: &String| {
            name == CLUSTER || sorted.iter().any(|other| other.name == *name && other.late)
        };
        role.late = role.file.after.iter().any(is_late);
        sorted.push(role);
    }
    Ok(sorted)
}
