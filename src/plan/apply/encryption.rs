//! Encryption at rest changes in passes: every API server gets the new key for reading, then each
//! writes with it, then all objects are rewritten, and only then is the old key dropped.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::diagnostic::Diagnostic;
use crate::base::digest::Digest;
use crate::desired::Component::ApiServer;
use crate::desired::kubeadm;
use crate::k8s::encryption::{EncryptionConfig, FLAG, Key, Unreadable};
use crate::k8s::flags::FlagEdits;
use crate::model::record::REWRITTEN_PATH;
use crate::plan::view::{NodeView, View};

/// By node: its API server's EncryptionConfiguration after a pass, or `None` if it has none.
pub type Pass<'a> = BTreeMap<&'a str, Option<EncryptionConfig>>;

/// Which key the API servers end up with.
#[derive(Clone, Copy, PartialEq)]
pub enum KeyChoice {
    /// The one in use, unless the inventory changes the provider.
    Keep,
    Replace,
}

#[derive(Default)]
pub struct Transition<'a> {
    pub before_rewrite: Vec<Pass<'a>>,
    /// The resources to rewrite.
    pub rewrite: Vec<String>,
    pub settled: Option<EncryptionConfig>,
    /// The content of the marker that says the rewrite is done.
    pub marker: String,
    pub new_key: Option<Key>,
    /// Nodes that between them hold all existing keys.
    pub key_holders: BTreeSet<&'a str>,
}

struct ObservedServer<'a> {
    node: NodeView<'a>,
    file: Option<EncryptionConfig>,
    /// Whether it has a manifest or a container, and so may be storing objects.
    exists: bool,
    /// The configuration that the running process uses; `None` if unknown.
    effective: Option<EncryptionConfig>,
}

/// The cases:
/// - Data is encrypted, and no node has a key: refused.
/// - Encryption is and stays off, or all servers write as wanted and the rewrite is done: no pass.
/// - A control-plane node is unreachable: refused, since it would miss the new key.
/// - A server cannot read all that another may write: a first pass gives all servers all keys.
/// - Then, or otherwise: a pass in which all write as wanted, and the rewrite.
pub fn transition<'a>(view: View<'a>, choice: KeyChoice) -> Result<Transition<'a>, Diagnostic> {
    let servers: Vec<_> = view
        .control_plane()
        .into_iter()
        .map(|node| observed_server(view, node))
        .collect::<Result<_, _>>()?;
    let mut holders = BTreeMap::new();
    for server in &servers {
        for key in server.file.iter().flat_map(|config| &config.readers) {
            holders.entry(key.clone()).or_insert(server.node.name);
        }
    }
    let plain = marker(&EncryptionConfig::default());
    let encrypted = |server: &&ObservedServer<'_>| {
        server.node.state.text(REWRITTEN_PATH).is_some_and(|text| text != plain)
    };
    if let Some(server) = servers.iter().find(encrypted).filter(|_| holders.is_empty()) {
        let message = format!(
            "the cluster's data is encrypted, but no node has a usable {}",
            kubeadm::encryption_path(view.cluster)
        );
        return Err(Diagnostic::error(message).hint(format!(
            "restore the file on {}, or run `bootstrap restore FILE`",
            server.node.name
        )));
    }

    let wanted = view.cluster.control_plane.encryption.as_ref();
    let key = wanted.map(|wanted| match choice {
        KeyChoice::Keep => choose_key(&wanted.provider, &servers, holders.keys()),
        KeyChoice::Replace => Key::successor(&wanted.provider, holders.keys()),
    });
    let settled = wanted.zip(key.as_ref()).map(|(wanted, key)| EncryptionConfig {
        writers: wanted
            .resources
            .iter()
            .map(|resource| (resource.clone(), Some(key.clone())))
            .collect(),
        readers: [key.clone()].into(),
    });
    let target = settled.clone().unwrap_or_default();
    let mut transition = Transition {
        marker: marker(&target),
        settled,
        new_key: key.filter(|key| key.digest.is_none()),
        key_holders: holders.values().copied().collect(),
        ..Transition::default()
    };
    let existing = || servers.iter().filter(|server| server.exists);
    let is_done = |server: &ObservedServer<'_>| {
        server.node.state.text(REWRITTEN_PATH) == Some(&transition.marker)
            && server.writes_like(&target)
    };
    if (wanted.is_none() && holders.is_empty())
        || (existing().next().is_some() && existing().all(is_done))
        || servers.iter().all(is_done)
    {
        return Ok(transition);
    }
    if let Some(name) = view.unseen(|roles| roles.control_plane).first() {
        let message = format!("encryption at rest cannot change while {name} is unreachable");
        return Err(Diagnostic::error(message)
            .hint("its API server might not read what the others write; bring it back first"));
    }

    let readers: BTreeSet<_> = holders.into_keys().chain(target.readers.clone()).collect();
    let files = servers.iter().filter_map(|server| server.file.as_ref());
    let resources: BTreeSet<_> =
        files.chain([&target]).flat_map(|config| config.writers.keys().cloned()).collect();
    let reading_all = |writing_like: Option<&EncryptionConfig>| EncryptionConfig {
        writers: resources
            .iter()
            .map(|name| {
                (name.clone(), writing_like.and_then(|config| config.writers.get(name)?.clone()))
            })
            .collect(),
        readers: readers.clone(),
    };
    let lacks = |server: &&ObservedServer<'_>| {
        server.effective != Some(reading_all(server.effective.as_ref()))
    };
    // An undo would remove a new key, so nothing is written with it until every server has it.
    let is_exposed = |lacking: &ObservedServer<'_>| {
        transition.new_key.is_some()
            || servers
                .iter()
                .any(|other| other.node.name != lacking.node.name && !other.writes_like(&target))
    };
    if existing().filter(lacks).any(is_exposed) {
        let reading = |server: &ObservedServer<'a>| {
            (server.node.name, Some(reading_all(server.effective.as_ref())))
        };
        transition.before_rewrite.push(servers.iter().map(reading).collect());
    }
    transition.before_rewrite.push(
        servers.iter().map(|server| (server.node.name, Some(reading_all(Some(&target))))).collect(),
    );
    transition.rewrite = resources.into_iter().collect();
    Ok(transition)
}

fn observed_server<'a>(
    view: View<'a>,
    node: NodeView<'a>,
) -> Result<ObservedServer<'a>, Diagnostic> {
    let path = kubeadm::encryption_path(view.cluster);
    let file = match node.state.text(&path).map(EncryptionConfig::parse) {
        Some(Ok((config, _))) => Some(config),
        None | Some(Err(Unreadable::Damaged)) => None,
        Some(Err(Unreadable::Provider(name))) => {
            let message = format!(
                "{path} on {} uses the provider {name}, whose data bootstrap cannot migrate",
                node.name
            );
            return Err(Diagnostic::error(message)
                .hint("rewrite the data under secretbox, aescbc or aesgcm first"));
        }
    };
    let manifest = node.state.text(&ApiServer.manifest_path(view.cluster));
    let started = node.state.pods.get(&ApiServer);
    let effective = match manifest.map(|manifest| FlagEdits::value(manifest, FLAG)) {
        Some(None) => Some(EncryptionConfig::default()),
        _ => file.clone().filter(|_| !started.is_some_and(|at| node.state.is_newer(&path, *at))),
    };
    Ok(ObservedServer { node, file, exists: manifest.is_some() || started.is_some(), effective })
}

impl ObservedServer<'_> {
    fn writes_like(&self, config: &EncryptionConfig) -> bool {
        self.effective.as_ref().is_some_and(|effective| marker(effective) == marker(config))
    }
}

/// The key of the latest rotation, so that any apply finishes one that was interrupted. Else the
/// key that most servers write with, else one that they read, else a new one.
fn choose_key<'k>(
    provider: &str,
    servers: &[ObservedServer<'_>],
    keys: impl Iterator<Item = &'k Key> + Clone,
) -> Key {
    let writers = |key: &&Key| {
        let files = servers.iter().filter_map(|server| server.file.as_ref());
        files
            .filter(|config| config.writers.values().flatten().any(|writer| writer == *key))
            .count()
    };
    let usable = keys.clone().filter(|key| key.provider == provider);
    usable.max_by_key(|key| (key.rotation(), writers(key))).cloned().unwrap_or_else(|| {
        let name = (1..)
            .map(|number| format!("key{number}"))
            .find(|name| keys.clone().all(|key| key.name != *name));
        Key { provider: provider.into(), name: name.unwrap_or_default(), digest: None }
    })
}

/// A digest of which resources the configuration encrypts, and with which provider and key name.
fn marker(config: &EncryptionConfig) -> String {
    let encrypted = config.writers.iter().filter_map(|(resource, key)| {
        Some((resource, &key.as_ref()?.provider, &key.as_ref()?.name))
    });
    format!("1 {}\n", Digest::of_data(&encrypted.collect::<Vec<_>>()))
}
