//! A backup's index: everything except the etcd snapshot.

use std::collections::BTreeMap;

use secrecy::{ExposeSecret, SecretString};
use semver::Version;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use super::record::{Owned, Record};
use super::{Facts, SigningKey};
use crate::base::digest::Digest;
use crate::k8s::pki::Pair;

/// The components whose versions must match the snapshot's data.
const TIED_TO_DATA: [&str; 5] = ["etcd", "kubeadm", "kubectl", "kubelet", "coredns"];

/// Holds keys, so it has no `Debug`.
#[derive(Serialize, Deserialize)]
pub struct Index {
    pub version: u32,
    /// In RFC 3339.
    pub taken: String,
    pub kube_version: Version,
    pub etcd_version: Version,
    pub snapshot: Extent,
    /// A control-plane node's record, with the versions from the etcd nodes added.
    #[serde(deserialize_with = "record_of_any_version")]
    pub record: Record,
    pub roots: BTreeMap<SigningKey, KeyPair>,
    /// The API server's encryption configuration.
    pub encryption: Option<Secret>,
    /// The marker at `REWRITTEN_PATH`, if all control-plane nodes agreed on it.
    pub rewritten: Option<String>,
}

/// The record's format is versioned separately from the index's.
fn record_of_any_version<'de, D: Deserializer<'de>>(source: D) -> Result<Record, D::Error> {
    let text = serde_json::Value::deserialize(source)?.to_string();
    Record::parse(&text).map_err(|cause| D::Error::custom(cause.root_cause()))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extent {
    pub size: u64,
    pub digest: Digest,
}

#[derive(Serialize, Deserialize)]
pub struct KeyPair {
    pub public: String,
    pub key: Secret,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Secret(pub SecretString);

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl From<Secret> for String {
    fn from(secret: Secret) -> Self {
        secret.0.expose_secret().into()
    }
}

impl KeyPair {
    pub fn pair(&self) -> Pair {
        Pair { certificate: self.public.clone(), key: self.key.0.clone() }
    }
}

impl Index {
    /// Resets the versions in the nodes' records to the backup's, and gives fresh machines the
    /// backup's record, so that the restored cluster has the versions and pod CIDRs that its data
    /// expects.
    pub fn recall(&self, facts: &mut BTreeMap<String, Facts>) {
        let versions = self.record.versions.iter();
        let tied = versions.filter(|(name, _)| TIED_TO_DATA.contains(&name.as_str()));
        for (node, facts) in facts {
            let record = facts.record.get_or_insert_with(|| self.record_for(node));
            record.versions.extend(tied.clone().map(|(name, it)| (name.clone(), it.clone())));
            record.published.extend(self.record.published.clone());
        }
    }

    fn record_for(&self, node: &str) -> Record {
        let mut record =
            Record { node: node.into(), owned: Owned::default(), ..self.record.clone() };
        // A new machine may have other addresses.
        if let Some(itself) = record.peers.get_mut(node) {
            itself.addresses.clear();
        }
        record
    }
}
