//! Renders a role's templates for one node.

use anyhow::{Context, Result, bail, ensure};
use minijinja::{Environment, Value, context};
use serde_json::Value as Json;

use super::Definition;
use super::format::{Declaration, timeout_seconds};
use crate::base::diagnostic::Diagnostic;
use crate::base::secret;
use crate::base::shell::quote;
use crate::base::text::Text;
use crate::desired::context::Shared;
use crate::desired::declaration::{Entry, is_name};
use crate::desired::{Binaries, Command, File, Mode, Placement, Pod, Resource, Role, Service};
use crate::model::Machine;

/// `None` if the role is not for this node.
pub(super) fn expand(
    environment: &Environment<'static>,
    role: &Definition,
    shared: &Shared,
    context: &Value,
    machine: &Machine,
) -> Result<Option<Role>, Diagnostic> {
    let mut expansion = Expansion {
        environment,
        shared,
        machine,
        resources: Vec::new(),
        modules: String::new(),
        sysctls: String::new(),
    };
    let problem = |line, error: anyhow::Error| role.problem(line, format!("{error:#}"));
    if !expansion.holds(role.file.when.as_deref(), context).map_err(|error| problem(0, error))? {
        return Ok(None);
    }
    for entry in &role.file.resources {
        expansion
            .entry(&entry.value, context)
            .map_err(|error| problem(entry.referenced.line(), error))?;
    }
    let Expansion { mut resources, modules, sysctls, .. } = expansion;
    // The sysctl file sorts after the 99-sysctl.conf of distributions, so that it wins.
    let at_boot =
        [("/etc/modules-load.d/bootstrap", modules), ("/etc/sysctl.d/99-zz-bootstrap", sysctls)];
    for (stem, lines) in at_boot.into_iter().filter(|(_, lines)| !lines.is_empty()) {
        resources.push(Resource::File(File::new(
            format!("{stem}-{}.conf", role.name),
            Mode::PUBLIC,
            lines,
        )));
    }
    let Definition { name, file, late, .. } = role;
    Ok(Some(Role {
        name: name.clone(),
        after: file.after.clone(),
        late: *late,
        rollout: file.rollout,
        resources,
    }))
}

struct Expansion<'a> {
    environment: &'a Environment<'static>,
    shared: &'a Shared,
    machine: &'a Machine,
    resources: Vec<Resource>,
    /// The lines that make modules and sysctls survive a reboot.
    modules: String,
    sysctls: String,
}

impl Expansion<'_> {
    fn entry(&mut self, entry: &Entry, context: &Value) -> Result<()> {
        if !self.holds(entry.when.as_deref(), context)? {
            return Ok(());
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
            let fields = entry.fields.iter().map(|(key, value)| {
                // `declare` renders `content` itself, to avoid copying shared text.
                let value =
                    if key == "content" { value.clone() } else { self.fill(value, &context)? };
                Ok((key.clone(), value))
            });
            let declaration = Declaration::parse(fields.collect::<Result<_>>()?)?;
            self.declare(declaration, &context)?;
        }
        Ok(())
    }

    fn declare(&mut self, declaration: Declaration, context: &Value) -> Result<()> {
        let resource = match declaration {
            Declaration::Package { package } => {
                Resource::Package(self.machine.system.os.package(&name(package)?).into())
            }
            Declaration::User { user } => {
                let user = name(user)?;
                let run = format!("add_system_user {user}");
                Resource::Command(Command {
                    name: format!("add the user {user}"),
                    run,
                    unless: format!("id {user}"),
                })
            }
            Declaration::Directory { directory, mode, owner } => {
                self.give(&directory, owner)?;
                Resource::Directory {
                    path: path(directory)?,
                    mode: parse_mode(mode, Mode::EXECUTABLE)?,
                }
            }
            Declaration::File { file, mode, owner, content, template, keep, activate } => {
                let content = match template {
                    Some(template) => without_nul(&file, {
                        let template = self.environment.get_template(&template)?;
                        secret::render(context, |context| template.render(context))?
                    })?,
                    None => self.content(&file, &content.unwrap_or_default(), context)?,
                };
                self.give(&file, owner)?;
                let file = File {
                    path: path(file)?,
                    mode: parse_mode(mode, Mode::PUBLIC)?,
                    content,
                    keep: keep == Some(true),
                };
                let activation = activate.map(|run| Resource::Command(file.activation(&run)));
                self.resources.extend([Resource::File(file)].into_iter().chain(activation));
                return Ok(());
            }
            Declaration::Block { block, content } => {
                let mut content = self.content(&block, &content, context)?;
                if !content.is_empty() && !content.ends_with('\n') {
                    content = format!("{}\n", content.as_str()).into();
                }
                Resource::Block { path: path(block)?, content }
            }
            Declaration::Give { give, to } => return self.give(&give, Some(to)),
            Declaration::Artifact { artifact, path: file, into, only } => {
                let placement = match (file, into) {
                    (Some(file), None) => Placement::File(path(file)?),
                    (None, Some(folder)) => {
                        Placement::Unpack { folder: path(folder)?, only: only.unwrap_or_default() }
                    }
                    _ => bail!("an artifact needs either `path` or `into`"),
                };
                let found = self
                    .machine
                    .artifacts
                    .get(&artifact)
                    .with_context(|| format!("the node has no artifact {artifact}"))?;
                Resource::Binaries(Binaries {
                    artifact: found.artifact.clone(),
                    name: artifact,
                    placement,
                })
            }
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
                let module = name(module)?;
                self.modules += &format!("{module}\n");
                let unless = provides.unwrap_or_else(|| {
                    format!("test -d /sys/module/{}", quote(&module.replace('-', "_")))
                });
                Resource::Command(Command {
                    name: format!("load the module {module}"),
                    run: format!("modprobe {module}"),
                    unless,
                })
            }
            Declaration::Sysctl { sysctl, value } => {
                let key = name(sysctl.replace('/', ".")).map(|_| sysctl)?;
                // The kernel prints the fields of some values with tabs between them.
                let value = value.replace('\t', " ");
                ensure!(
                    !value.contains(char::is_control) && !key.contains(".."),
                    "sysctl {key} has an invalid key or a control character in its value"
                );
                self.sysctls += &format!("{key} = {value}\n");
                // A later entry for a key replaces the earlier one, as it does in the file.
                self.resources.retain(|other| !matches!(other, Resource::Sysctl { key: earlier, .. } if *earlier == key));
                Resource::Sysctl { key, value }
            }
            Declaration::Command { command, mut run, unless, timeout } => {
                ensure!(!command.contains(char::is_control), "a command's name must be one line");
                if let Some(seconds) = timeout.as_deref().map(timeout_seconds).transpose()? {
                    run = format!("within {seconds} {} {}", quote(&command), quote(&run));
                }
                Resource::Command(Command { name: command, run, unless })
            }
            Declaration::Service { service, inputs, reload, validate, check } => {
                let inputs = inputs.into_iter().flatten().map(path).collect::<Result<_>>()?;
                Resource::Service(Service {
                    name: name(service)?,
                    inputs,
                    reload: reload == Some(true),
                    validate,
                    check,
                })
            }
            Declaration::Pod { pod, content, check } => {
                let folder = context.get_attr("paths")?.get_attr("manifest_dir")?;
                let name = name(pod)?;
                let manifest = format!("{folder}/{name}.yaml");
                let content = self.content(&manifest, &content, context)?;
                self.resources.push(Resource::File(File::new(&manifest, Mode::PRIVATE, content)));
                Resource::Pod(Pod { name, manifest, check })
            }
        };
        self.resources.push(resource);
        Ok(())
    }

    fn give(&mut self, file: &str, owner: Option<String>) -> Result<()> {
        if let Some(user) = owner.filter(|user| user != "root") {
            self.resources.push(Resource::Owner { path: path(file.into())?, user: name(user)? });
        }
        Ok(())
    }

    fn content(&self, file: &str, template: &str, context: &Value) -> Result<Text> {
        match self.shared.text_of(template) {
            Some(text) => Ok(text),
            None => without_nul(file, self.render(template, context)?),
        }
    }

    fn render(&self, text: &str, context: &Value) -> Result<String> {
        let is_template = text.contains('{');
        Ok(if is_template {
            secret::render(context, |context| self.environment.render_str(text, context))?
        } else {
            text.into()
        })
    }

    fn fill(&self, value: &Json, context: &Value) -> Result<Json> {
        Ok(match value {
            Json::String(text) => self.render(text, context)?.into(),
            Json::Array(items) => {
                items.iter().map(|item| self.fill(item, context)).collect::<Result<_>>()?
            }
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

fn without_nul(file: &str, content: String) -> Result<Text> {
    ensure!(!content.contains('\0'), "{file} would contain a NUL byte");
    Ok(content.into())
}

fn name(text: String) -> Result<String> {
    ensure!(is_name(&text), "{text:?} is not a name of letters, digits and `._-+@:`");
    Ok(text)
}

fn path(text: String) -> Result<String> {
    let path = text.trim_end_matches('/');
    let is_plain = !path.contains(char::is_control)
        && path.trim() == path
        && !path.split('/').any(|part| part == "..");
    ensure!(path.starts_with('/') && is_plain, "{text:?} is not a plain, absolute path");
    Ok(path.into())
}

fn parse_mode(text: Option<String>, default: Mode) -> Result<Mode> {
    let Some(text) = text else { return Ok(default) };
    let bits = u32::from_str_radix(&text, 8).ok().filter(|bits| *bits <= 0o7777);
    bits.map(Mode).with_context(|| format!("{text:?} is not an octal mode"))
}
