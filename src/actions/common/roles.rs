//! Reads the user's `roles/` and `templates/` beside the inventory.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::anyhow;

use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::base::encoding;
use crate::desired::addons::{Addon, Source};
use crate::desired::{RoleCatalog, RoleSources};
use crate::inventory::Inventory;
use crate::model::Cluster;
use crate::spec;

const MAX_FILE_BYTES: u64 = 1 << 20;

fn load(inventory: &Inventory) -> Result<RoleCatalog, Diagnostics> {
    let mut sources = RoleSources::default();
    for dir in
        inventory.hosts().filter_map(|host| inventory.directory(host)).collect::<BTreeSet<_>>()
    {
        // Skip Ansible's role directories and its requirements.yml, which may live here too.
        let is_role = |path: &PathBuf| {
            path.extension().is_some_and(|ext| ext == "yaml" || ext == "yml")
                && path.file_stem().is_some_and(|name| name != "requirements")
        };
        let mut has_any = false;
        for (pattern, found) in
            [("roles/*", &mut sources.roles), ("roles/addons/*", &mut sources.addons)]
        {
            for path in files(dir, pattern).filter(is_role) {
                let text = read(&path)?;
                found.push((path.into(), text));
                has_any = true;
            }
        }
        if !has_any {
            continue;
        }
        for path in files(dir, "templates/**/*.j2") {
            let name =
                path.strip_prefix(dir.join("templates")).unwrap_or(&path).display().to_string();
            sources.templates.insert(name, read(&path)?);
        }
    }
    RoleCatalog::new(&sources)
}

/// The cluster and its add-ons, as far as they are known without asking a node.
pub fn sketch(
    inventory: &Arc<Inventory>,
    catalog: &RoleCatalog,
) -> Result<Option<(Cluster, Vec<Addon>)>, Diagnostics> {
    let Some(mut cluster) = spec::sketch(inventory) else { return Ok(None) };
    spec::add_addon_variables(&mut cluster, inventory, catalog.addons.variables())?;
    let addons = catalog.addons_of(&cluster)?;
    Ok(Some((cluster, addons)))
}

/// Adds what is wrong with the roles and add-ons to `problems`.
pub fn checked(inventory: &Arc<Inventory>, problems: &mut Diagnostics) -> Option<RoleCatalog> {
    let catalog = load(inventory).map_err(|found| problems.extend(found)).ok()?;
    // An invalid variable leaves its add-on without a value, which is no second problem.
    let had_errors = problems.has_errors();
    let is_new = |problem: &Diagnostic| !had_errors || !catalog.addons.is_declared_at(problem);
    match sketch(inventory, &catalog) {
        Ok(sketch) => {
            problems.extend(sketch.iter().flat_map(|(it, addons)| missing_files(it, addons)))
        }
        Err(found) => problems.extend(found.into_iter().filter(is_new)),
    }
    Some(catalog)
}

fn missing_files(cluster: &Cluster, addons: &[Addon]) -> Vec<Diagnostic> {
    let mut problems = Vec::new();
    for addon in addons {
        for source in &addon.sources {
            let Source::Local(path) = source else { continue };
            let Err(error) = path.metadata() else { continue };
            let mut problem = addon.problem(anyhow!("cannot read {}: {error}", path.display()));
            if addon.name == cluster.network.fabric.plugin.name() {
                problem = problem.at(cluster.addons.origins.get("custom_cni_manifests").cloned());
            }
            problems.push(problem.hint("a relative path starts at the inventory's directory"));
        }
    }
    problems
}

fn files(dir: &Path, pattern: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let pattern = format!("{}/{pattern}", glob::Pattern::escape(&dir.to_string_lossy()));
    let visible =
        glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    glob::glob_with(&pattern, visible).into_iter().flatten().flatten().filter(|path| path.is_file())
}

/// Strips a BOM and converts CRLF, which would otherwise end up in files on the nodes.
fn read(path: &Path) -> Result<String, Diagnostic> {
    let problem =
        |cause: String| Diagnostic::error(cause).at(Origin::File { path: path.into(), line: 0 });
    if path.metadata().is_ok_and(|file| file.len() > MAX_FILE_BYTES) {
        return Err(problem("the file is larger than 1 MiB".into())
            .hint("roles are for configuration; ship large files as packages"));
    }
    let bytes = std::fs::read(path)
        .map_err(|error| problem(format!("the file cannot be read: {error}")))?;
    let text = encoding::decode(&bytes).map_err(|error| error.in_file(path))?;
    encoding::refuse_conflict(&text, path)?;
    Ok(text.replace("\r\n", "\n"))
}
