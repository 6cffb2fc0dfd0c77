//! The role file format; see `docs/roles.md`.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};
use serde_saphyr::Spanned;

use crate::desired::Rollout;
use crate::desired::declaration::Entry;

pub const VERSION: u32 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RoleFile {
    pub version: Option<u32>,
    pub when: Option<String>,
    #[serde(default)]
    pub before: Vec<String>,
    #[serde(default)]
    pub after: Vec<String>,
    #[serde(default)]
    pub rollout: Rollout,
    /// The inventory's variables that the role reads, with their defaults.
    #[serde(default)]
    pub vars: Map<String, Value>,
    pub resources: Vec<Spanned<Entry>>,
}

/// Each kind is named by its first field.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Declaration {
    Package {
        package: String,
    },
    User {
        user: String,
    },
    Directory {
        directory: String,
        mode: Option<String>,
        owner: Option<String>,
    },
    File {
        file: String,
        mode: Option<String>,
        owner: Option<String>,
        content: Option<String>,
        template: Option<String>,
        keep: Option<bool>,
        /// Runs once after each time that the file is written.
        activate: Option<String>,
    },
    Block {
        block: String,
        content: String,
    },
    Give {
        give: String,
        to: String,
    },
    Artifact {
        artifact: String,
        path: Option<String>,
        into: Option<String>,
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
        /// For `run`, as in `90s`.
        timeout: Option<String>,
    },
    Service {
        service: String,
        inputs: Option<Vec<String>>,
        reload: Option<bool>,
        validate: Option<String>,
        check: Option<String>,
    },
    Pod {
        pod: String,
        content: String,
        check: Option<String>,
    },
}

const KINDS: [&str; 13] = [
    "package",
    "user",
    "directory",
    "file",
    "block",
    "give",
    "artifact",
    "images",
    "module",
    "sysctl",
    "command",
    "service",
    "pod",
];

impl Declaration {
    pub fn parse(mut fields: Map<String, Value>) -> Result<Self> {
        let kind = KINDS.into_iter().find(|kind| fields.contains_key(*kind));
        let kind =
            kind.with_context(|| format!("a resource must be one of {}", KINDS.join(", ")))?;
        // YAML reads 0644 as 644 or as 420, depending on its version.
        ensure!(
            fields.get("mode").is_none_or(Value::is_string),
            "a mode must be in quotes, such as \"0644\""
        );
        for name in ["value", "timeout"] {
            if let Some(value) = fields.get_mut(name).filter(|value| value.is_number()) {
                *value = value.to_string().into();
            }
        }
        let timeout = fields.get("timeout").and_then(Value::as_str);
        timeout.filter(|text| !text.contains('{')).map(timeout_seconds).transpose()?;
        Ok(serde_json::from_value(Value::from_iter([(kind, fields)]))?)
    }
}

/// Parses a command's timeout. The 30m maximum is just under the deadline of the step itself.
pub fn timeout_seconds(text: &str) -> Result<u64> {
    let seconds =
        text.parse().ok().or_else(|| Some(humantime::parse_duration(text).ok()?.as_secs()));
    let seconds = seconds.filter(|seconds| (1..=30 * 60).contains(seconds));
    seconds.with_context(|| format!("the timeout {text:?} is not a duration from 1s to 30m"))
}

/// Every string in a value, each of which is a template.
pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}
