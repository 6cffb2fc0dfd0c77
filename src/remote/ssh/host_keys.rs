//! Host key verification.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use russh::keys::ssh_key::public::KeyData;
use russh::keys::{Algorithm, Certificate, HashAlg, PublicKeyOrCertificate};

use super::Error;
use super::endpoint::{Endpoint, Trust};
use super::known_hosts::{self, Kind, KnownHosts, Record};
use super::pattern::matches_list;
use super::terminal::Prompter;
use crate::base::shell::quote;
use crate::model::ssh::directive::NewHostKeys;

#[derive(Default)]
pub struct HostKeys(Mutex<State>);

#[derive(Default)]
struct State {
    files: HashMap<PathBuf, KnownHosts>,
    /// Pins a host to its first key even if `known_hosts` is not writable. Keyed by address and
    /// route, since machines behind different jump hosts may share an address.
    accepted: HashMap<String, KeyData>,
}

/// The `known_hosts` entries for one host.
pub struct Expected {
    records: Vec<Record>,
    /// Entries for the name without its port. As in OpenSSH, a match is trusted but a mismatch is
    /// not an error.
    portless: Vec<Record>,
}

/// The key, and any certificate, that a host presented.
pub struct Shown {
    pub key: KeyData,
    certificate: Option<Certificate>,
}

impl HostKeys {
    pub fn expected(&self, endpoint: &Endpoint) -> Result<Expected, Error> {
        let trust = &endpoint.trust;
        let mut state = self.state();
        let mut expected = Expected { records: Vec::new(), portless: Vec::new() };
        for path in trust.user_files.iter().chain(&trust.global_files) {
            let file = match state.files.entry(path.clone()) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(KnownHosts::read(path)?),
            };
            expected.records.extend(file.records(&recorded_name(trust)));
            if trust.port != 22 {
                expected.portless.extend(file.records(&trust.host));
            }
        }
        let accepted = state.accepted.get(&endpoint.identity()).cloned();
        expected.records.extend(accepted.map(|key| Record {
            kind: Kind::HostKey,
            key,
            source: None,
        }));
        Ok(expected)
    }

    pub async fn verify(
        &self,
        endpoint: &Endpoint,
        expected: &Expected,
        shown: &Shown,
        prompter: &Prompter,
    ) -> Result<(), Error> {
        let Shown { key, certificate } = shown;
        if expected.trusts(endpoint, key, certificate.as_ref())? {
            return Ok(());
        }
        let accepted = match endpoint.trust.new_keys {
            NewHostKeys::Accept => true,
            NewHostKeys::Ask if endpoint.interactive => {
                let (name, address, key) = (&endpoint.name, endpoint.address(), describe(key));
                let question =
                    format!("{name} ({address}) has the unknown host key {key}. Trust it? [y/N] ");
                let answer = prompter.turn().await.ask(question).await.unwrap_or_default();
                matches!(answer.trim().to_ascii_lowercase().as_str(), "y" | "yes")
            }
            NewHostKeys::Ask | NewHostKeys::Refuse => false,
        };
        if !accepted {
            return Err(Error::UnknownHostKey { node: endpoint.name.clone(), key: describe(key) });
        }
        self.remember(endpoint, key);
        Ok(())
    }

    fn remember(&self, endpoint: &Endpoint, key: &KeyData) {
        let trust = &endpoint.trust;
        let mut state = self.state();
        state.accepted.insert(endpoint.identity(), key.clone());
        tracing::info!("accepted the host key of {}: {}", endpoint.name, describe(key));
        if let Some(path) = trust.user_files.first()
            && let Err(error) =
                known_hosts::append(path, &recorded_name(trust), key, trust.hash_names)
        {
            let (name, path) = (&endpoint.name, path.display());
            tracing::warn!("cannot record the host key of {name} in {path}: {error}");
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Expected {
    /// Puts the recorded types first, so that a host with several keys shows one that is known.
    pub fn sort(&self, algorithms: &mut [Algorithm]) {
        algorithms.sort_by_key(|algorithm| {
            let is_rsa = |algorithm: &Algorithm| matches!(algorithm, Algorithm::Rsa { .. });
            let mut types = self.all(Kind::HostKey).map(|record| record.key.algorithm());
            !types
                .any(|recorded| recorded == *algorithm || (is_rsa(&recorded) && is_rsa(algorithm)))
        });
    }

    pub fn has_ca(&self) -> bool {
        self.all(Kind::Authority).next().is_some()
    }

    fn all(&self, kind: Kind) -> impl Iterator<Item = &Record> {
        self.records.iter().chain(&self.portless).filter(move |record| record.kind == kind)
    }

    /// Checks the presented key against the known entries. The first case that applies wins:
    ///
    /// - The key or its signer is revoked: an error.
    /// - A trusted CA signed its certificate: `true`.
    /// - No key is known for this host and port: whether a portless entry matches. `false` means
    ///   that the host is new.
    /// - A known key matches: `true`.
    /// - Otherwise the host key has changed: an error.
    fn trusts(
        &self,
        endpoint: &Endpoint,
        key: &KeyData,
        certificate: Option<&Certificate>,
    ) -> Result<bool, Error> {
        let node = endpoint.name.clone();
        let signer = certificate.map(Certificate::signature_key);
        let is_shown = |record: &&Record| record.key == *key || Some(&record.key) == signer;
        if let Some(record) = self.all(Kind::Revoked).find(is_shown) {
            let recorded_at = place(record);
            return Err(Error::RevokedHostKey { node, key: describe(key), recorded_at });
        }
        if certificate.is_some_and(|certificate| self.certifies(certificate, &endpoint.trust.host))
        {
            return Ok(true);
        }
        let Some(recorded) = self.records.iter().find(|record| record.kind == Kind::HostKey) else {
            return Ok(self.all(Kind::HostKey).any(|record| record.key == *key));
        };
        if self.records.iter().any(|record| record.kind == Kind::HostKey && record.key == *key) {
            return Ok(true);
        }
        let mut remedy = format!("ssh-keygen -R {}", quote(&recorded_name(&endpoint.trust)));
        if let Some((path, _)) = &recorded.source {
            remedy += &format!(" -f {}", quote(&path.to_string_lossy()));
        }
        Err(Error::ChangedHostKey {
            node,
            key: describe(key),
            recorded_at: place(recorded),
            remedy,
        })
    }

    fn certifies(&self, certificate: &Certificate, host: &str) -> bool {
        let cas: Vec<_> = self
            .all(Kind::Authority)
            .map(|record| record.key.fingerprint(HashAlg::Sha256))
            .collect();
        let principals = certificate.valid_principals();
        certificate.cert_type().is_host()
            && certificate.critical_options().is_empty()
            && (principals.is_empty() || matches_list(principals.iter().map(String::as_str), host))
            && certificate.validate(&cas).is_ok()
    }
}

impl From<&PublicKeyOrCertificate> for Shown {
    fn from(shown: &PublicKeyOrCertificate) -> Shown {
        let (key, certificate) = match shown {
            PublicKeyOrCertificate::PublicKey { key, .. } => (key.key_data(), None),
            PublicKeyOrCertificate::Certificate(signed) => (signed.public_key(), Some(signed)),
        };
        Shown { key: key.clone(), certificate: certificate.cloned() }
    }
}

fn recorded_name(Trust { host, port, .. }: &Trust) -> String {
    if *port == 22 { host.clone() } else { format!("[{host}]:{port}") }
}

fn describe(key: &KeyData) -> String {
    format!("{} {}", key.algorithm(), key.fingerprint(HashAlg::Sha256))
}

fn place(record: &Record) -> String {
    match &record.source {
        Some((path, line)) => format!("{}:{line}", path.display()),
        None => "an earlier connection".to_owned(),
    }
}
