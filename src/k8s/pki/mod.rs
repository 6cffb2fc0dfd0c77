//! Keys and certificates.
//!
//! Times are Unix seconds and always come from the caller: nothing here reads a clock.

mod authority;
mod certificate;
mod key;
mod request;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use secrecy::SecretString;
use serde::Serialize;

pub use authority::CertificateAuthority;
pub use certificate::Certificate;
pub use key::{public_key_digest, random_key, service_account_pair};
pub(crate) use request::encoded_san;
pub use request::{SERVING_SIGNER, ServingRequest};

/// Serialised as kubeadm spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum KeyAlgorithm {
    #[serde(rename = "RSA-2048")]
    Rsa2048,
    #[serde(rename = "RSA-3072")]
    Rsa3072,
    #[serde(rename = "RSA-4096")]
    Rsa4096,
    #[serde(rename = "ECDSA-P256")]
    EcdsaP256,
}

/// A certificate's subject, SANs and extended key usages.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Profile {
    pub common_name: String,
    pub organization: Option<String>,
    /// The SANs: DNS names, and IP addresses in canonical form.
    pub names: BTreeSet<String>,
    pub server: bool,
    pub client: bool,
}

/// A certificate and its private key, both in PEM.
#[derive(Clone, Debug)]
pub struct Pair {
    pub certificate: String,
    pub key: SecretString,
}

/// Messages never quote the input, which may contain a private key.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the PEM data is malformed")]
    DamagedPem,
    #[error("no PEM-encoded {0} found")]
    Missing(&'static str),
    #[error("the certificate is not valid X.509")]
    DamagedCertificate,
    #[error("the key is damaged, or is not RSA (2048 bits or more), ECDSA or Ed25519")]
    UnusableKey,
    #[error("the key is protected by a passphrase; decrypt it with `openssl pkey`")]
    EncryptedKey,
    #[error("{0:?} is not a CA certificate that can sign; supply the CA's own certificate")]
    NotAnAuthority(String),
    #[error("the private key does not match the certificate of {0:?}; restore the matching pair")]
    KeyMismatch(String),
    #[error(
        "the subject of the CA {0:?} repeats or groups attributes, which is not supported; \
         use a CA with a plain subject"
    )]
    UnsupportedSubject(String),
    #[error("invalid SAN {0:?}: expected an IP address or an ASCII DNS name")]
    InvalidName(String),
    #[error("a certificate's validity must lie between the years 0 and 9999; shorten it")]
    InvalidValidity,
    #[error("cannot generate a key or certificate: {0}")]
    Generate(#[from] rcgen::Error),
}

/// In a CA's text, this line separates the trusted certificates from the cross-signed ones.
const CROSS_SIGNED: &str = "# cross-signed\n";

/// The certificates that clients are to trust, without any cross-signed ones.
pub(crate) fn anchors(text: &str) -> &str {
    text.split_once(CROSS_SIGNED).map_or(text, |(anchors, _)| anchors)
}

/// The certificates that a server sends after its own, for clients that trust only an earlier CA.
pub(crate) fn cross_signed(text: &str) -> &str {
    text.split_once(CROSS_SIGNED).map_or("", |(_, chain)| chain)
}

/// The first PEM block whose label is `wanted`.
fn first_block(
    text: &str,
    what: &'static str,
    wanted: impl Fn(&str) -> bool,
) -> Result<pem::Pem, Error> {
    let blocks = pem::parse_many(text).map_err(|_| Error::DamagedPem)?;
    blocks.into_iter().find(|block| wanted(block.tag())).ok_or(Error::Missing(what))
}
