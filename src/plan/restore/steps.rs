//! The steps of a restore. Nothing stops before every member has unpacked the new data, and no
//! data is replaced before everything has stopped.

use std::collections::BTreeMap;
use std::time::UNIX_EPOCH;

use secrecy::ExposeSecret;

use super::Origin;
use crate::base::shell::quote;
use crate::desired::{Desired, Mode, Resource, kubeadm, urls};
use crate::k8s::encryption::EncryptionConfig;
use crate::model::backup::Index;
use crate::model::record::{
    RECORD_PATH, RESTORED_PATH, RESTORING_PATH, REWRITTEN_PATH, SERVED_PATH, STATE_DIR,
};
use crate::plan::planner::{NodeView, Planner, unseen};
use crate::plan::records::write_own;
use crate::plan::{
    Action, Content, Detail, Edge, Kind, Operation, Plan, Recovery, Step, StepId, Unpack, etcd,
};
use crate::state::Observed;

const TOPIC: &str = "restore";
/// The new revision is the time in this unit, so it is above every one that a watcher may know,
/// even if the same backup is restored twice.
const REVISIONS_A_SECOND: u64 = 10_000;

type Installs<'a> = BTreeMap<&'a str, Step>;

/// Removes the copies of the database that a restore has made. Once it has begun to replace data,
/// what it saved of the old data stays.
pub(crate) fn after_failure(desired: &Desired, observed: &Observed, has_replaced: bool) -> Plan {
    let mut planner = Planner::new(desired, observed);
    let unpacked = format!("{}/unpacked", desired.cluster.paths.etcd_data_dir);
    let saved = (!has_replaced).then(|| planner.aside(""));
    let paths =
        Vec::from_iter([incoming(), unpacked].into_iter().chain(saved).map(|it| quote(&it)));
    for site in planner.sites(|node| node.roles.etcd) {
        let step = Step::on(site.name, TOPIC, "remove the copies of the database");
        planner.add(step.doing(Operation::Run(format!("rm -rf {}", paths.join(" ")))), []);
    }
    planner.plan
}

fn incoming() -> String {
    format!("{STATE_DIR}/incoming.db")
}

impl<'a> Planner<'a> {
    /// A download that fails must do so while the cluster still runs.
    pub(super) fn fetch_programs(&mut self) {
        for site in self.sites(|node| node.machine.as_ref().is_some_and(|it| !it.supply.on_node)) {
            for resource in site.setup.resources() {
                if let Resource::Binaries(binaries) = resource
                    && (site.state.receipts.get(&binaries.name))
                        .is_none_or(|receipt| receipt.source != binaries.source())
                {
                    self.download(&binaries.artifact, None);
                }
            }
        }
    }

    pub(super) fn read_origin(&mut self, origin: Origin<'_>) -> StepId {
        let title = format!("read {origin}");
        let fetch = |node, path: &str| {
            Step::through(node, TOPIC, &title)
                .doing(Recovery::FetchSnapshot { path: path.into() }.into())
        };
        let support = |step: Step| step.kind(Kind::Support).because("it has the data");
        match origin {
            Origin::Backup(index) => {
                let keys = form(index).map(|form| form.readers).unwrap_or_default();
                let open = Step::local(TOPIC, &title).doing(Recovery::OpenBackup { keys }.into());
                self.add(support(open), [])
            }
            Origin::Snapshot { node, path } => self.add(support(fetch(node, path)), []),
            Origin::Survivor(node) => {
                let path = self.aside("etcd.db");
                let salvage = Step::on(node, TOPIC, "copy the member's data")
                    .doing(Recovery::SalvageData { path: path.clone() }.into());
                let salvaged = self.add(support(salvage), []);
                self.add(support(fetch(node, &path)), [salvaged])
            }
        }
    }

    /// Also returns, by node, what installs etcd's binaries. Until the cluster has stopped they are
    /// only uploaded, so that a member which restarts meanwhile is still what it was.
    pub(super) fn unpack_everywhere(
        &mut self,
        origin: Origin<'_>,
        source: StepId,
    ) -> (Vec<StepId>, Installs<'a>) {
        let mut installs = Installs::new();
        let sites = self.sites(|node| node.roles.etcd);
        let member =
            |site: &NodeView<'_>| format!("{}={}", site.node.etcd_name, urls::etcd_peer(site.node));
        let members = Vec::from_iter(sites.iter().map(member)).join(",");
        let now = self.observed.now.duration_since(UNIX_EPOCH).unwrap_or_default();
        let snapshot = incoming();
        let unpack = |site: NodeView<'a>| {
            let mut step = Step::on(site.name, TOPIC, "unpack the new data beside the old");
            let mut needs = vec![source];
            let install = installs.entry(site.name).or_insert(Step::on(site.name, TOPIC, ""));
            for resource in site.setup.resources() {
                if let Resource::Binaries(binaries) = resource
                    && binaries.name == "etcd"
                {
                    needs.extend(self.ensure_programs(install, site, binaries).map(|it| it.upload));
                }
            }
            let machine = site.node.machine.as_ref().filter(|_| !self.cluster.etcd.stacked);
            let unpack = Unpack {
                snapshot: snapshot.clone(),
                has_checksum: !matches!(origin, Origin::Survivor(_)),
                name: site.node.etcd_name.clone(),
                members: members.clone(),
                token: format!("restored-{}", now.as_millis()),
                revision: now.as_secs() * REVISIONS_A_SECOND,
                owner: machine.map_or("root", |machine| &machine.accounts.etcd).into(),
            };
            step.change(
                Action::Create,
                format!("{}/unpacked/", self.cluster.paths.etcd_data_dir),
                Detail::Notes(vec![format!("from {origin}")]),
            );
            let step = step
                .because("data that cannot be used must stop the restore before anything else")
                .doing(Recovery::SendSnapshot { path: snapshot.clone() }.into())
                .doing(Recovery::Unpack(unpack).into());
            self.add(step, needs)
        };
        (sites.into_iter().map(unpack).collect(), installs)
    }

    /// Without quorum, the folders that are set aside are all there is to keep.
    pub(super) fn save_present_data(&mut self) -> Option<StepId> {
        let mut members = self.sites(|node| node.roles.etcd).into_iter();
        let site = members.find(|site| site.state.membership.is_some() && site.state.etcd_data)?;
        let path = self.aside("etcd.db");
        let mut step = Step::on(site.name, TOPIC, "take a snapshot of the present data");
        step.change(Action::Create, &path, Detail::None);
        let step = step.because("it is about to be replaced");
        Some(self.add(step.doing(Recovery::SaveSnapshot { path }.into()), []))
    }

    /// Every kubelet stops too, so that it forgets what it knew and registers again.
    pub(super) fn halt(&mut self, prepared: Option<StepId>) -> Option<StepId> {
        let sites = self.sites(|_| true);
        let halt = |site: NodeView<'a>| {
            let mut step = Step::on(site.name, TOPIC, "stop what uses the old data");
            let services = ["kubelet", "etcd"].into_iter().filter(|it| site.state.is_active(it));
            let services = services.map(|name| format!("service {name}"));
            for target in services.chain(site.state.pods.keys().map(|pod| format!("pod {pod}"))) {
                step.change(Action::Stop, target, Detail::None);
            }
            let kind = if step.changes.is_empty() { Kind::Support } else { Kind::Change };
            let step = step.kind(kind).because("nothing may remember the later state");
            self.add(step.doing(Recovery::Halt.into()), prepared)
        };
        let halts: Vec<_> = sites.into_iter().map(halt).collect();
        self.join(halts, Edge::Needs)
    }

    pub(super) fn replace_data(
        &mut self,
        origin: Origin<'_>,
        mut installs: Installs<'a>,
        halted: Option<StepId>,
    ) -> Option<StepId> {
        let mut steps = Vec::new();
        for site in self.sites(|node| node.roles.etcd || node.roles.control_plane) {
            let mut step = Step::on(site.name, TOPIC, "put the data and its keys in place")
                .doing(write_own(RESTORING_PATH, "1\n".into()))
                .doing(write_own(SERVED_PATH, "1\n".into()));
            step.hazard = Some("replaces the cluster's data");
            if let Some(install) = installs.remove(site.name) {
                step.changes.extend(install.changes);
                step.operations.extend(install.operations);
            }
            if site.node.roles.etcd {
                let (folder, stamp) = (&self.cluster.paths.etcd_data_dir, self.stamp());
                let (action, notes) = match site.state.etcd_data {
                    true => {
                        (Action::Update, vec![format!("the old data stays as replaced-{stamp}")])
                    }
                    false => (Action::Create, Vec::new()),
                };
                step.change(action, format!("{folder}/member/"), Detail::Notes(notes));
                step.operations.push(Recovery::SwapData { stamp }.into());
                step.operations.extend(etcd::never_found_again(site));
            }
            match origin {
                Origin::Backup(index) => self.put_keys_back(&mut step, site, index),
                // It may be older than the encryption, so the next plan rewrites its objects.
                Origin::Snapshot { .. }
                    if unseen(self.cluster, self.observed, |it| it.control_plane).is_empty() =>
                {
                    step.operations.push(Operation::Remove { path: REWRITTEN_PATH.into() });
                }
                _ => {}
            }
            step.reasons = vec![format!("the cluster goes back to {origin}")];
            steps.push(self.add(step, halted));
        }
        self.join(steps, Edge::Needs)
    }

    fn put_keys_back(&self, step: &mut Step, site: NodeView<'_>, index: &Index) {
        let state = site.state;
        let mut put = |path: &str, text: &str, mode, content| {
            if state.text(path) != Some(text) {
                step.write(
                    state,
                    path,
                    mode,
                    content,
                    Detail::Notes(vec!["from the backup".into()]),
                );
            }
        };
        for copy in &site.setup.roots {
            let pair = &index.roots[&copy.root];
            if let Some(path) = &copy.key {
                put(path, pair.key.0.expose_secret(), Mode::PRIVATE, Content::RootKey(copy.root));
            }
            put(&copy.public, &pair.public, Mode::PUBLIC, Content::RootPublic(copy.root));
        }
        if !site.node.roles.control_plane {
            return;
        }
        let path = kubeadm::encryption_path(self.cluster);
        if state.files.contains_key(&path) {
            let to = self.aside("secrets_encryption.yaml");
            step.operations.push(Recovery::CopyFile { path: path.clone(), to }.into());
        }
        match form(index) {
            Some(form) => {
                let detail = Detail::Notes(form.describe());
                step.write(state, &path, Mode::PRIVATE, Content::Encryption(form), detail);
            }
            None if state.files.contains_key(&path) => step.remove(&path),
            None => {}
        }
        step.operations.push(match &index.rewritten {
            Some(marker) => write_own(REWRITTEN_PATH, marker.clone()),
            None => Operation::Remove { path: REWRITTEN_PATH.into() },
        });
    }

    pub(super) fn conclude_restore(&mut self, replaced: Option<StepId>) {
        let absent: String = self.unseen_holders().iter().map(|name| format!(" {name}")).collect();
        let restored = format!("1 {}{absent}\n", self.stamp());
        for site in self.sites(|_| true) {
            let settled = self.settled_record(site);
            let mut record = self.claim(site, &settled);
            (record.versions, record.inventory) = (settled.versions, None);
            let step = Step::on(site.name, TOPIC, "record the restore")
                .kind(Kind::Record)
                .because("all members have the new data")
                .doing(write_own(RECORD_PATH, record.to_text()))
                .doing(write_own(RESTORED_PATH, restored.clone()))
                .doing(Operation::Remove { path: RESTORING_PATH.into() });
            self.add(step, replaced);
        }
    }

    /// The note of a restore during which this node was away, until an apply has caught it up.
    pub(in crate::plan) fn missed_restore(&self, site: NodeView<'_>) -> Option<&'a str> {
        let notes = self.control_plane().into_iter().filter_map(|it| it.state.text(RESTORED_PATH));
        notes.max().filter(|note| {
            note.split_whitespace().skip(2).any(|absent| absent == site.name)
                && site.state.text(RESTORED_PATH) != Some(note)
        })
    }

    pub(in crate::plan) fn stamp(&self) -> String {
        humantime::format_rfc3339_seconds(self.observed.now).to_string().replace(['-', ':'], "")
    }

    /// Where this restore keeps something that it replaces.
    fn aside(&self, name: &str) -> String {
        format!("{STATE_DIR}/replaced/{}/{name}", self.stamp())
    }
}

fn form(index: &Index) -> Option<EncryptionConfig> {
    EncryptionConfig::parse(index.encryption.as_ref()?.0.expose_secret()).ok().map(|(form, _)| form)
}
