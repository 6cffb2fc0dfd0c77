//! The API server's EncryptionConfiguration, with references in place of its keys.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde_json::{Value, json};

use crate::base::digest::Digest;

pub const FLAG: &str = "encryption-provider-config";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Key {
    pub provider: String,
    pub name: String,
    /// The digest of the key material; `None` for a key that the plan has yet to create.
    pub digest: Option<Digest>,
}

/// Followed by a number, it names a key that a rotation made.
const ROTATED: &str = "rotation";

impl Key {
    /// The number of the rotation that made this key, if one did.
    pub(crate) fn rotation(&self) -> Option<u32> {
        self.name.strip_prefix(ROTATED)?.parse().ok()
    }

    /// The key, yet to be created, of the next rotation.
    pub(crate) fn successor<'k>(provider: &str, keys: impl Iterator<Item = &'k Self>) -> Self {
        let number = keys.filter_map(Self::rotation).max().map_or(1, |it| u64::from(it) + 1);
        Self { provider: provider.into(), name: format!("{ROTATED}{number}"), digest: None }
    }
}

/// The key that encrypts each resource, and the keys that can decrypt. The `identity` provider is
/// always present, so unencrypted data stays readable.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct EncryptionConfig {
    /// By resource. `None` is the `identity` provider.
    pub writers: BTreeMap<String, Option<Key>>,
    pub readers: BTreeSet<Key>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Unreadable {
    /// No API server would start with it.
    Damaged,
    /// It uses an unsupported provider, such as `kms`, which may have encrypted existing data.
    Provider(String),
}

impl EncryptionConfig {
    /// Parses a configuration file, and returns the key material separately.
    pub fn parse(text: &str) -> Result<(Self, BTreeMap<Key, SecretString>), Unreadable> {
        let document: Value = serde_saphyr::from_str(text).map_err(|_| Unreadable::Damaged)?;
        let (mut config, mut secrets) = (Self::default(), BTreeMap::new());
        for entry in items(&document["resources"])? {
            let mut keys = Vec::new();
            for provider in items(&entry["providers"])? {
                let (kind, settings) = provider
                    .as_object()
                    .and_then(|map| map.iter().next())
                    .ok_or(Unreadable::Damaged)?;
                match kind.as_str() {
                    "identity" => keys.push(None),
                    "secretbox" | "aescbc" | "aesgcm" => {
                        for key in items(&settings["keys"])? {
                            let (key, secret) = parse_key(kind, key).ok_or(Unreadable::Damaged)?;
                            secrets.insert(key.clone(), secret);
                            keys.push(Some(key));
                        }
                    }
                    _ => return Err(Unreadable::Provider(kind.clone())),
                }
            }
            for resource in items(&entry["resources"])? {
                let resource = resource.as_str().ok_or(Unreadable::Damaged)?;
                config.writers.entry(resource.to_owned()).or_insert_with(|| keys[0].clone());
            }
            config.readers.extend(keys.into_iter().flatten());
        }
        Ok((config, secrets))
    }

    /// The configuration file, with each key's secret looked up by `secret`.
    pub fn render<E>(
        &self,
        mut secret: impl FnMut(&Key) -> Result<SecretString, E>,
    ) -> Result<String, E> {
        let mut entries = Vec::new();
        for (resource, writer) in &self.writers {
            let all = self.readers.iter().map(Some).chain([None]);
            let others = all.filter(|reader| *reader != writer.as_ref());
            let mut providers = Vec::new();
            for key in [writer.as_ref()].into_iter().chain(others) {
                providers.push(match key {
                    None => json!({ "identity": {} }),
                    Some(key) => json!({
                        &key.provider: { "keys": [{ "name": key.name, "secret": secret(key)?.expose_secret() }] }
                    }),
                });
            }
            entries.push(json!({ "resources": [resource], "providers": providers }));
        }
        Ok(super::yaml::to_string(&json!({
            "apiVersion": "apiserver.config.k8s.io/v1",
            "kind": "EncryptionConfiguration",
            "resources": entries,
        })))
    }

    /// One line per resource, for display in plans.
    pub fn describe(&self) -> Vec<String> {
        let name = |key: &Key| format!("{} key {}", key.provider, key.name);
        let readers: Vec<_> = self.readers.iter().map(name).chain(["plain text".into()]).collect();
        let line = |(resource, writer): (&String, &Option<Key>)| {
            let writer = writer.as_ref().map_or("plain text".into(), name);
            format!("{resource}: writes {writer}; reads {}", readers.join(", "))
        };
        self.writers.iter().map(line).collect()
    }
}

fn items(value: &Value) -> Result<&Vec<Value>, Unreadable> {
    value.as_array().filter(|items| !items.is_empty()).ok_or(Unreadable::Damaged)
}

fn parse_key(provider: &str, key: &Value) -> Option<(Key, SecretString)> {
    let (name, secret) = (key["name"].as_str()?, key["secret"].as_str()?);
    let length = BASE64_STANDARD.decode(secret).ok()?.len();
    let usable = length == 32 || (provider != "secretbox" && [16, 24].contains(&length));
    let key =
        Key { provider: provider.into(), name: name.into(), digest: Some(Digest::of(secret)) };
    usable.then(|| (key, secret.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECRET: &str = "MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=";

    fn file(writes_key: bool) -> (EncryptionConfig, String) {
        let key = Key {
            provider: "secretbox".into(),
            name: "key1".into(),
            digest: Some(Digest::of(SECRET)),
        };
        let config = EncryptionConfig {
            writers: [("secrets".into(), writes_key.then(|| key.clone()))].into(),
            readers: [key].into(),
        };
        let text = config.render(|_| Ok::<_, ()>(SECRET.into())).unwrap();
        (config, text)
    }

    #[test]
    fn a_rendered_form_reads_back_with_its_writer_first() {
        for writes_key in [true, false] {
            let (config, text) = file(writes_key);
            assert_eq!(EncryptionConfig::parse(&text).unwrap().0, config);
            assert_eq!(text.find("secretbox") < text.find("identity"), writes_key);
        }
    }

    #[test]
    fn a_short_key_is_damage_and_kms_is_named() {
        let (_, text) = file(true);
        assert_eq!(
            EncryptionConfig::parse(&text.replace(SECRET, "c2hvcnQ=")).unwrap_err(),
            Unreadable::Damaged
        );
        assert_eq!(
            EncryptionConfig::parse(&text.replace("secretbox", "kms")).unwrap_err(),
            Unreadable::Provider("kms".into())
        );
    }
}
