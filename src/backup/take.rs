//! Gathers a backup from the nodes.

use std::time::Duration;

use anyhow::{Context, Result};

use super::file::LAYOUT;
use super::{Backup, Extent, Index, KeyPair, Snapshot};
use crate::desired::{Root, kubeadm};
use crate::diagnostic::Diagnostic;
use crate::encryption::Form;
use crate::fleet::Fleet;
use crate::lock::Lock;
use crate::observe::NodeState;
use crate::record::{REWRITTEN_PATH, STATE_DIR};
use crate::remote::Script;
use crate::survey::Survey;
use crate::{execute, plan};

const DEADLINE: Duration = Duration::from_secs(30 * 60);

/// The lock keeps the keys from changing between the survey and the snapshot.
pub async fn take(survey: &Survey, fleet: &Fleet, lock: &Lock) -> Result<Backup> {
    let cluster = &survey.desired.cluster;
    let (member, state) = (survey.observed.nodes.iter())
        .find(|(_, state)| state.membership.is_some())
        .ok_or_else(|| {
            Diagnostic::error("no etcd member answers with quorum, so its data may be out of date")
                .hint("bring the members back, or recover with `bootstrap restore --from NODE`")
        })?;
    let (node, path) = (&fleet.connections[member], format!("{STATE_DIR}/outgoing.db"));
    let run = async |function: &str| {
        let mut script = Script::for_node(cluster, &cluster.nodes[member], execute::LIBRARY);
        let script = lock.guard(script.call(function, [&path]).as_str());
        execute::succeeded(node.run(&script, DEADLINE).await?)
    };
    run("save_snapshot").await.with_context(|| format!("taking a snapshot on {member}"))?;
    let snapshot = Snapshot::fetch(node, &path).await;
    run("rm -f").await?;
    let snapshot = snapshot.with_context(|| format!("fetching the snapshot from {member}"))?;
    Ok(Backup { index: index(survey, state, snapshot.extent)?, snapshot })
}

fn index(survey: &Survey, member: &NodeState, snapshot: Extent) -> Result<Index> {
    let Survey { desired, observed } = survey;
    let control_plane = desired.cluster.control_plane_nodes();
    let servers: Vec<_> = control_plane.filter_map(|it| observed.nodes.get(&it.name)).collect();
    let mut record = (servers.iter().find_map(|state| state.record.clone()))
        .context("no control-plane node that answers was set up by bootstrap")?;
    let of_member = member.record.as_ref().and_then(|record| record.versions.get("etcd"));
    let etcd_version = of_member.unwrap_or(&desired.cluster.etcd.version).clone();
    record.versions.insert("etcd".into(), etcd_version.clone());
    let kube_version = record.versions.get("kubeadm").unwrap_or(&desired.cluster.kube_version);

    let root = |root: Root| {
        let (public, key) = plan::held_root(desired, observed, root)?;
        Ok((root, KeyPair { public: public.into(), key: key.to_owned().into() }))
    };
    let path = kubeadm::encryption_path(&desired.cluster);
    let configurations = servers.iter().filter_map(|state| state.text(&path));
    let readers = |text: &&str| Form::parse(text).map(|(form, _)| form.readers.len()).ok();
    let rewritten = servers[0].text(REWRITTEN_PATH);
    Ok(Index {
        version: LAYOUT.version,
        taken: humantime::format_rfc3339_seconds(observed.now).to_string(),
        kube_version: kube_version.clone(),
        etcd_version,
        snapshot,
        roots: Root::ALL.into_iter().map(root).collect::<Result<_, Diagnostic>>()?,
        // Midway through a change of keys, the one that reads the most reads everything.
        encryption: configurations.max_by_key(readers).map(|text| text.to_owned().into()),
        rewritten: rewritten
            .filter(|_| servers.iter().all(|state| state.text(REWRITTEN_PATH) == rewritten))
            .map(String::from),
        record,
    })
}
