//! Reads the files in `roles/` and fills them in for a node. `docs/roles.md` has the format.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, anyhow, bail, ensure};
use include_dir::{Dir, include_dir};
use minijinja::{Environment, Value, context};
use petgraph::Graph;
use serde::Deserialize;
use serde_json::{Map, Value as Json};

use super::{Binaries, Command, File, Mode, Placement, Resource, Role, Rollout, Service, template};
use crate::diagnostic::Diagnostic;
use crate::spec::Machine;

static ROLES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/roles");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RoleFile {
    when: Option<String>,
    #[serde(default)]
    after: Vec<String>,
    #[serde(default)]
    rollout: Rollout,
    resources: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    when: Option<String>,
    /// An expression; the entry stands once for each `item` of its value.
    each: Option<String>,
    /// Parsed before any template is filled in, so that a value can never add a key.
    #[serde(flatten)]
    fields: Map<String, Json>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "an entry is no resource, or has a field that its kind does not"
)]
enum Declaration {
    Package {
        package: String,
    },
    Directory {
        directory: String,
        mode: Option<String>,
    },
    File {
        file: String,
        mode: Option<String>,
        content: Option<String>,
        template: Option<String>,
        keep: Option<bool>,
    },
    Block {
        block: String,
        content: String,
    },
    Program {
        artifact: String,
        path: String,
    },
    Archive {
        artifact: String,
        into: String,
        only: Option<BTreeSet<String>>,
    },
    Images {
        images: String,
    },
    Module {
        module: String,
        provides: Option<String>,
    },
    Sysctl {
        sysctl: String,
        value: String,
    },
    Command {
        command: String,
        run: String,
        unless: String,
    },
    Service {
        service: String,
        inputs: Option<Vec<String>>,
        reload: Option<bool>,
        validate: Option<String>,
        check: Option<String>,
    },
}

pub(super) struct Library {
    environment: Environment<'static>,
    /// Each after those that it names in `after`.
    roles: Vec<(String, RoleFile)>,
}

impl Library {
    pub fn built_in() -> Result<Self, Diagnostic> {
        let load = || -> Result<Self> {
            let mut roles = BTreeMap::new();
            for file in ROLES.files() {
                let name = file.path().with_extension("").display().to_string();
                let role = serde_saphyr::from_slice(file.contents())
                    .with_context(|| format!("role {name}"))?;
                roles.insert(name, role);
            }
            Ok(Self { environment: template::environment()?, roles: in_order(roles)? })
        };
        load().map_err(|error| Diagnostic::error(format!("{error:#}")))
    }

    pub fn order(&self) -> Vec<String> {
        self.roles.iter().map(|(name, _)| name.clone()).collect()
    }

    /// The roles that apply to the node which `context` describes.
    pub fn expand(&self, context: &Value, machine: &Machine) -> Result<Vec<Role>, Diagnostic> {
        let expand = |(name, file): &(String, RoleFile)| {
            let expansion =
                Expansion { environment: &self.environment, machine, role: Default::default() };
            let resources = expansion.run(name, file, context);
            let resources =
                resources.map_err(|error| Diagnostic::error(format!("role {name}: {error:#}")))?;
            Ok(resources.map(|resources| Role {
                name: name.clone(),
                after: file.after.clone(),
                rollout: file.rollout,
                resources,
            }))
        };
        self.roles.iter().map(expand).filter_map(Result::transpose).collect()
    }
}

fn in_order(mut roles: BTreeMap<String, RoleFile>) -> Result<Vec<(String, RoleFile)>> {
    let mut graph = Graph::new();
    let index: BTreeMap<_, _> =
        roles.keys().map(|name| (name.clone(), graph.add_node(name.clone()))).collect();
    for (name, role) in &roles {
        for earlier in &role.after {
            let earlier = index
                .get(earlier)
                .with_context(|| format!("role {name} comes after {earlier}, which is no role"))?;
            graph.add_edge(*earlier, index[name], ());
        }
    }
    let order = petgraph::algo::toposort(&graph, None)
        .map_err(|cycle| anyhow!("role {} comes after itself", graph[cycle.node_id()]))?;
    Ok(order.into_iter().filter_map(|node| roles.remove_entry(&graph[node])).collect())
}

struct Expansion<'a> {
    environment: &'a Environment<'static>,
    machine: &'a Machine,
    role: Collected,
}

#[derive(Default)]
struct Collected {
    resources: Vec<Resource>,
    /// The lines that make modules and sysctls survive a reboot.
    modules: String,
    sysctls: String,
}

impl Expansion<'_> {
    fn run(
        mut self,
        name: &str,
        file: &RoleFile,
        context: &Value,
    ) -> Result<Option<Vec<Resource>>> {
        if !self.holds(file.when.as_deref(), context)? {
            return Ok(None);
        }
        for entry in &file.resources {
            if !self.holds(entry.when.as_deref(), context)? {
                continue;
            }
            let contexts = match &entry.each {
                None => vec![context.clone()],
                Some(items) => self
                    .evaluate(items, context)?
                    .try_iter()?
                    .map(|item| context! { item, ..context.clone() })
                    .collect(),
            };
            for context in contexts {
                let fields = self.fill(&Json::Object(entry.fields.clone()), &context)?;
                self.declare(serde_json::from_value(fields)?, &context)?;
            }
        }
        let Collected { mut resources, modules, sysctls } = self.role;
        // The sysctl file sorts after the 99-sysctl.conf of distributions, so that it wins.
        let at_boot = [
            ("/etc/modules-load.d/bootstrap", modules),
            ("/etc/sysctl.d/99-zz-bootstrap", sysctls),
        ];
        for (stem, lines) in at_boot.into_iter().filter(|(_, lines)| !lines.is_empty()) {
            resources.push(Resource::File(File::new(
                format!("{stem}-{name}.conf"),
                Mode::PUBLIC,
                lines,
            )));
        }
        Ok(Some(resources))
    }

    fn declare(&mut self, declaration: Declaration, context: &Value) -> Result<()> {
        let resource = match declaration {
            Declaration::Package { package } => Resource::Package(package),
            Declaration::Directory { directory, mode } => Resource::Directory {
                path: path(directory)?,
                mode: parse_mode(mode, Mode::EXECUTABLE)?,
            },
            Declaration::File { file, mode, content, template, keep } => {
                let content = match (content, template) {
                    (Some(content), None) => content,
                    (None, Some(template)) => {
                        self.environment.get_template(&template)?.render(context.clone())?
                    }
                    _ => bail!("file {file} needs either `content` or `template`"),
                };
                Resource::File(File {
                    path: path(file)?,
                    mode: parse_mode(mode, Mode::PUBLIC)?,
                    content,
                    keep: keep == Some(true),
                })
            }
            Declaration::Block { block, content } => {
                Resource::Block { path: path(block)?, content }
            }
            Declaration::Program { artifact, path: file } => {
                self.binaries(artifact, Placement::File(path(file)?))?
            }
            Declaration::Archive { artifact, into, only } => self.binaries(
                artifact,
                Placement::Unpack { folder: path(into)?, only: only.unwrap_or_default() },
            )?,
            Declaration::Images { images } => {
                let archive = self
                    .machine
                    .image_archives
                    .iter()
                    .find(|archive| archive.digest.to_string() == images);
                Resource::Images(
                    archive
                        .with_context(|| format!("no image archive has the digest {images}"))?
                        .clone(),
                )
            }
            Declaration::Module { module, provides } => {
                self.role.modules += &format!("{module}\n");
                let word = crate::shell::quote(&module);
                let unless = provides.unwrap_or_else(|| format!("test -d /sys/module/{word}"));
                Resource::Command(Command {
                    name: format!("load the module {module}"),
                    run: format!("modprobe {word}"),
                    unless,
                })
            }
            Declaration::Sysctl { sysctl, value } => {
                self.role.sysctls += &format!("{sysctl} = {value}\n");
                // A later entry for a key replaces the earlier one, as it does in the file.
                self.role.resources.retain(
                    |other| !matches!(other, Resource::Sysctl { key, .. } if *key == sysctl),
                );
                Resource::Sysctl { key: sysctl, value }
            }
            Declaration::Command { command, run, unless } => {
                Resource::Command(Command { name: command, run, unless })
            }
            Declaration::Service { service, inputs, reload, validate, check } => {
                Resource::Service(Service {
                    name: service,
                    inputs: inputs.unwrap_or_default(),
                    reload: reload == Some(true),
                    validate,
                    check,
                })
            }
        };
        self.role.resources.push(resource);
        Ok(())
    }

    fn binaries(&self, name: String, placement: Placement) -> Result<Resource> {
        let versioned = self
            .machine
            .artifacts
            .get(&name)
            .with_context(|| format!("this node has no artifact {name}"))?;
        Ok(Resource::Binaries(Binaries { artifact: versioned.artifact.clone(), name, placement }))
    }

    fn fill(&self, value: &Json, context: &Value) -> Result<Json> {
        Ok(match value {
            Json::String(text) if text.contains('{') => {
                self.environment.render_str(text, context.clone())?.into()
            }
            Json::Array(items) => {
                items.iter().map(|item| self.fill(item, context)).collect::<Result<_>>()?
            }
            Json::Object(fields) => fields
                .iter()
                .map(|(key, item)| Ok((key.clone(), self.fill(item, context)?)))
                .collect::<Result<_>>()?,
            other => other.clone(),
        })
    }

    fn holds(&self, condition: Option<&str>, context: &Value) -> Result<bool> {
        condition.map_or(Ok(true), |condition| Ok(self.evaluate(condition, context)?.is_true()))
    }

    fn evaluate(&self, expression: &str, context: &Value) -> Result<Value> {
        let value = self
            .environment
            .compile_expression_owned(expression.to_owned())?
            .eval(context.clone())?;
        ensure!(!value.is_undefined(), "`{expression}` is undefined");
        Ok(value)
    }
}

fn path(text: String) -> Result<String> {
    ensure!(
        text.starts_with('/') && !text.contains(char::is_control),
        "{text:?} is not an absolute path"
    );
    Ok(text)
}

fn parse_mode(text: Option<String>, default: Mode) -> Result<Mode> {
    let parse = |text: String| {
        u32::from_str_radix(&text, 8)
            .map(Mode)
            .with_context(|| format!("{text:?} is not an octal mode"))
    };
    text.map_or(Ok(default), parse)
}
