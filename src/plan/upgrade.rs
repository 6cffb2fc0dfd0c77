//! What makes a change of versions an upgrade: all is staged and etcd is saved before anything
//! restarts. The restarts themselves are those of any other change.

use std::collections::BTreeSet;

use petgraph::visit::{Dfs, Walker};
use semver::Version;

use super::planner::{NodeView, Planner};
use super::records::write_own;
use super::skew::Running;
use super::switch::Switch;
use super::{Action, Detail, Edge, Kind, Lifecycle, Operation, Step, StepId};
use crate::base::diagnostic::Diagnostic;
use crate::base::digest::Digest;
use crate::desired::Component::{self, Etcd};
use crate::desired::kubeadm;
use crate::k8s::encryption::EncryptionConfig;
use crate::k8s::image::normalise;
use crate::model::record::{RESTORED_PATH, UPGRADE_PATH, UPGRADE_VERSION, Upgrade};

const TOPIC: &str = "upgrade";

impl<'a> Planner<'a> {
    /// A drain needs a pod network that works.
    pub(super) fn keep_upgrades_apart(&self, switch: Option<&Switch>) -> Result<(), Diagnostic> {
        if switch.is_none()
            || self.renewed.is_empty() && !self.running().is_behind(&self.wanted_release())
        {
            return Ok(());
        }
        Err(Diagnostic::error(
            "the inventory also asks for an upgrade, which is no part of a switch",
        )
        .hint("put the running versions back, switch, and upgrade afterwards"))
    }

    /// So that no component is down while its image downloads.
    pub(super) fn pull_images(&mut self) {
        let (running, wanted) = (self.running(), self.wanted_release());
        let is_old = |all: &[(Version, &str)], wanted: &Version, name: &str| {
            all.iter().any(|(version, node)| *node == name && version < wanted)
        };
        for site in self.sites(|node| node.roles.kubernetes()) {
            let is_due = (self.renewed.contains(site.name) && site.changes_version("kubelet"))
                || is_old(&running.api_servers, &wanted.kubernetes, site.name)
                || (self.cluster.etcd.stacked && is_old(&running.etcd, &wanted.etcd, site.name));
            if is_due {
                let images = self.images_on(site);
                let mut step = Step::on(site.name, "download", "pull the new images");
                step.change(
                    Action::Create,
                    "images, where missing",
                    Detail::Notes(Vec::from_iter(images.clone())),
                );
                let step =
                    step.because("the node is upgraded").performing(Lifecycle::PullImages(images));
                let id = self.add(step, []);
                self.link(self.after_roles(site, &["containerd", "tools"]), id, Edge::After);
            }
        }
    }

    fn images_on(&self, site: NodeView<'_>) -> BTreeSet<String> {
        let (images, version) = (&self.cluster.images, &self.cluster.kube_version);
        let of_pod = |component: &Component| match component {
            Etcd => format!("{}/etcd:{}", images.etcd.repository, images.etcd.tag),
            other => format!("{}/{other}:v{version}", images.repository),
        };
        let proxy = site.node.kube_proxy.as_ref().map(|_| images.kube_proxy.clone());
        let all = site.setup.pods.keys().map(of_pod).chain(proxy).chain([images.pause.clone()]);
        all.map(|image| normalise(&image)).collect()
    }

    /// Makes every restart that is planned so far wait for the uploads and the snapshot.
    pub(super) fn prepare_upgrade(&mut self) -> Result<(), Diagnostic> {
        if let Some(goal) = &self.cluster.etcd.goal {
            let first = &self.cluster.etcd.version;
            self.notice(format!("etcd moves to {first} first. A second plan takes it to {goal}."));
        }
        let running = self.running();
        let is_behind = running.is_behind(&self.wanted_release());
        let is_upgrade = is_behind || !self.renewed.is_empty();
        if is_upgrade || self.plan.first_install {
            self.announce_support();
        }
        if !is_upgrade {
            return Ok(());
        }
        let steps_where = |planner: &Self, wanted: &dyn Fn(StepId, &Step) -> bool| -> Vec<StepId> {
            planner.plan.steps().filter(|(id, step)| wanted(*id, step)).map(|(id, _)| id).collect()
        };
        let restarts =
            steps_where(self, &|id, it| it.disruption.is_some() || self.pod_steps.contains(&id));
        let staged = self.plan.graph.add_node(Step::barrier());
        let snapshots = if is_behind { self.snapshots(&running)? } else { Vec::new() };
        let snapshots: Vec<_> =
            snapshots.into_iter().map(|step| self.add(step, [staged])).collect();
        let gate = self.join(snapshots, Edge::Needs).unwrap_or(staged);
        for id in restarts {
            self.link([gate], id, Edge::Needs);
            self.plan.graph[id].hazard.get_or_insert("upgrades the cluster");
        }
        // An image that needs a repaired runtime cannot come first.
        let later: BTreeSet<_> =
            Dfs::new(&self.plan.graph, staged).iter(&self.plan.graph).collect();
        let staging = steps_where(self, &|id, step| {
            !later.contains(&id) && step.operations.iter().any(stages)
        });
        self.link(staging, staged, Edge::After);
        Ok(())
    }

    /// An upgrade that has begun keeps the snapshot from before it began.
    fn snapshots(&mut self, running: &Running<'_>) -> Result<Vec<Step>, Diagnostic> {
        let (from, to) = (running.release(), self.final_release());
        let last = self.last_upgrade()?.map(|(_, upgrade)| upgrade);
        if let Some(Upgrade { from, .. }) = last.as_ref().filter(|_| self.has_snapshot_of_upgrade())
        {
            self.notice(format!("This goes on with the upgrade from {from} to {to}."));
            return Ok(Vec::new());
        }
        let mut members = self.sites(|node| node.roles.etcd);
        members.retain(|site| site.is_healthy(Etcd));
        if members.is_empty() {
            return Err(Diagnostic::error(
                "etcd has no quorum, so no snapshot can precede the upgrade",
            )
            .hint(
                "put the running versions back into the inventory, and repair the cluster first",
            ));
        }
        let step = |site: &NodeView<'_>| {
            Step::on(site.name, TOPIC, "save a snapshot of etcd")
                .kind(Kind::Support)
                .because("the cluster is upgraded")
        };
        let Some(from) = from else {
            self.notice(
                "The control plane runs mixed versions, to which `rollback` cannot return.".into(),
            );
            return Ok(members
                .iter()
                .map(|site| step(site).doing(Operation::SnapshotEtcd))
                .collect());
        };
        self.notice(format!("This upgrades {from} to {to}, after a snapshot for `rollback`."));
        let upgrade = Upgrade {
            version: UPGRADE_VERSION,
            number: last.map_or(1, |last| last.number + 1),
            from,
            to,
            keys: self.encryption_keys_held(),
        };
        let keep = |site| {
            let step = step(site).performing(Lifecycle::KeepSnapshot);
            step.doing(write_own(UPGRADE_PATH, upgrade.to_text()))
        };
        Ok(members.iter().map(keep).collect())
    }

    /// Whether the upgrade to the inventory's versions has begun, and its snapshot is of this data.
    pub(super) fn has_snapshot_of_upgrade(&self) -> bool {
        self.standing_upgrade().is_some_and(|last| {
            last.to == self.final_release() && self.running().release().as_ref() != Some(&last.from)
        })
    }

    /// The last upgrade, finished or not, unless a restore has ended it.
    pub(super) fn standing_upgrade(&self) -> Option<Upgrade> {
        let (_, last) = self.last_upgrade().ok()??;
        let is_restored = |site: &NodeView<'_>| {
            let written = |path| site.state.files.get(path).map(|file| file.metadata.modified);
            site.state.text(UPGRADE_PATH) == Some(&last.to_text())
                && written(RESTORED_PATH) > written(UPGRADE_PATH)
        };
        (!self.sites(|node| node.roles.etcd).iter().any(is_restored)).then_some(last)
    }

    /// The newest upgrade of which a node has the snapshot, and that node.
    pub(super) fn last_upgrade(&self) -> Result<Option<(NodeView<'a>, Upgrade)>, Diagnostic> {
        let mut all = Vec::new();
        for site in self.sites(|_| true) {
            let parsed = site.state.text(UPGRADE_PATH).map(Upgrade::parse).transpose();
            let upgrade =
                parsed.map_err(|cause| Diagnostic::error(format!("{}: {cause}", site.name)))?;
            all.extend(upgrade.map(|upgrade| (site, upgrade)));
        }
        Ok(all.into_iter().max_by_key(|(_, upgrade)| upgrade.number))
    }

    pub(super) fn encryption_keys_held(&self) -> BTreeSet<Digest> {
        let path = kubeadm::encryption_path(self.cluster);
        let files = self.control_plane().into_iter().filter_map(|site| site.state.text(&path));
        let forms = files.filter_map(|text| EncryptionConfig::parse(text).ok());
        forms.flat_map(|(form, _)| form.readers).filter_map(|key| key.digest).collect()
    }
}

fn stages(operation: &Operation) -> bool {
    matches!(
        operation,
        Operation::Upload { .. }
            | Operation::ImportImages(_)
            | Operation::Lifecycle(Lifecycle::PullImages(_))
    )
}
