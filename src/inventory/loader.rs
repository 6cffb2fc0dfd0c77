//! Loads `-i` and `-e` into the host graph and variable layers, decrypting vaults as needed.

use std::ffi::OsStr;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use secrecy::SecretString;

use super::graph::{Graph, UNGROUPED};
use super::layer::Layer;
use super::syntax::{lookalikes, words, yaml};
use super::{Raw, VaultPasswords, files, ini, strays, tree, vault};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::base::encoding;

/// Skipped in an inventory directory: what Ansible skips, and what kubespray and bootstrap keep
/// there.
const SKIPPED_NAMES: [&str; 10] = [
    "group_vars",
    "host_vars",
    "vars_plugins",
    "credentials",
    "artifacts",
    "patches",
    "roles",
    "templates",
    "charts",
    "manifests",
];

#[derive(Clone, Debug, Default)]
pub struct Loader {
    pub vault: VaultPasswords,
    pub warnings: Diagnostics,
    pub secrets: Vec<SecretString>,
}

pub fn has_yaml_name(path: &Path) -> bool {
    path.extension()
        .and_then(OsStr::to_str)
        .is_none_or(|extension| matches!(extension, "yml" | "yaml" | "json"))
}

pub fn lines_of(path: &Path) -> impl Fn(u32) -> Origin + use<> {
    let path: Arc<Path> = path.into();
    move |line| Origin::File { path: path.clone(), line }
}

impl Loader {
    /// Reads one `-i`, and returns the directory to search for its `group_vars` and `host_vars`.
    pub fn source(
        &mut self,
        path: &Path,
        graph: &mut Graph,
    ) -> Result<Option<PathBuf>, Diagnostics> {
        if path.is_dir() {
            self.inventory_directory(path, graph)?;
            Ok(Some(path.to_owned()))
        } else if let Some(list) = path.to_str().filter(|list| list.contains(',') && !path.exists())
        {
            graph.source = None;
            for host in list.split(',').map(str::trim).filter(|host| !host.is_empty()) {
                graph.add_hosts(UNGROUPED, host, &Origin::CommandLine, &[])?;
            }
            Ok(None)
        } else {
            self.inventory_file(path, graph)?;
            Ok(path.parent().map(Path::to_owned))
        }
    }

    /// Kubespray skips `*.ini` in a directory, where a stale sample often sits beside the real
    /// inventory. So these files are read only if no other file defines a host. An editor's copy of
    /// another file is never read.
    fn inventory_directory(&mut self, dir: &Path, graph: &mut Graph) -> Result<(), Diagnostics> {
        let wanted =
            |name: &str, _| !SKIPPED_NAMES.contains(&name) && !strays::has_skipped_ending(name);
        let mut found = files::walk(dir, wanted)?;
        let mut sorted = found.clone();
        sorted.sort();
        found.retain(|file| {
            let Some(original) = strays::original_of(file, &sorted) else { return true };
            self.warnings.push(
                Diagnostic::warning(format!(
                    "the file is ignored, as a copy of {}",
                    original.display()
                ))
                .at(files::whole(file))
                .hint("delete it; to read it too, pass it with its own -i"),
            );
            false
        });
        let (ini_files, others): (Vec<_>, Vec<_>) =
            found.into_iter().partition(|file| file.extension() == Some("ini".as_ref()));
        let entries_before = graph.entries;
        others.iter().try_for_each(|file| self.inventory_file(file, graph))?;
        if graph.entries == entries_before {
            return ini_files.iter().try_for_each(|file| self.inventory_file(file, graph));
        }
        self.warnings.extend(ini_files.iter().map(|file| {
            Diagnostic::warning(
                "the file is ignored, because other files in the directory define hosts",
            )
            .at(files::whole(file))
            .hint("to read it too, pass it with its own -i")
        }));
        Ok(())
    }

    fn inventory_file(&mut self, path: &Path, graph: &mut Graph) -> Result<(), Diagnostics> {
        let (text, was_encrypted) = self.read(path)?;
        if text.starts_with("#!") && is_executable(path) {
            return Err(Diagnostic::error("dynamic inventory scripts are not supported")
                .at(files::whole(path))
                .hint("save the output of `ansible-inventory --list --yaml` and use that")
                .into());
        }
        graph.source = Some(absolute(path).into());
        self.inventory_text(&text, path, graph)?;
        if was_encrypted {
            let layers = graph
                .hosts
                .values()
                .map(|host| &host.vars)
                .chain(graph.groups.values().map(|group| &group.vars));
            layers
                .flat_map(Layer::history)
                .filter(|definition| matches!(definition.origin, Origin::File { path: file, .. } if **file == *path))
                .for_each(|definition| self.keep_secrets(definition.raw, true));
        }
        Ok(())
    }

    pub fn inventory_text(
        &mut self,
        text: &str,
        path: &Path,
        graph: &mut Graph,
    ) -> Result<(), Diagnostics> {
        let origin = lines_of(path);
        self.check_text(text, path)?;
        if has_yaml_name(path.as_os_str().to_ascii_lowercase().as_ref()) {
            match self.yaml(text, &origin, false) {
                Ok(root) if matches!(root, Raw::Map(_)) || !ini::resembles(text) => {
                    return Ok(tree::Reader {
                        origin: &origin,
                        graph,
                        warnings: &mut self.warnings,
                    }
                    .read(&root)?);
                }
                Err(error) if !ini::resembles(text) => return Err(error.into()),
                _ => {}
            }
        }
        ini::read(text, &origin, graph, &mut self.warnings)
    }

    pub fn vars_file(&mut self, path: &Path, layer: &mut Layer) -> Result<(), Diagnostic> {
        let (text, was_encrypted) = self.read(path)?;
        let origin = lines_of(path);
        self.check_text(&text, path)?;
        fill(layer, &self.yaml(&text, &origin, was_encrypted)?, &origin)
    }

    /// Reads one `-e`.
    pub fn extra_vars(&mut self, argument: &str, layer: &mut Layer) -> Result<(), Diagnostic> {
        let origin = |_| Origin::CommandLine;
        if let Some(path) = argument.strip_prefix('@') {
            return self.vars_file(Path::new(path), layer);
        }
        let first_word = argument.split_whitespace().next().unwrap_or_default();
        if first_word.starts_with(['{', '['])
            || first_word == "---"
            || (first_word.ends_with(':') && !first_word.contains('='))
        {
            return fill(layer, &self.yaml(argument, &origin, false)?, &origin);
        }
        let pairs = words::assignments(argument).ok_or_else(|| {
            Diagnostic::error("-e takes KEY=VALUE, JSON, YAML or @FILE")
                .at(Origin::CommandLine)
                .hint("a value with spaces needs quotes of its own: -e 'key=\"a b\"'")
        })?;
        for (name, value) in pairs {
            layer.set(name.into(), Origin::CommandLine, Raw::Text(value.into()));
        }
        Ok(())
    }

    /// A file's text, and whether it was encrypted.
    pub fn read(&self, path: &Path) -> Result<(String, bool), Diagnostic> {
        let text = files::read(path)?;
        if !vault::is_encrypted(&text) {
            return Ok((text, false));
        }
        let plain = self.vault.decrypt_bytes(&text).map_err(|error| {
            Diagnostic::error(format!("cannot decrypt the file: {error}"))
                .at(files::whole(path))
                .hint(error.hint())
        })?;
        Ok((files::decode(&plain).map_err(|error| error.in_file(path))?, true))
    }

    fn check_text(&mut self, text: &str, path: &Path) -> Result<(), Diagnostic> {
        self.warnings.extend(lookalikes::warnings(text, &lines_of(path)));
        encoding::refuse_conflict(text, path)
    }

    fn yaml(
        &mut self,
        text: &str,
        origin: &dyn Fn(u32) -> Origin,
        was_encrypted: bool,
    ) -> Result<Raw, Diagnostic> {
        let root = yaml::parse(text, origin, &self.vault, &mut self.warnings)?;
        self.keep_secrets(&root, was_encrypted);
        Ok(root)
    }

    fn keep_secrets(&mut self, value: &Raw, was_encrypted: bool) {
        value.any(&mut |scalar| {
            match scalar {
                Raw::Vault(sealed) => self.secrets.extend(sealed.plain.clone()),
                Raw::Text(text) | Raw::Unsafe(text) if was_encrypted => {
                    self.secrets.push(SecretString::from(&**text))
                }
                _ => {}
            }
            false
        });
    }
}

fn fill(layer: &mut Layer, root: &Raw, origin: &dyn Fn(u32) -> Origin) -> Result<(), Diagnostic> {
    match root {
        Raw::Map(vars) => vars
            .iter()
            .for_each(|var| layer.set(var.key.clone(), origin(var.line), var.value.clone())),
        blank if blank.is_blank() => {}
        other => {
            let message = format!("variables must be a map, but this is {}", other.kind());
            return Err(Diagnostic::error(message)
                .at(origin(0))
                .hint("write each as `name: value`"));
        }
    }
    Ok(())
}

/// Expands a leading `~/` to the user's home directory.
pub fn expand_home(path: &str) -> PathBuf {
    path.strip_prefix("~/")
        .and_then(|rest| Some(std::env::home_dir()?.join(rest)))
        .unwrap_or_else(|| path.into())
}

/// Like Python's `abspath`: `..` is resolved, symlinks are not.
fn absolute(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for component in path::absolute(path).as_deref().unwrap_or(path).components() {
        match component {
            path::Component::ParentDir => drop(tidy.pop()),
            other => tidy.push(other),
        }
    }
    tidy
}

fn is_executable(path: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    path.metadata().is_ok_and(|metadata| metadata.permissions().mode() & 0o111 != 0)
}
