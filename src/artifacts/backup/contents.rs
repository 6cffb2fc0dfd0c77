//! Reads the CA, versions, CNI and encryption keys in use from an etcd snapshot.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use aws_lc_rs::{aead, cipher};
use base64::prelude::{BASE64_STANDARD, Engine};
use regex::bytes::Regex;
use salsa20::XSalsa20;
use salsa20::cipher::{KeyIvInit, StreamCipher};
use secrecy::{ExposeSecret, SecretString};

use super::Snapshot;
use super::bolt::Bolt;
use crate::desired::kubeadm;
use crate::k8s::encryption::{EncryptionConfig, Key};
use crate::model::NetworkPlugin;
use crate::state::{SnapshotSummary, Survey};

const CA: &str = "/registry/configmaps/kube-system/kube-root-ca.crt";
const API_SERVER_PODS: &str = "/registry/pods/kube-system/kube-apiserver-";

static IMAGE: LazyLock<Regex> = LazyLock::new(|| pattern(r"kube-apiserver:v(\d+\.\d+\.\d+)"));
static CERTIFICATE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----)"));
static ENVELOPE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^k8s:enc:(secretbox|aescbc|aesgcm):v1:([^:]+):"));

/// What the summary needs from an object's latest revision.
#[derive(Default)]
struct Entry {
    key: Option<Key>,
    finding: Option<String>,
}

impl Snapshot {
    /// Summarises the snapshot, decrypting its objects with the control-plane nodes' keys.
    pub fn summary(&self, Survey { desired, observed }: &Survey) -> Result<SnapshotSummary> {
        let path = kubeadm::encryption_path(&desired.cluster);
        let configs = observed
            .nodes
            .values()
            .filter_map(|state| EncryptionConfig::parse(state.text(&path)?).ok());
        self.summary_with(&configs.flat_map(|(_, secrets)| secrets).collect())
            .context("the snapshot is damaged")
    }

    pub(super) fn summary_with(
        &self,
        keys: &BTreeMap<Key, SecretString>,
    ) -> Result<SnapshotSummary> {
        let (database, mut summary) = (Bolt::open(&self.file)?, SnapshotSummary::default());
        database.each("cluster", &mut |name, value| {
            if name == b"clusterVersion" {
                summary.etcd = String::from_utf8_lossy(value).parse().ok();
            }
            Ok(())
        })?;
        // The keys are revisions, oldest first. A tombstone ends in `t`.
        let mut live = BTreeMap::new();
        database.each("key", &mut |revision, record| {
            let (path, value) = key_value(record).context("malformed key-value entry")?;
            let path = String::from_utf8_lossy(path).into_owned();
            if revision.get(17) == Some(&b't') {
                live.remove(&path);
            } else {
                live.insert(path.clone(), Entry::of(&path, value, keys));
            }
            Ok(())
        })?;

        for (path, Entry { key, finding }) in live {
            let resource = path.split('/').nth(2).unwrap_or_default();
            summary.encrypted.extend(key.map(|key| (resource.to_owned(), key)));
            if resource == "daemonsets" {
                let name = path.rsplit('/').next();
                summary
                    .networks
                    .extend(NetworkPlugin::all().find(|it| it.description().daemon_set == name));
            }
            match finding {
                Some(certificate) if path == CA => summary.ca = Some(certificate),
                Some(version) => {
                    summary.kubernetes = summary.kubernetes.take().max(version.parse().ok())
                }
                None => {}
            }
        }
        Ok(summary)
    }
}

impl Entry {
    fn of(path: &str, value: &[u8], keys: &BTreeMap<Key, SecretString>) -> Self {
        let find = |plain: &[u8]| {
            let pattern = if path == CA {
                &CERTIFICATE
            } else {
                Some(&IMAGE).filter(|_| path.starts_with(API_SERVER_PODS))?
            };
            Some(String::from_utf8_lossy(&pattern.captures(plain)?[1]).into_owned())
        };
        let Some(envelope) = ENVELOPE.captures(value) else {
            return Self { key: None, finding: find(value) };
        };
        let [provider, name] =
            [1, 2].map(|part| String::from_utf8_lossy(&envelope[part]).into_owned());
        // A recreated key reuses the old name, so only decrypting tells them apart.
        let named = keys.iter().filter(|(key, _)| key.provider == provider && key.name == name);
        for (key, secret) in named {
            if let Some(plain) = decrypt(&provider, secret, path, &value[envelope[0].len()..]) {
                return Self { key: Some(key.clone()), finding: find(&plain) };
            }
        }
        Self { key: Some(Key { provider, name, digest: None }), finding: None }
    }
}

/// Decrypts as the API server's providers do. `None` unless the result looks like an object.
fn decrypt(provider: &str, secret: &SecretString, path: &str, sealed: &[u8]) -> Option<Vec<u8>> {
    let key = BASE64_STANDARD.decode(secret.expose_secret()).ok()?;
    let by_size = |size| [16, 24, 32].iter().position(|it| *it == size);
    let plain = match provider {
        "secretbox" => {
            // After the nonce comes the tag, whose key is the first 32 bytes of the stream.
            let (nonce, rest) = sealed.split_at_checked(24)?;
            let mut stream = [&[0; 32], rest.get(16..)?].concat();
            XSalsa20::new_from_slices(&key, nonce).ok()?.apply_keystream(&mut stream);
            stream.split_off(32)
        }
        "aescbc" => {
            let algorithm =
                [&cipher::AES_128, &cipher::AES_192, &cipher::AES_256][by_size(key.len())?];
            let key = cipher::UnboundCipherKey::new(algorithm, &key).ok()?;
            let (iv, rest) = sealed.split_first_chunk::<16>()?;
            let (key, mut text) =
                (cipher::PaddedBlockDecryptingKey::cbc_pkcs7(key).ok()?, rest.to_vec());
            key.decrypt(&mut text, cipher::DecryptionContext::Iv128(iv.into())).ok()?.to_vec()
        }
        _ => {
            let algorithm =
                [&aead::AES_128_GCM, &aead::AES_192_GCM, &aead::AES_256_GCM][by_size(key.len())?];
            let key = aead::LessSafeKey::new(aead::UnboundKey::new(algorithm, &key).ok()?);
            let (nonce, rest) = sealed.split_first_chunk::<12>()?;
            let (nonce, mut text) = (aead::Nonce::assume_unique_for_key(*nonce), rest.to_vec());
            key.open_in_place(nonce, aead::Aad::from(path), &mut text).ok()?.to_vec()
        }
    };
    // Protobuf, JSON or CBOR.
    [&b"k8s\0"[..], b"{\"", b"\xd9\xd9\xf7"]
        .iter()
        .any(|start| plain.starts_with(start))
        .then_some(plain)
}

/// Fields 1 and 5 of etcd's protobuf message `KeyValue`, whose other fields are numbers.
fn key_value(mut record: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut fields: [&[u8]; 6] = Default::default();
    while !record.is_empty() {
        let (tag, number) = (varint(&mut record)?, varint(&mut record)?);
        if tag & 7 == 2 {
            *fields.get_mut(tag >> 3)? = record.split_off(..number)?;
        }
    }
    Some((fields[1], fields[5]))
}

fn varint(bytes: &mut &[u8]) -> Option<usize> {
    let length = 1 + bytes.iter().take(10).position(|byte| byte & 0x80 == 0)?;
    Some(
        bytes
            .split_off(..length)?
            .iter()
            .rev()
            .fold(0, |sum, byte| sum << 7 | usize::from(byte & 0x7f)),
    )
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}
