//! Takes an [`UpgradeSurvey`].

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow, bail};

use super::asking::{Question, ask_all};
use super::probing::Report;
use super::{api, evictions};
use crate::model::record::STATE_DIR;
use crate::model::{Cluster, Node};
use crate::remote::fleet::Fleet;
use crate::remote::{Script, scripts};
use crate::state::{DeprecatedApi, Storage, UpgradeSurvey};

pub(crate) async fn before_upgrade(
    fleet: &Fleet,
    cluster: &Cluster,
    drained: &BTreeSet<&str>,
    leaves_etcd_v2: bool,
) -> Result<UpgradeSurvey> {
    let paths = &cluster.paths;
    let storage = |node: &Node, script: &mut Script| {
        let runtime = node.roles.kubernetes().then_some(&*paths.containerd_storage_dir);
        script.call("probe probe_storage", [STATE_DIR, &paths.bin_dir].into_iter().chain(runtime));
        if node.roles.etcd && leaves_etcd_v2 {
            script.code("probe probe_v2store");
        }
    };
    let metrics = |_: &Node, script: &mut Script| _ = script.code("probe deprecated_apis");
    let preview = async {
        let eviction = cluster.draining.eviction.as_ref().filter(|_| !drained.is_empty())?;
        Some(evictions::of_nodes(fleet, cluster, drained, &eviction.selector).await)
    };
    let (nodes, deprecated_apis, evictions) = futures::join!(
        ask(fleet, cluster, cluster.nodes.values(), storage, read_storage),
        ask(fleet, cluster, cluster.control_plane_nodes(), metrics, read_apis),
        preview
    );
    Ok(UpgradeSurvey { evictions, deprecated_apis: deprecated_apis?, nodes: nodes? })
}

/// Leaves out the nodes that are set aside.
async fn ask<'a, T>(
    fleet: &Fleet,
    cluster: &Cluster,
    nodes: impl Iterator<Item = &'a Node>,
    probes: impl Fn(&Node, &mut Script),
    read: fn(Vec<Vec<&str>>) -> Result<T>,
) -> Result<BTreeMap<String, Result<T>>> {
    let question = |name: &str| {
        let node = &cluster.nodes[name];
        let mut script = Script::for_node(cluster, node, scripts::PROBE_FRAMING);
        probes(node, script.code(scripts::UPGRADE_PROBES));
        script.code("finish");
        Question { script, slowness: api::SLOWNESS }
    };
    let parse = |_: &str, answer: &str| {
        let (report, mut lines) = (Report::parse(answer)?, Vec::new());
        for section in report.sections() {
            lines.extend(section.map_err(|unknown| anyhow!(unknown.0))?.lines());
        }
        read(lines)
    };
    let names = nodes.map(|node| &node.name).filter(|name| fleet.connections.contains_key(*name));
    let mut answers = ask_all(fleet, names, question, parse).await?;
    answers.unreachable.retain(|name, _| fleet.connections.contains_key(name));
    let failed = answers.unreachable.into_iter().map(|(name, cause)| (name, Err(anyhow!(cause))));
    Ok(answers.nodes.into_iter().map(|(name, it)| (name, Ok(it))).chain(failed).collect())
}

fn read_storage(lines: Vec<Vec<&str>>) -> Result<Storage> {
    let mut storage = Storage::default();
    for line in lines {
        match line[..] {
            ["free", dir, bytes] => _ = storage.free.insert(dir.into(), bytes.parse()?),
            ["etcd-size", bytes] => storage.etcd_size = bytes.parse()?,
            ["v2-content", cause] => storage.v2_content = Some(cause.into()),
            _ => {}
        }
    }
    if storage.free.is_empty() {
        bail!("its probe printed nothing");
    }
    Ok(storage)
}

/// An API that is deprecated with no end in sight, such as Endpoints, has no `removed_release`.
fn read_apis(lines: Vec<Vec<&str>>) -> Result<BTreeSet<DeprecatedApi>> {
    let api = |line: Vec<&str>| {
        let ["deprecated", labels] = line[..] else { return None };
        let labels = labels.split(',').filter_map(|label| label.split_once('='));
        let labels = BTreeMap::from_iter(labels.map(|(key, value)| (key, value.trim_matches('"'))));
        let group_version = format!("{}/{}", labels.get("group")?, labels.get("version")?);
        Some(DeprecatedApi {
            name: format!(
                "{} in {}",
                labels.get("resource")?,
                group_version.trim_start_matches('/')
            ),
            removed_in: labels.get("removed_release")?.strip_prefix("1.")?.parse().ok()?,
        })
    };
    Ok(lines.into_iter().filter_map(api).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_api_with_an_end_counts() {
        let labels = [
            r#"group="",removed_release="",resource="endpoints",subresource="",version="v1""#,
            r#"group="a.k8s.io",removed_release="1.32",resource="bs",subresource="",version="v1beta3""#,
        ];
        let found = read_apis(labels.map(|it| vec!["deprecated", it]).into()).unwrap();
        let expected = DeprecatedApi { name: "bs in a.k8s.io/v1beta3".into(), removed_in: 32 };
        assert_eq!(found, [expected].into());
    }
}
