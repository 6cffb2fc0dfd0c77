//! API discovery. `kubectl get` fails for a kind that is not served, so those are filtered out.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::kubectl::new_script;
use super::replies::Lists;
use crate::k8s::object::{ObjectId, items};
use crate::model::{Cluster, Node};
use crate::remote::Script;

/// The core group is always there.
const CORE: &str = "v1";

pub(crate) fn script(cluster: &Cluster, node: &Node, ids: &[ObjectId]) -> Script {
    let mut script = new_script(cluster, node);
    script.code("probe ask_api groups get --raw /apis");
    for version in BTreeSet::from_iter(ids.iter().map(|id| &id.api_version)) {
        if version != CORE {
            script.call("probe ask_api", [version, "get", "--raw", &format!("/apis/{version}")]);
        }
    }
    script.code("finish");
    script
}

/// The `ids` whose kinds are served, according to the output of [`script`].
pub(crate) fn served(answer: &str, ids: &[ObjectId]) -> Result<Vec<ObjectId>> {
    let lists = Lists::parse(answer)?;
    let only = |label: &str| lists.whole(label)?.pop().context("kubectl printed nothing");
    let groups = only("groups")?;
    let versions = items(&groups["groups"]).flat_map(|group| items(&group["versions"]));
    let versions = BTreeSet::from_iter(versions.filter_map(|it| it["groupVersion"].as_str()));
    let mut served = Vec::new();
    for id in ids {
        let has_kind = || {
            anyhow::Ok(items(&only(&id.api_version)?["resources"]).any(|it| it["kind"] == *id.kind))
        };
        if id.api_version == CORE || versions.contains(&*id.api_version) && has_kind()? {
            served.push(id.clone());
        }
    }
    Ok(served)
}
