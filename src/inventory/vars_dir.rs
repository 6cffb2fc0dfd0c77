//! One `group_vars` or `host_vars` directory. A file is opened only when some host needs it.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::files;
use super::layer::Layer;
use super::loader::{Loader, has_yaml_name};
use crate::base::diagnostic::{Diagnostic, Diagnostics};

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
        let candidates =
            ["", ".yml", ".yaml", ".json"].map(|ending| OsString::from(format!("{name}{ending}")));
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

        let wanted = |name: &str, is_directory| {
            if is_directory { !name.contains('.') } else { has_yaml_name(Path::new(name)) }
        };
        let layer = self.layers.entry(id).or_default();
        match files::walk(path, wanted) {
            Ok(files) => {
                errors.extend(files.iter().filter_map(|file| loader.vars_file(file, layer).err()))
            }
            Err(error) => errors.push(error),
        }
    }
}
