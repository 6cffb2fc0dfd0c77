//! Safety rule 9: no API server writes what another cannot read, and a key is dropped only once all
//! objects are rewritten without it.

use std::collections::BTreeSet;

use super::{Act, Review, violation};
use crate::base::diagnostic::Diagnostics;
use crate::desired::Component::ApiServer;
use crate::desired::kubeadm;
use crate::k8s::encryption::{EncryptionConfig, FLAG, Key};
use crate::k8s::flags::FlagEdits;
use crate::model::record::REWRITTEN_PATH;
use crate::plan::effect::Effect;
use crate::plan::{Content, Operation};
use crate::state::NodeState;

/// A resource, and a key under which its objects may be stored.
type Usage = (String, Key);

struct Server<'a> {
    name: &'a str,
    state: &'a NodeState,
    /// Whether it has a manifest or a container.
    exists: bool,
    file: EncryptionConfig,
    /// The configuration that the running server has loaded, if known.
    loaded: Option<EncryptionConfig>,
    /// The configurations that the plan writes, in order.
    changes: Vec<(Act<'a>, EncryptionConfig)>,
}

impl<'a> Review<'a> {
    pub(super) fn encryption(&self, findings: &mut Diagnostics) {
        // A restore replaces the data with its keys, while no server runs.
        if self.acts().any(|act| act.operation.effect() == Effect::Halts) {
            return;
        }
        let servers = self.servers();
        let stored = stored(&servers);
        let is_rewrite = |act: &Act<'_>| matches!(act.operation, Operation::RewriteObjects(_));
        let rewrites: Vec<_> = self.acts().filter(is_rewrite).collect();
        let retires = |rewrite: Act<'_>, usage: &Usage| {
            let is_done = |server: &Server<'_>| {
                self.config_by(server, rewrite)
                    .is_some_and(|config| !written(config).contains(usage))
            };
            matches!(rewrite.operation, Operation::RewriteObjects(all) if all.contains(&usage.0))
                && servers.iter().all(is_done)
        };

        for server in &servers {
            for (act, config) in &server.changes {
                for usage in written(config).difference(&written(&server.file)) {
                    let is_behind = |other: &&Server<'_>| {
                        other.exists
                            && other.name != server.name
                            && !self
                                .config_by(other, *act)
                                .is_some_and(|config| reads(config, usage))
                    };
                    if let Some(other) = servers.iter().find(is_behind) {
                        let (resource, key, other) = (&usage.0, &usage.1.name, other.name);
                        let fault =
                            format!("writes {resource} with {key} before {other} can read it");
                        findings.push(violation(act.step, fault));
                    }
                }
                for usage in stored.iter().filter(|usage| !reads(config, usage)) {
                    if !rewrites.iter().any(|it| self.precedes(*it, *act) && retires(*it, usage)) {
                        let (resource, key) = (&usage.0, &usage.1.name);
                        let fault = format!("drops {key} before all {resource} are rewritten");
                        findings.push(violation(act.step, fault));
                    }
                }
            }
        }
    }

    /// The last configuration that the server is certain to have loaded by `then`.
    fn config_by<'s>(&self, server: &'s Server<'_>, then: Act<'_>) -> Option<&'s EncryptionConfig> {
        let done = server.changes.iter().rev().find(|(act, _)| self.precedes(*act, then));
        done.map(|(_, config)| config).or(server.loaded.as_ref())
    }

    fn servers(&self) -> Vec<Server<'a>> {
        let path = kubeadm::encryption_path(self.cluster);
        let manifest_path = ApiServer.manifest_path(self.cluster);
        let server = |name: &'a str, state: &'a NodeState| {
            let file = state.text(&path).and_then(|text| EncryptionConfig::parse(text).ok());
            let file = file.map(|(config, _)| config);
            let (manifest, started) = (state.text(&manifest_path), state.pods.get(&ApiServer));
            let loaded = match manifest.map(|text| FlagEdits::value(text, FLAG)) {
                Some(None) => Some(EncryptionConfig::default()),
                _ => file.clone().filter(|_| !started.is_some_and(|at| state.is_newer(&path, *at))),
            };
            let (exists, file) =
                (manifest.is_some() || started.is_some(), file.unwrap_or_default());
            Server { name, state, exists, file, loaded, changes: Vec::new() }
        };
        let states = self.cluster.control_plane_nodes().filter_map(|node| {
            self.observed.nodes.get(&node.name).map(|state| server(&node.name, state))
        });
        let mut servers: Vec<_> = states.collect();

        for act in self.acts() {
            let Some(server) = servers.iter_mut().find(|it| it.name == act.host) else { continue };
            let config = match act.operation {
                Operation::WriteFile { content: Content::Encryption(config), .. } => config.clone(),
                Operation::WriteFile { path, content, .. } if *path == manifest_path => {
                    let last = server.changes.last().map_or(&server.file, |(_, config)| config);
                    if names_file(content) { last.clone() } else { EncryptionConfig::default() }
                }
                Operation::Remove { path: removed } if *removed == path => {
                    EncryptionConfig::default()
                }
                _ => continue,
            };
            server.changes.push((act, config));
        }
        servers
    }
}

fn names_file(manifest: &Content) -> bool {
    match manifest {
        Content::Text(text) => FlagEdits::value(text, FLAG).is_some(),
        Content::Manifest { flags, .. } => flags.0.get(FLAG) != Some(&None),
        _ => false,
    }
}

/// Until a rewrite is on record, any key that a server reads may still be in use.
fn stored(servers: &[Server<'_>]) -> BTreeSet<Usage> {
    let is_marked = |server: &Server<'_>| server.state.files.contains_key(REWRITTEN_PATH);
    let settled = servers.iter().filter(|server| server.exists).all(is_marked);
    let mut usages = BTreeSet::new();
    for server in servers {
        let planned = server.changes.iter().map(|(_, config)| config);
        usages.extend(planned.chain(&server.loaded).flat_map(written));
        for resource in server.file.writers.keys().filter(|_| !settled) {
            usages.extend(server.file.readers.iter().map(|key| (resource.clone(), key.clone())));
        }
    }
    usages
}

fn written(config: &EncryptionConfig) -> BTreeSet<Usage> {
    let usage = |(resource, key): (&String, &Option<Key>)| Some((resource.clone(), key.clone()?));
    config.writers.iter().filter_map(usage).collect()
}

fn reads(config: &EncryptionConfig, (resource, key): &Usage) -> bool {
    config.writers.contains_key(resource) && config.readers.contains(key)
}
