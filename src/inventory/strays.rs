//! Files that lie beside an inventory without being part of it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::files;
use super::syntax::regex;
use crate::base::diagnostic::Diagnostic;

/// What Ansible skips in an inventory directory, and what kubespray also keeps there.
const SKIPPED_ENDINGS: [&str; 13] = [
    ".pyc", ".pyo", ".swp", ".bak", ".rpm", ".md", ".txt", ".rst", ".orig", ".cfg", ".retry",
    ".creds", ".gpg",
];
const INVENTORY_EXTENSIONS: [&str; 4] = ["ini", "json", "yaml", "yml"];

pub fn has_skipped_ending(name: &str) -> bool {
    SKIPPED_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// The file among `all` of which `path` is a copy by its name: `hosts.ini.save`, `hosts (1).ini`.
pub fn original_of<'a>(path: &Path, all: &'a [PathBuf]) -> Option<&'a PathBuf> {
    let name = path.file_name()?.to_str()?;
    let is_inventory = |it: &str| INVENTORY_EXTENSIONS.contains(&&*it.to_lowercase());
    let originals: Vec<String> =
        if path.extension().and_then(OsStr::to_str).is_some_and(is_inventory) {
            let mark =
                regex!(r"(?i)( - copy| copy|[-_.](copy|old|bak|backup|orig))?( \(\d+\))?(\.\w+)$");
            vec![mark.replace(name, "$4").into()]
        } else {
            let stems = name.match_indices('.').map(|(dot, _)| &name[..dot]);
            stems.chain([name.trim_matches('#')]).map(String::from).collect()
        };
    let originals = originals.iter().filter(|it| *it != name).map(|it| path.with_file_name(it));
    originals.rev().find_map(|original| all.binary_search(&original).ok()).map(|index| &all[index])
}

/// The warning for a file or directory in `group_vars` or `host_vars` that matches none of `names`.
/// `None` for one that nobody expects to be read.
pub fn unread<'a>(
    path: &Path,
    what: &str,
    names: impl Iterator<Item = &'a str>,
) -> Option<Diagnostic> {
    let name = path.file_name()?.to_str()?;
    if !looks_like_variables(name) {
        return None;
    }
    let stem = regex!(r"(?i)\.(ya?ml|json)(\.txt)?$").replace(name, "");
    let plain = |name: &str| name.to_lowercase().replace('-', "_");
    let distance = |known: &str| strsim::osa_distance(&plain(known), &plain(&stem));
    let nearest = names.map(|known| (distance(known), known)).min();
    let ending = if path.is_dir() { "" } else { ".yml" };
    let hint = match nearest.filter(|(distance, _)| *distance <= stem.len().min(12) / 6) {
        Some((_, known)) => format!("did you mean `{known}{ending}`?"),
        None => format!("name it after a {what} of the inventory, or move it away"),
    };
    let message = format!("nothing reads these variables: `{name}` is not named after a {what}");
    Some(Diagnostic::warning(message).at(files::whole(path)).hint(hint))
}

/// The warning for a file in a group's or host's directory that is skipped for its extension.
pub fn misnamed(path: &Path) -> Option<Diagnostic> {
    looks_like_variables(path.file_name()?.to_str()?).then(|| {
        Diagnostic::warning("nothing reads these variables, because of the file's extension")
            .at(files::whole(path))
            .hint("let its name end in `.yml`, or move it away")
    })
}

fn looks_like_variables(name: &str) -> bool {
    let is_aside = regex!(r"(?i)^[.#]|^readme|~$|\.(save|old|backup|disabled|example|sample|j2)$");
    name.ends_with("ml.txt") || !has_skipped_ending(name) && !is_aside.is_match(name)
}
