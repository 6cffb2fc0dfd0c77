//! The nodes' records. What a plan may create is claimed before anything changes, and what it
//! removes is forgotten last, so a run that is killed loses track of nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::planner::{NodeView, Planner};
use super::{Content, Edge, Expect, Kind, Operation, Step};
use crate::base::diagnostic::Diagnostic;
use crate::desired::{Mode, gates};
use crate::k8s::object::ObjectId;
use crate::model::record::found::FOUND_PATH;
use crate::model::record::{
    Owned, Peer, RECORD_PATH, RECORD_VERSION, RESTORED_PATH, Record, Removals,
};
use crate::model::{ADDON_PREFIX, Node, Taint};

const TOPIC: &str = "records";

impl Planner<'_> {
    pub(super) fn claim_nodes(&mut self) -> Result<(), Diagnostic> {
        let mut control_plane = Vec::new();
        for site in self.sites(|_| true) {
            let settled = self.settled_record(site);
            let (claim, found) =
                (self.claim(site, &settled), self.found_with(site, &settled.owned)?);
            let note = (found != site.found()?).then(|| write_own(FOUND_PATH, found.to_text()));
            if site.state.record.as_ref() == Some(&claim) && note.is_none() {
                continue;
            }
            // A claim that is not the last word is of use only to the steps that follow it.
            let kind = if claim == settled { Kind::Record } else { Kind::Support };
            let mut step = Step::on(site.name, TOPIC, "record what bootstrap owns").kind(kind);
            let owned = site.state.record.as_ref().map(|record| &record.owned.files);
            let is_foreign = |path: &&String| {
                site.state.text(path).is_some() && owned.is_none_or(|owned| !owned.contains(*path))
            };
            let originals: BTreeSet<_> =
                claim.owned.files.iter().filter(is_foreign).cloned().collect();
            step.operations
                .extend((!originals.is_empty()).then_some(Operation::KeepOriginals(originals)));
            step.operations.extend(note);
            let id = self.add(step.because("it is about to change").doing(write(&claim)), []);
            self.progress(site).claim = Some(id);
            control_plane.extend(site.node.roles.control_plane.then_some(id));
        }
        self.claimed = self.join(control_plane, Edge::Needs);
        for name in self.cluster.departed.keys() {
            self.notice(format!("{name} is no longer in the inventory. It is left as it is; `remove-node` takes it out."));
        }
        Ok(())
    }

    pub(super) fn settle_records(&mut self) -> Result<(), Diagnostic> {
        let sites = self.sites(|_| true);
        let changes: Vec<_> = self
            .plan
            .steps()
            .filter(|(_, step)| step.kind == Kind::Change)
            .map(|(id, _)| id)
            .collect();
        let everything = self.join(changes, Edge::Needs);
        for site in sites {
            let settled = self.settled_record(site);
            let holds_data = site.node.roles.control_plane || site.node.roles.etcd;
            let missed_restore = holds_data.then(|| self.missed_restore(site)).flatten();
            if self.claim(site, &settled) == settled && missed_restore.is_none() {
                continue;
            }
            let progress = &self.progress[site.name];
            let needs: Vec<_> = if site.node.roles.control_plane || self.is_switching {
                Vec::from_iter(everything)
            } else {
                progress.steps.clone()
            };
            let step =
                Step::on(site.name, TOPIC, "record the inventory as applied").kind(Kind::Record);
            let mut step = step.because("the record names an earlier state").doing(write(&settled));
            let mut found = self.found_with(site, &settled.owned)?;
            let entries = found.files.len() + found.units.len();
            found.files.retain(|path, _| settled.owned.files.contains(path));
            found.units.retain(|name, _| settled.owned.services.contains(name));
            if found.files.len() + found.units.len() < entries {
                step.operations.push(write_own(FOUND_PATH, found.to_text()));
            }
            step.operations
                .extend(missed_restore.map(|note| write_own(RESTORED_PATH, note.into())));
            self.add(step, needs);
        }
        Ok(())
    }

    /// The record while the plan runs.
    pub(super) fn claim(&self, site: NodeView<'_>, settled: &Record) -> Record {
        let earlier = site.state.record.as_ref();
        let mut claim = settled.clone();
        claim.inventory = claim
            .inventory
            .filter(|_| earlier.is_some_and(|earlier| earlier.inventory == settled.inventory));
        if let Some(earlier) = earlier {
            claim.owned.extend(&earlier.owned);
            claim.versions.extend(earlier.versions.clone());
            if self.is_switching {
                claim.cluster.network = earlier.cluster.network;
            }
        }
        claim
    }

    /// The record once the plan has run.
    pub(super) fn settled_record(&self, site: NodeView<'_>) -> Record {
        let (cluster, roles) = (self.cluster, site.node.roles);
        let artifacts = site.node.machine.iter().flat_map(|machine| &machine.artifacts);
        let mut versions: BTreeMap<_, _> =
            artifacts.map(|(name, installed)| (name.clone(), installed.version.clone())).collect();
        versions
            .extend(roles.control_plane.then(|| ("coredns".into(), cluster.dns.version.clone())));
        let addons = self.desired.bundles.iter().filter(|_| roles.control_plane);
        versions
            .extend(addons.filter_map(|it| {
                Some((format!("{ADDON_PREFIX}{}", it.name), it.release.clone()?))
            }));
        let peer = |node| peer(node, &cluster.removed);
        // A removed node that is still listed comes back only with a machine.
        let exists = |node: &&Node| {
            !cluster.removed.contains_key(&node.name)
                || self.observed.nodes.contains_key(&node.name)
                || self.recorded_peer(&node.name).is_some()
        };
        let (peers, removed) = if roles.control_plane || roles.etcd {
            let listed = cluster.nodes.values().filter(exists).map(peer);
            (listed.chain(cluster.departed.clone()).collect(), cluster.removed.clone())
        } else {
            ([peer(site.node)].into(), Removals::new())
        };
        Record {
            version: RECORD_VERSION,
            node: site.name.into(),
            cluster: cluster.identity(),
            versions,
            published: site
                .node
                .machine
                .iter()
                .flat_map(|it| it.supply.published.clone())
                .collect(),
            peers,
            removed,
            owned: self.owned(site),
            inventory: roles.control_plane.then_some(cluster.digest),
        }
    }

    pub(super) fn owned(&self, site: NodeView<'_>) -> Owned {
        let setup = site.setup;
        let files = setup.files().filter(|file| !file.keep).map(|file| file.path.as_str());
        let credentials = setup.credentials.iter().flat_map(|credential| credential.store.paths());
        let is_control_plane = site.node.roles.control_plane;
        Owned {
            files: files.chain(credentials).map(String::from).collect(),
            services: setup.services().map(|service| service.name.clone()).collect(),
            labels: setup.labels.keys().cloned().collect(),
            taints: site.node.taints.iter().map(Taint::id).collect(),
            annotations: site.node.annotations.keys().cloned().collect(),
            objects: self
                .desired
                .objects()
                .take_while(|_| is_control_plane)
                .map(ObjectId::of)
                .collect(),
            gates: if is_control_plane { gates::marks(self.cluster) } else { BTreeSet::new() },
        }
    }
}

fn peer(node: &Node, removed: &Removals) -> (String, Peer) {
    let generation = removed.get(&node.name).map_or(0, |removal| removal.count);
    (node.name.clone(), Peer { generation, ..node.as_peer() })
}

fn write(record: &Record) -> Operation {
    write_own(RECORD_PATH, record.to_text())
}

/// Only bootstrap writes its records, under its lock, so they need no precondition.
pub(super) fn write_own(path: &str, text: String) -> Operation {
    Operation::WriteFile {
        path: path.into(),
        mode: Mode::PRIVATE,
        content: Content::Text(text.into()),
        expect: Expect::Anything,
    }
}
