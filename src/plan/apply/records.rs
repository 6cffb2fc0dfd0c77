//! The nodes' records. What a plan may create is claimed before anything changes, and what it
//! removes is forgotten last, so a run that is killed loses track of nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::ownership;
use super::upgrade::Guarded;
use crate::base::diagnostic::Diagnostic;
use crate::model::record::found::FOUND_PATH;
use crate::model::record::{Peer, RECORD_PATH, RECORD_VERSION, RESTORED_PATH, Record, Removals};
use crate::model::{ADDON_PREFIX, Node};
use crate::plan::builder::{Builder, Claimed};
use crate::plan::files::write_own;
use crate::plan::topic::Topic;
use crate::plan::view::{NodeView, View};
use crate::plan::{Edge, Kind, Operation, Step};

const TOPIC: &str = Topic::Records.name();

pub fn claim_nodes(
    view: View<'_>,
    builder: &mut Builder,
    is_switching: bool,
) -> Result<Claimed, Diagnostic> {
    let mut steps = Vec::new();
    for node in view.all_nodes() {
        let settled = settled_record(view, node);
        let (claim, found) = (
            claim_record(is_switching, node, &settled),
            ownership::found_with(view, node, &settled.owned)?,
        );
        let note = (found != node.found()?).then(|| write_own(FOUND_PATH, found.to_text()));
        if node.state.record.as_ref() == Some(&claim) && note.is_none() {
            continue;
        }
        // An interim record matters only to the steps that follow it.
        let kind = if claim == settled { Kind::Record } else { Kind::Support };
        let mut step = Step::on(node.name, TOPIC, "record what bootstrap owns").kind(kind);
        let owned = node.state.record.as_ref().map(|record| &record.owned.files);
        let is_foreign = |path: &&String| {
            node.state.text(path).is_some() && owned.is_none_or(|owned| !owned.contains(*path))
        };
        let originals: BTreeSet<_> = claim.owned.files.iter().filter(is_foreign).cloned().collect();
        step.operations
            .extend((!originals.is_empty()).then_some(Operation::KeepOriginals(originals)));
        step.operations.extend(note);
        steps.push((node, step.because("it is about to change").doing(write(&claim))));
    }

    for name in view.cluster.departed.keys() {
        builder.notice(format!(
            "{name} is no longer in the inventory. It is left unchanged; `remove-node` removes it."
        ));
    }
    Ok(builder.add_claims(steps))
}

/// Writes the final records. This comes last, so a killed run still knows what it has to remove.
pub fn settle(
    view: View<'_>,
    builder: &mut Builder,
    is_switching: bool,
    _: Guarded,
) -> Result<(), Diagnostic> {
    let nodes = view.all_nodes();
    let changes = builder.steps_where(|step| step.kind == Kind::Change);
    let everything = builder.join(changes, Edge::Needs);
    for node in nodes {
        let settled = settled_record(view, node);
        let holds_data = node.spec.roles.control_plane || node.spec.roles.etcd;
        let missed_restore = holds_data.then(|| view.missed_restore(node)).flatten();
        if claim_record(is_switching, node, &settled) == settled && missed_restore.is_none() {
            continue;
        }

        let mut needs: Vec<_> = if node.spec.roles.control_plane || is_switching {
            Vec::from_iter(everything)
        } else {
            builder.changes_to(node.name)
        };
        if node.spec.roles.etcd {
            // Without quorum, the step that starts a member does not wait for it.
            needs.extend(builder.steps_where(|it| {
                it.kind == Kind::Wait
                    && it.topic == Topic::Etcd
                    && it.host.as_deref() == Some(node.name)
            }));
        }
        let step = Step::on(node.name, TOPIC, "record the inventory as applied").kind(Kind::Record);
        let mut step = step.because("the node's record is out of date").doing(write(&settled));
        let mut found = ownership::found_with(view, node, &settled.owned)?;
        let entries = found.files.len() + found.units.len();
        found.files.retain(|path, _| settled.owned.files.contains(path));
        found.units.retain(|name, _| settled.owned.services.contains(name));
        if found.files.len() + found.units.len() < entries {
            step.operations.push(write_own(FOUND_PATH, found.to_text()));
        }
        step.operations.extend(missed_restore.map(|note| write_own(RESTORED_PATH, note.into())));
        builder.add(step, needs);
    }
    Ok(())
}

/// Records the versions that one stop of an upgrade has reached, and leaves the rest to its end.
pub fn note_stop(view: View<'_>, builder: &mut Builder, _: Guarded) {
    let cni = format!("{ADDON_PREFIX}{}", view.cluster.network.fabric.plugin.name());
    let holders = view.nodes(|node| node.roles.control_plane || node.roles.etcd);
    let is_planned = |name: &String| holders.iter().any(|node| node.name == name);
    let changes = builder
        .steps_where(|it| it.kind == Kind::Change && it.subject.as_ref().is_none_or(is_planned));
    let everything = builder.join(changes, Edge::Needs);
    for &node in &holders {
        let mut settled = settled_record(view, node);
        let mut record = claim_record(false, node, &settled);
        settled.versions.retain(|name, _| ["kubeadm", "kubectl", "etcd", &cni].contains(&&**name));
        record.versions.extend(settled.versions);
        let step = Step::on(node.name, TOPIC, "record the new versions").kind(Kind::Record);
        builder
            .add(step.because("the upgrade has reached a stop").doing(write(&record)), everything);
    }
}

/// The record while the plan runs.
pub fn claim_record(is_switching: bool, node: NodeView<'_>, settled: &Record) -> Record {
    let earlier = node.state.record.as_ref();
    let mut claim = settled.clone();
    claim.inventory = claim
        .inventory
        .filter(|_| earlier.is_some_and(|earlier| earlier.inventory == settled.inventory));
    if let Some(earlier) = earlier {
        claim.owned.extend(&earlier.owned);
        claim.versions.extend(earlier.versions.clone());
        if is_switching {
            claim.cluster.network = earlier.cluster.network;
        }
    }
    claim
}

/// The record once the plan has run.
pub fn settled_record(view: View<'_>, node: NodeView<'_>) -> Record {
    let (cluster, roles) = (view.cluster, node.spec.roles);
    let artifacts = node.spec.machine.iter().flat_map(|machine| &machine.artifacts);
    let mut versions: BTreeMap<_, _> =
        artifacts.map(|(name, installed)| (name.clone(), installed.version.clone())).collect();
    versions.extend(roles.control_plane.then(|| ("coredns".into(), cluster.dns.version.clone())));
    let addons = view.desired.bundles.iter().filter(|_| roles.control_plane);
    versions.extend(
        addons.filter_map(|it| Some((format!("{ADDON_PREFIX}{}", it.name), it.release.clone()?))),
    );
    let peer = |node| peer(node, &cluster.removed);
    // A removed node that is still in the inventory is a peer again only once it is reachable.
    let exists = |node: &&Node| {
        !cluster.removed.contains_key(&node.name)
            || view.observed.nodes.contains_key(&node.name)
            || view.recorded_peer(&node.name).is_some()
    };
    let (peers, removed) = if roles.control_plane || roles.etcd {
        let listed = cluster.nodes.values().filter(exists).map(peer);
        (listed.chain(cluster.departed.clone()).collect(), cluster.removed.clone())
    } else {
        ([peer(node.spec)].into(), Removals::new())
    };
    Record {
        version: RECORD_VERSION,
        node: node.name.into(),
        cluster: cluster.identity(),
        versions,
        published: node.spec.machine.iter().flat_map(|it| it.supply.published.clone()).collect(),
        peers,
        removed,
        owned: view.owned(node),
        inventory: roles.control_plane.then_some(cluster.digest),
    }
}

fn peer(node: &Node, removed: &Removals) -> (String, Peer) {
    let generation = removed.get(&node.name).map_or(0, |removal| removal.count);
    (node.name.clone(), Peer { generation, ..node.as_peer() })
}

fn write(record: &Record) -> Operation {
    write_own(RECORD_PATH, record.to_text())
}
