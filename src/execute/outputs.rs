//! Keys and manifests that operations produce for later ones. Held only in memory.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use secrecy::{ExposeSecret, SecretString};

use crate::desired::{Credential, Mode, Store};
use crate::k8s::encryption::{EncryptionConfig, Key};
use crate::k8s::kubeconfig::Kubeconfig;
use crate::k8s::pki::{self, CertificateAuthority, Pair};
use crate::model::{Certificates, Cluster, SigningKey};
use crate::plan::Content;
use crate::state::Manifests;

/// Cheap to clone; clones share their contents. Methods that make keys block for a while.
#[derive(Clone)]
pub struct Outputs {
    cluster_name: String,
    settings: Certificates,
    store: Arc<Mutex<Known>>,
}

#[derive(Default)]
struct Known {
    roots: BTreeMap<SigningKey, Pair>,
    cas: BTreeMap<SigningKey, Arc<CertificateAuthority>>,
    keys: BTreeMap<Key, SecretString>,
    manifests: BTreeMap<String, Manifests>,
}

/// A file of an issued credential.
pub struct FileWrite {
    pub path: String,
    pub mode: Mode,
    pub content: SecretString,
    /// A link to point at the file afterwards.
    pub link: Option<String>,
}

impl Outputs {
    pub fn new(cluster: &Cluster) -> Self {
        Self {
            cluster_name: cluster.name.clone(),
            settings: cluster.certificates.clone(),
            store: Arc::default(),
        }
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.store.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// If an earlier operation has loaded a key, the new one is its successor.
    pub fn create_root(&self, root: SigningKey, now: i64) -> Result<()> {
        let Certificates { algorithm, ca_validity, .. } = self.settings;
        let Some(name) = root.authority() else {
            return self.add_root(root, pki::service_account_pair(algorithm)?);
        };
        let old = self.known().cas.get(&root).cloned();
        // Two CAs in one bundle are told apart by their names.
        let name = if old.is_some() { format!("{name}-{now}") } else { name.into() };
        let new = CertificateAuthority::create(&name, algorithm, now, ca_validity)?;
        // Only the API servers have clients that bootstrap does not restart: pods.
        let pair = match old.filter(|_| root == SigningKey::Kubernetes) {
            Some(old) => new.cross_signed_by(&old, algorithm, now, ca_validity)?,
            None => new.pair().clone(),
        };
        self.add_root(root, pair)
    }

    pub fn add_root(&self, root: SigningKey, pair: Pair) -> Result<()> {
        if root.authority().is_some() {
            let authority = CertificateAuthority::load(pair.clone())
                .with_context(|| format!("{root} cannot be used"))?;
            self.known().cas.insert(root, Arc::new(authority));
        }
        self.known().roots.insert(root, pair);
        Ok(())
    }

    pub fn create_key(&self, key: &Key) {
        self.known().keys.insert(key.clone(), pki::random_key());
    }

    pub fn add_keys(&self, configuration: &str) -> Result<()> {
        let (_, keys) = EncryptionConfig::parse(configuration)
            .ok()
            .context("the encryption configuration has changed since the plan was made")?;
        self.known().keys.extend(keys);
        Ok(())
    }

    pub fn add_manifests(&self, node: &str, manifests: Manifests) {
        self.known().manifests.insert(node.into(), manifests);
    }

    /// The text of a file on `node`.
    pub fn resolve(&self, node: &str, content: &Content) -> Result<SecretString> {
        let known = self.known();
        let root = |root: &SigningKey| {
            known.roots.get(root).with_context(|| format!("no earlier step provided {root}"))
        };
        Ok(match content {
            Content::Text(text) => text.as_str().into(),
            Content::Framed { before, block, after } => {
                [before, block.as_str(), after].concat().into()
            }
            Content::RootPublic(which) => root(which)?.certificate.as_str().into(),
            Content::RootKey(which) => root(which)?.key.clone(),
            Content::Encryption(form) => form
                .render(|key| {
                    known
                        .keys
                        .get(key)
                        .cloned()
                        .with_context(|| format!("no earlier step provided the key {}", key.name))
                })?
                .into(),
            Content::Manifest { component, flags } => {
                let manifest = known.manifests.get(node).and_then(|all| all.get(component));
                flags
                    .apply(
                        manifest.with_context(|| {
                            format!("kubeadm rendered no manifest for {component}")
                        })?,
                    )
                    .into()
            }
        })
    }

    pub fn issue(&self, credential: &Credential, now: i64) -> Result<Vec<FileWrite>> {
        let issuer = credential.issuer;
        let authority = self
            .known()
            .cas
            .get(&issuer)
            .cloned()
            .with_context(|| format!("no earlier step provided {issuer}"))?;
        let pair = authority.issue(
            &credential.profile,
            self.settings.algorithm,
            now,
            self.settings.validity,
        )?;
        let ca = &authority.pair().certificate;
        let file =
            |path: &str, mode, content| FileWrite { path: path.into(), mode, content, link: None };
        Ok(match &credential.store {
            Store::Pair { certificate, key } => {
                let chain = if credential.profile.server { pki::cross_signed(ca) } else { "" };
                vec![
                    file(key, Mode::PRIVATE, pair.key),
                    file(certificate, Mode::PUBLIC, (pair.certificate + chain).into()),
                ]
            }
            Store::Kubeconfig { path, server } => {
                let kubeconfig = Kubeconfig {
                    server: server.clone(),
                    authority: pki::anchors(ca).into(),
                    client: pair,
                };
                vec![file(
                    path,
                    Mode::PRIVATE,
                    kubeconfig.render(&self.cluster_name, &credential.profile.common_name).into(),
                )]
            }
            Store::Rotated { link, file: issued } => {
                let both = format!("{}{}", pair.certificate, pair.key.expose_secret());
                vec![FileWrite {
                    link: Some(link.clone()),
                    ..file(issued, Mode::PRIVATE, both.into())
                }]
            }
        })
    }
}
