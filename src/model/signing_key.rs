//! The CAs and the service account key.

use serde::{Deserialize, Serialize};

/// A signing key pair, identical on every node that has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum SigningKey {
    Kubernetes,
    FrontProxy,
    Etcd,
    /// Signs tokens, not certificates: its public half is a bare key.
    ServiceAccount,
}

impl SigningKey {
    pub const ALL: [Self; 4] =
        [Self::Kubernetes, Self::FrontProxy, Self::Etcd, Self::ServiceAccount];

    /// The CA's common name; `None` for the service account key.
    pub fn authority(self) -> Option<&'static str> {
        match self {
            Self::Kubernetes => Some("kubernetes"),
            Self::FrontProxy => Some("front-proxy-ca"),
            Self::Etcd => Some("etcd-ca"),
            Self::ServiceAccount => None,
        }
    }
}

impl std::fmt::Display for SigningKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Kubernetes => "the cluster CA",
            Self::FrontProxy => "the front-proxy CA",
            Self::Etcd => "the etcd CA",
            Self::ServiceAccount => "the service account key",
        })
    }
}
