//! One `group_vars` or `host_vars` directory. A file is opened only when some host needs it.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::layer::Layer;
use super::loader::{Loader, has_yaml_name};
use super::{files, strays};
use crate::base::diagnostic::{Diagnostic, Diagnostics};

/// In the order in which Ansible tries them.
const ENDINGS: [&str; 4] = ["", ".yml", ".yaml", ".json"];
const MAX_WARNINGS: usize = 20;

#[derive(Clone, Debug, Default)]
pub struct VarsDir {
    entries: HashMap<OsString, PathBuf>,
    /// By host or group ID.
    layers: HashMap<usize, Layer>,
}

impl VarsDir {
    pub fn open(path: &Path) -> Result<Self, Diagnostic> {
        let entries = if path.is_dir() { files::list(path)? } else { Vec::new() };
        let entries = entries
            .into_iter()
            .filter_map(|entry| Some((entry.file_name()?.to_owned(), entry)))
            .collect();
        Ok(Self { entries, layers: HashMap::new() })
    }

    pub fn layer(&self, id: usize) -> Option<&Layer> {
        self.layers.get(&id)
    }

    pub fn load(&mut self, id: usize, name: &str, loader: &mut Loader, errors: &mut Diagnostics) {
        if self.entries.is_empty() || self.layers.contains_key(&id) {
            return;
        }
        let candidates = file_names(name);
        let mut found = candidates
            .iter()
            .filter_map(|name| self.entries.get(name))
            .filter(|path| path.exists());
        let Some(path) = found.next() else { return };
        loader.warnings.extend(found.map(|hidden| {
            Diagnostic::warning(format!(
                "the file is ignored, because {} takes precedence",
                path.display()
            ))
            .at(files::whole(hidden))
        }));

        let layer = self.layers.entry(id).or_default();
        let wanted = |name: &str, is_directory: bool| !is_directory || !name.contains('.');
        match files::walk(path, wanted) {
            Ok(files) => {
                for file in &files {
                    match file == path || has_yaml_name(file) {
                        true => errors.extend(loader.vars_file(file, layer).err()),
                        false => loader.warnings.extend(strays::misnamed(file)),
                    }
                }
            }
            Err(error) => errors.push(error),
        }
    }

    /// Warnings for the entries that are named after none of `names`, each a `what`.
    pub fn unread(&self, what: &str, names: &[&str]) -> Vec<Diagnostic> {
        let read: HashSet<_> = names.iter().flat_map(|name| file_names(name)).collect();
        let others = self.entries.iter().filter(|(name, _)| !read.contains(*name));
        let mut paths = Vec::from_iter(others.map(|(_, path)| path));
        paths.sort();
        // Each is compared with every name.
        paths.truncate(MAX_WARNINGS);
        paths.into_iter().filter_map(|it| strays::unread(it, what, names.iter().copied())).collect()
    }
}

fn file_names(name: &str) -> [OsString; 4] {
    ENDINGS.map(|ending| format!("{name}{ending}").into())
}
