//! `bootstrap backup`

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use secrecy::SecretString;

use super::common::outcome::Outcome;
use super::common::project::Project;
use super::common::session::Session;
use super::common::ui::Ui;
use crate::artifacts::backup::file::LAYOUT;
use crate::artifacts::backup::{Backup, Snapshot};
use crate::base::diagnostic::Diagnostic;
use crate::desired::kubeadm;
use crate::k8s::encryption::EncryptionConfig;
use crate::model::backup::{Index, KeyPair};
use crate::model::record::{REWRITTEN_PATH, STATE_DIR};
use crate::model::{Cluster, SigningKey};
use crate::plan;
use crate::remote::fleet::Fleet;
use crate::remote::lock::Lock;
use crate::remote::scripts::OPERATIONS;
use crate::remote::{self, Script, ssh, waiting};
use crate::state::{NodeState, Part, Survey};

const TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// Writes one file from which [`restore`](super::restore()) can rebuild the cluster: a snapshot of
/// etcd, the keys and the versions. It takes no lock and contacts no worker.
///
/// Without a `password` the file is not encrypted, and it holds every key and Secret.
pub async fn backup(
    project: &Project,
    path: &Path,
    password: Option<&SecretString>,
    ui: &dyn Ui,
) -> Result<(Backup, Outcome)> {
    let session = Session::open_to_control_plane(project, ui).await?;
    let take = async {
        let survey = session.survey_data().await?;
        anyhow::Ok((take_unlocked(&survey, &session.fleet()).await?, Outcome::of(&survey)))
    };
    let (backup, outcome) = ui.interrupt()?.or_abandon(take).await??;
    backup.write(path, password)?;
    Ok((backup, outcome))
}

/// The same as [`take_unlocked`]: a backup does not need the lock.
pub async fn take(survey: &Survey, fleet: &Fleet, _lock: &Lock) -> Result<Backup> {
    take_unlocked(survey, fleet).await
}

/// Takes a snapshot from the first etcd member that has quorum and intact data.
///
/// It is safe next to another run. If that run rotates the encryption keys, the backup fails,
/// because the keys in the survey are checked against the snapshot's contents.
pub async fn take_unlocked(survey: &Survey, fleet: &Fleet) -> Result<Backup> {
    let is_usable =
        |state: &NodeState| state.membership.is_some() && state.cause_of(&Part::EtcdData).is_none();
    let mut failures = Vec::new();
    for (member, state) in survey.observed.nodes.iter().filter(|(_, state)| is_usable(state)) {
        let what = || format!("a snapshot of etcd from {member}");
        match waiting::announced(what, fetch_from(&survey.desired.cluster, fleet, member)).await {
            Ok(snapshot) => {
                return Ok(Backup { index: index(survey, state, &snapshot)?, snapshot });
            }
            Err(error) => failures.push(format!("taking a snapshot on {member}: {error:#}")),
        }
    }
    ensure!(failures.is_empty(), failures.join("\n"));
    Err(Diagnostic::error("no etcd member answers with quorum, so a snapshot could be stale")
        .hint("bring the members back, or recover with `bootstrap restore --from NODE`")
        .into())
}

async fn fetch_from(cluster: &Cluster, fleet: &Fleet, member: &str) -> Result<Snapshot> {
    let node = &fleet.connections[member];
    let path = format!("{STATE_DIR}/outgoing-{}.db", hex::encode(ssh::random_bytes::<4>()));
    // This script deletes the node's copy when its stdin closes, even if bootstrap is killed.
    let mut cleanup = Script::default();
    cleanup
        .call("set --", [&path])
        .code(r#"trap '' HUP PIPE; echo ready; read -r _; rm -f "$1" "$1.part"; echo gone"#);
    let mut cleanup = node.converse(cleanup.as_str()).await?;
    cleanup.hear().await?;

    let mut script = Script::for_node(cluster, &cluster.nodes[member], OPERATIONS);
    // Delete the leftovers of runs that were killed while etcdctl was still writing.
    script.code(r#"find "$state_dir" -maxdepth 1 -name 'outgoing*.db*' -mmin +1440 -delete"#);
    remote::succeeded(node.run(script.call("save_snapshot", [&path]).as_str(), TIMEOUT).await?)?;
    let snapshot = Snapshot::fetch(node, &path).await;
    cleanup.say("done").await;
    cleanup.hear().await?;
    snapshot
}

fn index(survey: &Survey, member: &NodeState, snapshot: &Snapshot) -> Result<Index> {
    let Survey { desired, observed } = survey;
    let control_plane = desired.cluster.control_plane_nodes();
    let servers: Vec<_> = control_plane.filter_map(|it| observed.nodes.get(&it.name)).collect();
    let mut record = (servers.iter().find_map(|state| state.record.clone()))
        .context("no available control-plane node was set up by bootstrap")?;
    let summary = snapshot.summary(survey)?;
    if let Some((resource, _)) = summary.encrypted.iter().find(|(_, key)| key.digest.is_none()) {
        bail!(
            "some {resource} are encrypted with a key that no node had; \
             if an apply is rotating the keys, try again"
        );
    }
    // In an unfinished upgrade, the recorded versions are older than those that wrote the data.
    let running = plan::newest_release(desired, observed);
    let etcd_version = match (&running, &member.etcd_status) {
        (Some(running), _) => &running.etcd,
        (None, Some(status)) => &status.version,
        (None, None) => &desired.cluster.etcd.version,
    }
    .clone();
    let kube_version = running.map(|it| it.kubernetes).max(summary.kubernetes);
    let recorded = record.versions.get("kubeadm").cloned();
    let kube_version =
        kube_version.or(recorded).unwrap_or_else(|| desired.cluster.kube_version.clone());
    record.versions.insert("etcd".into(), etcd_version.clone());
    record
        .versions
        .extend(["kubeadm", "kubectl", "kubelet"].map(|it| (it.into(), kube_version.clone())));
    let root = |root: SigningKey| {
        let (public, key) = plan::held_root(desired, observed, root)?;
        Ok((root, KeyPair { public: public.into(), key: key.to_owned().into() }))
    };
    let path = kubeadm::encryption_path(&desired.cluster);
    let configurations = servers.iter().filter_map(|state| state.text(&path));
    let readers =
        |text: &&str| EncryptionConfig::parse(text).map(|(config, _)| config.readers.len()).ok();
    let rewritten = servers[0].text(REWRITTEN_PATH);
    Ok(Index {
        version: LAYOUT.version,
        taken: humantime::format_rfc3339_seconds(observed.now).to_string(),
        kube_version,
        etcd_version,
        snapshot: snapshot.extent,
        roots: SigningKey::ALL.into_iter().map(root).collect::<Result<_, Diagnostic>>()?,
        // During a key rotation, the configuration with the most keys can decrypt everything.
        encryption: configurations.max_by_key(readers).map(|text| text.to_owned().into()),
        rewritten: rewritten
            .filter(|_| servers.iter().all(|state| state.text(REWRITTEN_PATH) == rewritten))
            .map(String::from),
        record,
    })
}
