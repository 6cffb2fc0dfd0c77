//! Calls of `fetch.sh`, with which a node downloads an artifact itself.

use crate::model::Artifact;
use crate::remote::Script;

pub(super) fn fetch(script: &mut Script, artifact: &Artifact) {
    with_url(script, artifact).call("fetch", [artifact.digest.to_string()]);
}

/// The URL may hold credentials, so curl reads it from standard input.
pub(super) fn with_url<'s>(script: &'s mut Script, artifact: &Artifact) -> &'s mut Script {
    let url = artifact.url.replace('\\', r"\\").replace('"', r#"\""#);
    script.pipe(&format!("url = \"{url}\"\n"))
}
