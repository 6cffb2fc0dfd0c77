//! Unlike a backup, a plain snapshot has no index, so these checks use a summary of its contents.

use super::preconditions::other_versions;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::desired::{Desired, kubeadm};
use crate::k8s::encryption::EncryptionConfig;
use crate::model::{NetworkPlugin, SigningKey};
use crate::plan::apply::signing_keys;
use crate::plan::view::View;
use crate::state::{Observed, SnapshotSummary};

/// Applies the checks for restoring a backup to a snapshot or a rollback.
pub fn check_snapshot(
    desired: &Desired,
    observed: &Observed,
    summary: &SnapshotSummary,
) -> Result<(), Diagnostics> {
    let view = View::new(desired, observed);
    let mut refusals = Diagnostics::default();
    let (kubernetes, etcd) = (summary.kubernetes.as_ref(), summary.etcd.as_ref());
    refusals.extend(other_versions(view, kubernetes, etcd, "the snapshot was written by"));
    refusals
        .extend(other_cluster(desired, observed, summary).or_else(|| missing_key(view, summary)));
    refusals.extend(other_network(desired.cluster.network.fabric.plugin, &summary.networks));
    if refusals.is_empty() { Ok(()) } else { Err(refusals) }
}

fn other_cluster(
    desired: &Desired,
    observed: &Observed,
    summary: &SnapshotSummary,
) -> Option<Diagnostic> {
    let key = |public| signing_keys::read(SigningKey::Kubernetes, public).map(|it| it.public_key);
    let (held, _) = signing_keys::held_root(desired, observed, SigningKey::Kubernetes).ok()?;
    let theirs = key(summary.ca.as_ref()?)?;
    let is_ours =
        theirs == key(held)? || View::new(desired, observed).key_history().contains(&theirs);
    (!is_ours).then(|| {
        Diagnostic::error(
            "the snapshot is from another cluster: its CA is not the one on the nodes",
        )
        .hint("check the path; only a backup includes a cluster's keys")
    })
}

/// The restored DaemonSet would run alongside the nodes' current CNI.
fn other_network(set: NetworkPlugin, had: &[NetworkPlugin]) -> Option<Diagnostic> {
    let other = match had.iter().find(|it| **it != set) {
        _ if !set.is_built_in() => return None,
        Some(other) => other.name(),
        None if had.is_empty() && set.description().daemon_set.is_some() => "another",
        None => return None,
    };
    let message =
        format!("the cluster's CNI is {}, but the snapshot was taken with {other}", set.name());
    Some(
        Diagnostic::error(message)
            .hint("switch back to that CNI with `bootstrap cni switch` first, or restore a backup"),
    )
}

fn missing_key(view: View<'_>, summary: &SnapshotSummary) -> Option<Diagnostic> {
    let path = kubeadm::encryption_path(view.cluster);
    let files = view.control_plane().into_iter().filter_map(|node| node.state.text(&path));
    let configs =
        Vec::from_iter(files.filter_map(|text| Some(EncryptionConfig::parse(text).ok()?.0)));
    // Other resources go by other names in etcd than in the configuration.
    let covers = |config: &EncryptionConfig, resource: &str| {
        !["secrets", "configmaps"].contains(&resource)
            || config.writers.keys().any(|name| name == resource || name.starts_with('*'))
    };
    let (resource, key) = summary.encrypted.iter().find(|(resource, key)| {
        !configs.iter().any(|config| config.readers.contains(key) && covers(config, resource))
    })?;
    let message = format!(
        "the snapshot's {resource} are encrypted with a {} key {}, which no node has for \
         them any more",
        key.provider, key.name
    );
    Some(Diagnostic::error(message).hint(format!(
        "put {path} from that time back on the control-plane nodes, or restore a \
             backup, which includes its keys"
    )))
}
