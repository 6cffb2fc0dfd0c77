//! Parses the results of the kubectl calls in `api.sh`. Output counts only if kubectl succeeded.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::probing::Report;
use crate::remote;

const MAX_ERROR_CHARS: usize = 600;

pub(super) struct Reply<'a> {
    pub label: &'a str,
    succeeded: bool,
    output: &'a str,
    errors: &'a str,
}

/// The replies of a script's probes.
pub(super) struct Lists<'a> {
    replies: Vec<Reply<'a>>,
    /// Why a probe has no reply.
    unknown: Option<String>,
}

impl<'a> Reply<'a> {
    pub fn of(line: Vec<&'a str>) -> Option<Self> {
        let [label, succeeded, output, errors] = line[..] else { return None };
        Some(Self { label, succeeded: succeeded == "true", output, errors })
    }

    pub fn text(&self) -> Result<String> {
        if self.succeeded {
            return remote::decode_text(self.output);
        }
        let errors = remote::decode_text(self.errors)?;
        let lines = errors.lines().filter(|line| !line.starts_with("Warning:"));
        // klog repeats a failed discovery several times before kubectl sums it up.
        let lines = Vec::from_iter(lines.filter(|line| !line.contains("Unhandled Error")));
        match String::from_iter(lines.join(" ").trim().chars().take(MAX_ERROR_CHARS)) {
            cause if cause.is_empty() => bail!("kubectl failed with no error message"),
            cause => bail!(cause),
        }
    }

    /// kubectl prints objects, or a list of them.
    pub fn objects(&self) -> Result<Vec<Value>> {
        let (text, mut objects) = (self.text()?, Vec::new());
        ensure!(!text.trim().is_empty(), "kubectl printed nothing");
        for document in serde_json::Deserializer::from_str(&text).into_iter::<Value>() {
            let mut document = document.context("kubectl's JSON is truncated")?;
            match document.get_mut("items").map(Value::take) {
                Some(Value::Array(items)) => objects.extend(items),
                _ => objects.push(document),
            }
        }
        Ok(objects)
    }
}

impl<'a> Lists<'a> {
    pub fn parse(answer: &'a str) -> Result<Self> {
        let (report, mut lists) =
            (Report::parse(answer)?, Self { replies: Vec::new(), unknown: None });
        for section in report.sections() {
            match section {
                Ok(section) => lists.replies.extend(section.lines().filter_map(Reply::of)),
                Err(unknown) => lists.unknown = Some(unknown.0),
            }
        }
        Ok(lists)
    }

    pub fn reply(&self, label: &str) -> Result<&Reply<'a>> {
        let reply = self.replies.iter().find(|reply| reply.label == label);
        reply.with_context(|| self.missing_reason())
    }

    pub fn whole(&self, label: &str) -> Result<Vec<Value>> {
        self.reply(label)?.objects()
    }

    /// The `namespace/name` of DaemonSets, each with a node on which its pod is ready.
    pub fn ready_daemons(&self, namespaces: usize) -> Result<BTreeSet<(String, String)>> {
        let replies = Vec::from_iter(self.replies.iter().filter(|it| it.label == "daemons"));
        ensure!(replies.len() == namespaces, self.missing_reason());
        let mut ready = BTreeSet::new();
        for reply in replies {
            let text = reply.text()?;
            ensure!(text.starts_with("List\n"), "kubectl listed no pods");
            for line in remote::lines(&text) {
                if let [namespace, "DaemonSet", name, node, "True"] = line[..] {
                    ready.insert((format!("{namespace}/{name}"), node.into()));
                }
            }
        }
        Ok(ready)
    }

    fn missing_reason(&self) -> String {
        self.unknown.clone().unwrap_or("its probe printed nothing".into())
    }
}
