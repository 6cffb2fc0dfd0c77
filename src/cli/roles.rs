//! Reads the user's `roles/` and `templates/` beside the inventory.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::desired::{Library, RoleSources};
use crate::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::inventory::Inventory;

const LARGEST_FILE: u64 = 1 << 20;

pub fn load(inventory: &Inventory) -> Result<Library, Diagnostics> {
    let mut sources = RoleSources::default();
    for folder in
        inventory.hosts().filter_map(|host| inventory.directory(host)).collect::<BTreeSet<_>>()
    {
        // Ansible's roles are folders, and its list of them is no role: both may live here too.
        let is_role = |path: &PathBuf| {
            path.extension().is_some_and(|ending| ending == "yaml" || ending == "yml")
                && path.file_stem().is_some_and(|name| name != "requirements")
        };
        let roles: Vec<_> = files(folder, "roles/*").filter(is_role).collect();
        if roles.is_empty() {
            continue;
        }
        for path in roles {
            let text = read(&path)?;
            sources.roles.push((path.into(), text));
        }
        for path in files(folder, "templates/**/*.j2") {
            let name =
                path.strip_prefix(folder.join("templates")).unwrap_or(&path).display().to_string();
            sources.templates.insert(name, read(&path)?);
        }
    }
    Library::new(&sources)
}

fn files(folder: &Path, pattern: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let pattern = format!("{}/{pattern}", glob::Pattern::escape(&folder.to_string_lossy()));
    let visible =
        glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    glob::glob_with(&pattern, visible).into_iter().flatten().flatten().filter(|path| path.is_file())
}

/// A byte-order mark and Windows' line ends would end up in files on the nodes.
fn read(path: &Path) -> Result<String, Diagnostic> {
    let problem =
        |cause: String| Diagnostic::error(cause).at(Origin::File { path: path.into(), line: 0 });
    if path.metadata().is_ok_and(|file| file.len() > LARGEST_FILE) {
        return Err(problem("the file is larger than 1 MiB".into())
            .hint("roles are for configuration; ship large files as packages"));
    }
    let text = std::fs::read_to_string(path).map_err(|error| {
        problem(format!("the file cannot be read: {error}")).hint("it must be UTF-8 text")
    })?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}
