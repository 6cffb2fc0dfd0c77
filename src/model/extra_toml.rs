//! Where the parts of `containerd_extra_args` go in containerd's configuration.

use std::mem::take;

use minijinja::{Value, context};
use toml::de::DeTable;

/// In containerd 1.7 to 2.3.
const TOP_LEVEL_KEYS: &str = "cgroup debug disabled_plugins grpc imports metrics oom_score \
    plugin_dir plugins proxy_plugins required_plugins root state stream_processors temp timeouts \
    ttrpc version";
/// The configuration ends with the CRI's `registry` table, or with a registry's `auth`.
const LAST_TABLE_KEYS: &str =
    "auths config_path configs headers mirrors auth identitytoken password username";

#[derive(Default)]
pub(crate) struct Parts {
    /// The top-level keys, which TOML wants before the first table.
    top: String,
    /// Everything else, verbatim.
    end: String,
    /// Keys outside a table that are valid neither at the top level nor in the last table.
    pub unknown: Vec<String>,
}

pub(crate) fn split(text: &str) -> Parts {
    let (mut parts, mut entry) = (Parts::default(), String::new());
    let mut lines = text.split_inclusive('\n');
    for line in lines.by_ref() {
        entry.push_str(line);
        if entry.trim_start().starts_with('[') {
            break;
        }
        // A value may continue on the next line.
        let Ok(table) = DeTable::parse(&entry).map(|it| it.into_inner()) else { continue };
        let key = table.into_iter().next().map(|(key, _)| key.into_inner().into_owned());
        let is_among = |keys: &str| keys.split(' ').any(|it| Some(it) == key.as_deref());
        if is_among(TOP_LEVEL_KEYS) {
            parts.top.push_str(&take(&mut entry));
        } else {
            parts.end.push_str(&take(&mut entry));
            if !is_among(LAST_TABLE_KEYS) {
                parts.unknown.extend(key);
            }
        }
    }
    parts.end.push_str(&entry);
    parts.end.extend(lines);
    parts
}

/// [`split`] as a template filter.
pub(crate) fn filter(text: &str) -> Value {
    let Parts { top, end, .. } = split(text);
    context! { top => top.trim_end(), end }
}
