//! The command-line flags in a static pod's manifest.

use std::collections::BTreeMap;

use serde::Serialize;

/// New values for flags in a rendered manifest; `None` removes the flag.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct FlagEdits(pub BTreeMap<String, Option<String>>);

impl FlagEdits {
    pub fn apply(&self, manifest: &str) -> String {
        let edit = |line: &str| match flag_line(line)
            .and_then(|(name, old)| Some((self.0.get(name)?, old)))
        {
            None => Some(format!("{line}\n")),
            Some((None, _)) => None,
            Some((Some(new), old)) => Some(format!("{}{new}\n", &line[..line.len() - old.len()])),
        };
        manifest.lines().filter_map(edit).collect()
    }

    /// The value of a flag in a manifest.
    pub fn value<'a>(manifest: &'a str, flag: &str) -> Option<&'a str> {
        all(manifest).find(|(name, _)| *name == flag).map(|(_, value)| value)
    }
}

/// The names and values of a manifest's flags.
pub(crate) fn all(manifest: &str) -> impl Iterator<Item = (&str, &str)> {
    manifest.lines().filter_map(flag_line)
}

fn flag_line(line: &str) -> Option<(&str, &str)> {
    line.trim_start().strip_prefix("- --")?.split_once('=')
}
