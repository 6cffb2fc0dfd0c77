//! What the API servers store, and whether they can read it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use semver::Version;
use serde_json::Value;

use super::{ENCRYPTION, World};
use bootstrap::base::digest::Digest;
use bootstrap::desired::Component::ApiServer;
use bootstrap::k8s::encryption::{EncryptionConfig, Key};
use bootstrap::k8s::object::ObjectId;
use bootstrap::model::Taint;
use bootstrap::model::record::RESTORING_PATH;
use bootstrap::plan::NodeUpdate;
use bootstrap::state::{Contents, NodeObject};

const RESOURCES: [&str; 2] = ["secrets", "configmaps"];

#[derive(Clone, Default)]
pub struct Store {
    pub nodes: BTreeMap<String, NodeObject>,
    pub objects: BTreeMap<ObjectId, Value>,
    /// By resource: the keys under which some object is stored; `None` is plain text.
    pub stored: BTreeMap<String, BTreeSet<Option<Key>>>,
    /// The newest API server that has written any of it.
    pub written_by: Option<Version>,
    /// False for a copy, until an API server serves it.
    pub is_live: bool,
    /// When each kubelet that has registered was started. It does so only once.
    registered: BTreeMap<String, std::time::SystemTime>,
}

/// This is asked after every operation, so each file is parsed only once.
fn holds(file: &Contents, key: &Key) -> bool {
    thread_local!(static KEYS: RefCell<BTreeMap<Digest, BTreeSet<Key>>> = RefCell::default());
    let parse =
        || EncryptionConfig::parse(&file.text).map(|(form, _)| form.readers).unwrap_or_default();
    KEYS.with_borrow_mut(|keys| keys.entry(file.digest).or_insert_with(parse).contains(key))
}

impl World {
    fn form(&self, server: &str) -> &EncryptionConfig {
        &self.machines[server].processes[&ApiServer].form
    }

    fn writer(&self, server: &str, resource: &str) -> Option<Key> {
        self.form(server).writers.get(resource).cloned().flatten()
    }

    /// Clients write through every API server, and kubelets report.
    pub(super) fn serve(&mut self) {
        for server in Vec::from_iter(self.healthy(ApiServer).into_iter().map(String::from)) {
            let version = self.machines[&server].processes[&ApiServer].version.clone();
            if let Some((own, newest)) = version.as_ref().zip(self.api.written_by.as_ref()) {
                // In an upgrade, older servers run on beside the first newer one.
                let fits = own.minor <= newest.minor + 1
                    && (own.minor >= newest.minor || self.api.is_live);
                assert!(fits, "{server} runs {own} on data that {newest} wrote");
            }
            self.api.written_by = self.api.written_by.take().max(version);
            self.api.is_live = true;
            for resource in RESOURCES {
                let key = self.writer(&server, resource);
                self.api.stored.entry(resource.into()).or_default().insert(key);
            }
        }
        for name in Vec::from_iter(self.machines.keys().cloned()) {
            let machine = &self.machines[&name];
            let kubelet = machine.units.get("kubelet").filter(|unit| unit.active);
            let started = kubelet.and_then(|unit| unit.started).filter(|_| self.reaches_api(&name));
            if let Some(started) = started
                && !self.api.objects.keys().any(|id| id.name == format!("bootstrap-removed-{name}"))
                && self.api.registered.insert(name.clone(), started) != Some(started)
            {
                self.api.nodes.entry(name.clone()).or_default();
            }
            if let Some(node) = self.api.nodes.get_mut(&name) {
                node.ready = started.is_some() && machine.is_active("containerd");
            }
        }
    }

    /// Through the endpoint that the node's kubelet is given.
    pub(super) fn reaches_api(&self, name: &str) -> bool {
        let machine = &self.machines[name];
        let any_server = !self.healthy(ApiServer).is_empty();
        if machine
            .text("/etc/kubernetes/kubelet.conf")
            .is_some_and(|it| it.contains("lb-apiserver"))
        {
            return self.is_healthy(name, ApiServer)
                || (machine.is_active("haproxy") && any_server);
        }
        let mut balancers =
            self.machines.values().filter(|it| it.packages.contains("keepalived")).peekable();
        let is_foreign = balancers.peek().is_none();
        any_server
            && (is_foreign
                || balancers.any(|it| it.is_active("keepalived") && it.is_active("haproxy")))
    }

    pub(super) fn kubectl(&self, host: &str) -> Result<()> {
        let machine = &self.machines[host];
        ensure!(machine.has_program("kubectl"), "kubectl: not found");
        ensure!(machine.is_usable("/etc/kubernetes/super-admin.conf"), "no usable kubeconfig");
        ensure!(self.is_healthy(host, ApiServer), "the API server on {host} does not answer");
        Ok(())
    }

    pub(super) fn rewrite(&mut self, host: &str, resource: &str) {
        self.api.stored.insert(resource.into(), [self.writer(host, resource)].into());
    }

    /// Every API server that serves can read all that is stored, and each key is on some disk.
    pub(super) fn assert_readable(&self) {
        // A restore puts the data in place, and then its keys.
        if self.machines.values().any(|it| it.files.contains_key(RESTORING_PATH))
            && self.healthy(ApiServer).is_empty()
        {
            return;
        }
        for (resource, keys) in &self.api.stored {
            for key in keys.iter().flatten() {
                for server in self.healthy(ApiServer) {
                    let form = self.form(server);
                    assert!(
                        form.writers.contains_key(resource) && form.readers.contains(key),
                        "{server} cannot read the {resource} that are stored under {key:?}"
                    );
                }
                let mut files = self
                    .machines
                    .values()
                    .filter_map(|it| it.files.get(ENCRYPTION)?.content.as_ref());
                assert!(files.any(|file| holds(file, key)), "{key:?} is on no disk");
            }
        }
    }

    pub(super) fn update_node(&mut self, update: &NodeUpdate) -> Result<()> {
        let node = self.api.nodes.get_mut(&update.node).context("the node does not register")?;
        for (key, value) in &update.labels {
            match value {
                Some(value) => node.labels.insert(key.clone(), value.clone()),
                None => node.labels.remove(key),
            };
        }
        for (key, value) in &update.annotations {
            match value {
                Some(value) => node.annotations.insert(key.clone(), value.clone()),
                None => node.annotations.remove(key),
            };
        }
        if !update.pod_ranges.is_empty() {
            let is_free = node.pod_ranges.is_empty() || node.pod_ranges == update.pod_ranges;
            ensure!(is_free, "a node's podCIDR cannot change");
            node.pod_ranges = update.pod_ranges.clone();
        }
        let id = |taint: &Taint| format!("{}:{}", taint.key, taint.effect);
        node.taints.retain(|taint| {
            !update.remove_taints.contains(&id(taint))
                && update.add_taints.iter().all(|added| id(added) != id(taint))
        });
        node.taints.extend(update.add_taints.iter().cloned());
        Ok(())
    }
}
