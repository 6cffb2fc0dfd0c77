//! The preconditions of a restore. They include those of the follow-up plan, because by the time
//! that is made, the cluster is stopped.

use secrecy::ExposeSecret;
use semver::Version;

use super::{Origin, rotated_keys};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::desired::kubeadm;
use crate::k8s::encryption::EncryptionConfig;
use crate::model::SigningKey;
use crate::model::backup::Index;
use crate::model::record::Release;
use crate::plan::apply::{encryption, network, signing_keys};
use crate::plan::builder::Builder;
use crate::plan::view::{View, newest_release};

pub fn check(view: View<'_>, origin: Origin<'_>) -> Result<(), Diagnostics> {
    let mut refusals = crate::plan::preconditions::of_nodes(view);
    refusals.extend(too_few_nodes(view).or_else(|| absent_server(view, origin)));
    match origin {
        Origin::Backup(index) => {
            refusals.extend(other_versions(
                view,
                Some(&index.kube_version),
                Some(&index.etcd_version),
                "the backup was taken with",
            ));
            refusals.extend(
                other_cluster(view, index).or_else(|| rotated_keys::absent_signer(view, index)),
            );
            refusals.extend(other_network(view, index));
            refusals.extend(other_encryption(view, index));
        }
        Origin::Snapshot { node, .. } | Origin::Survivor(node) => {
            refusals.extend(unfit_source(view, origin, node));
            // A snapshot may be older than what runs, and tells its own versions.
            let running = newest_release(view.desired, view.observed);
            if let (Origin::Survivor(_), Some(Release { kubernetes, etcd })) = (origin, running) {
                refusals.extend(other_versions(
                    view,
                    Some(&kubernetes),
                    Some(&etcd),
                    "the data was written by",
                ));
            }
            let lost = |root| signing_keys::held_root(view.desired, view.observed, root).err();
            refusals.extend(SigningKey::ALL.into_iter().find_map(lost));
            refusals.extend(encryption::transition(view, encryption::KeyChoice::Keep).err());
            refusals.extend(network::require_same_cni(view.desired, view.observed).err());
        }
    }
    if refusals.is_empty() { Ok(()) } else { Err(refusals) }
}

pub fn announce(view: View<'_>, builder: &mut Builder) {
    builder
        .notice("The API goes down, and every write newer than the restored data is lost.".into());
    builder.notice("A second plan follows, which starts the cluster again.".into());
    for name in view.unseen_data_holders() {
        builder.notice(format!(
            "{name} is not part of this restore. Its data must be removed before it can rejoin."
        ));
    }
    for (name, _) in view.cluster.departed.iter().filter(|(_, peer)| peer.etcd) {
        builder.notice(format!(
            "{name} was an etcd member. Wipe it before it runs again: with other former \
             members, it could bring the old cluster back."
        ));
    }
}

/// An unreachable API server could return with another version or other encryption keys, and write
/// to the restored data.
fn absent_server(view: View<'_>, origin: Origin<'_>) -> Option<Diagnostic> {
    let hidden = view.unseen(|roles| roles.control_plane);
    let hidden = hidden.first()?;
    let seen = view.running().api_servers.into_iter().map(|(version, _)| version);
    let mut versions = seen.chain(view.standing_upgrade().map(|it| it.to.kubernetes));
    let path = kubeadm::encryption_path(view.cluster);
    let has_other_keys = |index: &Index| {
        let servers = view.control_plane().into_iter().filter(|it| it.state.record.is_some());
        let config = |text| EncryptionConfig::parse(text).ok().map(|(config, _)| config);
        let restored = index.encryption.as_ref().and_then(|it| config(it.0.expose_secret()));
        servers.map(|it| it.state.text(&path).and_then(config)).any(|held| held != restored)
    };
    let what = match (versions.find(|it| it.minor != view.cluster.kube_version.minor), origin) {
        (Some(version), _) => format!("Kubernetes {version}"),
        (None, Origin::Backup(index)) if has_other_keys(index) => "other encryption keys".into(),
        _ => return None,
    };
    Some(
        Diagnostic::error(format!("{hidden} cannot be reached, and may come back with {what}"))
            .hint(
                "bring it back, or remove it from the inventory and wipe it before it runs again",
            ),
    )
}

fn too_few_nodes(view: View<'_>) -> Option<Diagnostic> {
    let hidden = view.unseen(|roles| roles.etcd);
    let holders = view.unseen_data_holders();
    let unplaced = holders.iter().find(|name| view.cluster.unplaced.contains_key(**name));
    let problem = if hidden.len() >= view.nodes(|node| node.roles.etcd).len() {
        format!("{} cannot be reached, and may still run the old cluster", hidden.join(", "))
    } else if view.control_plane().is_empty() {
        "no control-plane node can be reached".into()
    } else {
        format!("{} cannot be reached, and the other nodes need its address", unplaced?)
    };
    Some(Diagnostic::error(problem).hint(
        "bring the machines back, replace them with fresh ones, or remove them from the \
         inventory if they are gone for good",
    ))
}

pub fn other_versions(
    view: View<'_>,
    kubernetes: Option<&Version>,
    etcd: Option<&Version>,
    whose: &str,
) -> Vec<Diagnostic> {
    let versions = [
        kubernetes.map(|had| ("kube_version", &view.cluster.kube_version, had)),
        etcd.map(|had| ("etcd_version", view.cluster.etcd.final_version(), had)),
    ];
    let minor = |version: &Version| (version.major, version.minor);
    let differing = versions.into_iter().flatten().filter(|(_, set, had)| minor(set) != minor(had));
    let refusal = |(name, set, had)| {
        Diagnostic::error(format!("{name} is {set}, but {whose} {had}"))
            .hint(format!("restore with `{name}: {had}`, and upgrade afterwards"))
    };
    differing.map(refusal).collect()
}

fn other_cluster(view: View<'_>, index: &Index) -> Option<Diagnostic> {
    let key = |root, public| signing_keys::read(root, public).map(|it| it.public_key);
    let history = view.key_history();
    view.all_nodes().into_iter().find_map(|node| {
        let copy = node.setup.roots.iter().find(|copy| {
            let own = node.state.text(&copy.public).and_then(|text| key(copy.root, text));
            let restored = key(copy.root, &index.roots[&copy.root].public);
            own.is_some() && own != restored && !restored.is_some_and(|it| history.contains(&it))
        })?;
        let message = format!("{} on {} is not the one in the backup", copy.root, node.name);
        Some(
            Diagnostic::error(message).hint(
                "the machine belongs to another cluster; check the inventory, or reset it first",
            ),
        )
    })
}

fn other_network(view: View<'_>, index: &Index) -> Option<Diagnostic> {
    let (set, had) = (view.cluster.network.fabric, index.record.cluster.network);
    (set != had).then(|| {
        Diagnostic::error(format!("the inventory's CNI is {set}, but the backup's is {had}"))
            .hint("restore with the backup's CNI, and switch afterwards")
    })
}

fn other_encryption(view: View<'_>, index: &Index) -> Option<Diagnostic> {
    let hidden = view.unseen(|roles| roles.control_plane);
    let is_settled = match view.cluster.control_plane.encryption {
        Some(_) => index.encryption.is_some() && index.rewritten.is_some(),
        None => index.encryption.is_none(),
    };
    let message = format!(
        "the backup's encryption at rest differs from the inventory's, and that cannot \
         change while {} cannot be reached",
        hidden.first().filter(|_| !is_settled)?
    );
    Some(
        Diagnostic::error(message)
            .hint("set kube_encrypt_secret_data as it was when the backup was taken"),
    )
}

fn unfit_source(view: View<'_>, origin: Origin<'_>, node: &str) -> Option<Diagnostic> {
    let with_data = view.nodes(|node| node.roles.etcd).into_iter();
    let with_data: Vec<_> = with_data.filter(|it| it.state.etcd_data).map(|it| it.name).collect();
    let others = match &with_data[..] {
        [] => "no reachable node has etcd data; restore a backup".into(),
        names => format!("etcd's data is on {}", names.join(", ")),
    };
    let (problem, hint) = match origin {
        _ if !view.observed.nodes.contains_key(node) => {
            (format!("{node} is not a reachable node"), others)
        }
        Origin::Survivor(_) if !with_data.contains(&node) => {
            (format!("{node} has no etcd data"), others)
        }
        Origin::Survivor(_) if view.observed.membership().is_some() && !view.is_half_restored() => {
            (
                "etcd has quorum, so there is nothing to recover".into(),
                "`bootstrap apply` repairs individual members".into(),
            )
        }
        _ => return None,
    };
    Some(Diagnostic::error(problem).hint(hint))
}
