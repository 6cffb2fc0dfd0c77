//! Snapshots and backups, with the versions and objects of their time, and what a restore does.

use anyhow::{Context, Result, ensure};
use secrecy::ExposeSecret;

use super::api::Store;
use super::{ENCRYPTION, Survey, World, manifest_path};
use bootstrap::base::digest::Digest;
use bootstrap::desired::Component::{self, Etcd};
use bootstrap::execute::Outputs;
use bootstrap::k8s::encryption::EncryptionConfig;
use bootstrap::model::SigningKey;
use bootstrap::model::backup::{Extent, Index, KeyPair};
use bootstrap::model::record::REWRITTEN_PATH;
use bootstrap::plan::{self, Recovery};
use bootstrap::state::SnapshotSummary;

const UNPACKED: &str = "/var/lib/etcd/unpacked";

impl World {
    pub fn save_snapshot(&mut self, host: &str, path: &str) -> Result<()> {
        ensure!(self.is_healthy(host, Etcd), "etcd is down");
        let data = self.copy_of_data();
        self.machine(host).snapshots.insert(path.into(), data);
        Ok(())
    }

    fn copy_of_data(&self) -> Store {
        let mut data = self.api.clone();
        data.is_live = false;
        data
    }

    /// What the product reads from the snapshot's file.
    pub fn summary(&self, host: &str, path: &str) -> Option<SnapshotSummary> {
        let (data, mut summary) =
            (self.machines[host].snapshots.get(path)?, SnapshotSummary::default());
        summary.kubernetes = data.written_by.clone();
        for (resource, keys) in &data.stored {
            summary
                .encrypted
                .extend(keys.iter().flatten().map(|key| (resource.clone(), key.clone())));
        }
        Some(summary)
    }

    /// `None` where `bootstrap backup` would fail.
    pub fn take_backup(&mut self, Survey { desired, observed }: &Survey) -> Option<()> {
        observed.membership()?;
        let servers =
            desired.cluster.control_plane_nodes().filter_map(|it| observed.nodes.get(&it.name));
        let servers = Vec::from_iter(servers);
        let root = |root| {
            let (public, key) = plan::held_root(desired, observed, root).ok()?;
            Some((root, KeyPair { public: public.into(), key: key.to_owned().into() }))
        };
        let readers =
            |text: &&str| EncryptionConfig::parse(text).map(|(form, _)| form.readers.len()).ok();
        let encryption = servers.iter().filter_map(|it| it.text(ENCRYPTION)).max_by_key(readers);
        let keys = encryption
            .and_then(|it| EncryptionConfig::parse(it).ok())
            .map(|it| it.0.readers)
            .unwrap_or_default();
        self.api.stored.values().flatten().flatten().all(|key| keys.contains(key)).then_some(())?;
        let (release, rewritten) =
            (plan::newest_release(desired, observed)?, servers.first()?.text(REWRITTEN_PATH));
        let index = Index {
            version: 1,
            taken: "2027-01-15T08:00:00Z".into(),
            kube_version: release.kubernetes,
            etcd_version: release.etcd,
            snapshot: Extent { size: 0, digest: Digest::of("") },
            record: servers.iter().find_map(|it| it.record.clone())?,
            roots: SigningKey::ALL.into_iter().map(root).collect::<Option<_>>()?,
            encryption: encryption.map(|text| text.to_owned().into()),
            rewritten: rewritten
                .filter(|_| servers.iter().all(|it| it.text(REWRITTEN_PATH) == rewritten))
                .map(String::from),
        };
        self.backup = Some((index.into(), self.copy_of_data()));
        Some(())
    }

    pub(super) fn recover(
        &mut self,
        outputs: &Outputs,
        host: &str,
        operation: &Recovery,
    ) -> Result<()> {
        let now = self.now();
        match operation {
            Recovery::PermitStart { path } => self.machine(host).write(path, 0o644, "a link", now),
            Recovery::SaveSnapshot { path } => self.save_snapshot(host, path)?,
            Recovery::SalvageData { path } => {
                self.machines[host].etcd_data.context("no data")?;
                let data = self.copy_of_data();
                self.machine(host).snapshots.insert(path.clone(), data);
            }
            Recovery::Unpack(unpack) => {
                ensure!(self.machines[host].has_or_staged("etcdutl"), "etcdutl is missing");
                let id = unpack.token.trim_start_matches("restored-");
                self.machine(host).write(UNPACKED, 0o600, &format!("{id} {}", unpack.members), now);
            }
            Recovery::Halt => {
                let machine = self.machine(host);
                machine.stop("kubelet");
                if !machine.stacked {
                    machine.stop("etcd");
                }
                machine.processes.clear();
                Component::ALL.iter().for_each(|it| _ = machine.files.remove(&manifest_path(*it)));
            }
            Recovery::SwapData { .. } => {
                let runs = self.machines.values().any(|it| !it.processes.is_empty());
                assert!(!runs, "the data on {host} is replaced under a running control plane");
                let unpacked = self.machines[host].text(UNPACKED).context("no data")?.to_owned();
                let (id, peers) = unpacked.split_once(' ').unwrap();
                self.machine(host).files.retain(|path, _| !path.starts_with("/var/lib/etcd/"));
                self.restore_member(host, id.parse()?, peers);
                self.api = self.restoring.clone().context("no snapshot")?;
            }
            Recovery::OpenBackup { .. } => {
                let (index, data) = self.backup.clone().context("no backup")?;
                index
                    .roots
                    .iter()
                    .try_for_each(|(root, pair)| outputs.add_root(*root, pair.pair()))?;
                index
                    .encryption
                    .iter()
                    .try_for_each(|it| outputs.add_keys(it.0.expose_secret()))?;
                self.restoring = Some(data);
            }
            // A test that has saved none means one of just now.
            Recovery::FetchSnapshot { path } => {
                self.restoring = Some(
                    self.machines[host].snapshots.get(path).cloned().unwrap_or(self.api.clone()),
                );
            }
            Recovery::CopyFile { path, to } => {
                let text = self.machines[host]
                    .text(path)
                    .with_context(|| format!("no {path}"))?
                    .to_owned();
                self.machine(host).write(to, 0o600, &text, now);
            }
            Recovery::SendSnapshot { .. } => {}
        }
        Ok(())
    }
}
