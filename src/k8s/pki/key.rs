//! Key generation and parsing.

use base64::prelude::{BASE64_STANDARD, Engine};
use pem::Pem;
use rcgen::{KeyPair, PublicKeyData, RsaKeySize, SignatureAlgorithm};
use secrecy::SecretString;
use x509_parser::asn1_rs::{Any, Oid, Sequence, ToDer};
use x509_parser::oid_registry::OID_PKCS1_RSAENCRYPTION;
use x509_parser::prelude::{FromDer, SubjectPublicKeyInfo};
use x509_parser::public_key::RSAPublicKey;

use super::{Error, KeyAlgorithm, Pair, first_block};
use crate::base::digest::Digest;

/// kubeadm's `sa.key` and `sa.pub`; `certificate` holds the public key.
pub fn service_account_pair(algorithm: KeyAlgorithm) -> Result<Pair, Error> {
    let key = generate(algorithm)?;
    Ok(Pair { certificate: key.public_key_pem(), key: key.serialize_pem().into() })
}

/// 32 random bytes in base64, for encryption at rest.
pub fn random_key() -> SecretString {
    BASE64_STANDARD.encode(random::<32>()).into()
}

/// Identifies the first private or public key in the text, as [`Certificate::public_key`] does.
///
/// [`Certificate::public_key`]: super::Certificate::public_key
pub fn public_key_digest(pem: &str) -> Result<Digest, Error> {
    let block = first_block(pem, "key", |label| label.ends_with(" KEY"))?;
    let der = block.contents();
    match block.tag() {
        "PUBLIC KEY" if SubjectPublicKeyInfo::from_der(der).is_ok() => Ok(Digest::of(der)),
        "RSA PUBLIC KEY" if RSAPublicKey::from_der(der).is_ok() => Ok(digest(&BareRsaKey(der))),
        _ => match rsa_public_half(&block) {
            Some(public) => Ok(digest(&BareRsaKey(&public))),
            None => Ok(digest(&decode(&block)?)),
        },
    }
}

pub(super) fn generate(algorithm: KeyAlgorithm) -> Result<KeyPair, Error> {
    let rsa = |size| KeyPair::generate_rsa_for(&rcgen::PKCS_RSA_SHA256, size);
    Ok(match algorithm {
        KeyAlgorithm::Rsa2048 => rsa(RsaKeySize::_2048),
        KeyAlgorithm::Rsa3072 => rsa(RsaKeySize::_3072),
        KeyAlgorithm::Rsa4096 => rsa(RsaKeySize::_4096),
        KeyAlgorithm::EcdsaP256 => KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256),
    }?)
}

/// Reads the first private key in the text: PKCS#1, SEC1 or PKCS#8.
pub(super) fn parse(pem: &str) -> Result<KeyPair, Error> {
    decode(&first_block(pem, "private key", |label| label.ends_with("PRIVATE KEY"))?)
}

pub(super) fn digest(key: &impl PublicKeyData) -> Digest {
    Digest::of(key.subject_public_key_info())
}

pub(super) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system provides random numbers");
    bytes
}

fn decode(block: &Pem) -> Result<KeyPair, Error> {
    if block.tag().starts_with("ENCRYPTED") || block.headers().get("DEK-Info").is_some() {
        return Err(Error::EncryptedKey);
    }
    KeyPair::try_from(block.contents()).map_err(|_| Error::UnusableKey)
}

/// Extracts the modulus and exponent of an RSA private key. Fully decoding the key would also
/// validate it, which takes milliseconds.
fn rsa_public_half(block: &Pem) -> Option<Vec<u8>> {
    let fields = |der| Vec::<Any<'_>>::from_der(der).ok().map(|(_, fields)| fields);
    let mut key = fields(block.contents())?;
    if let [_version, algorithm, pkcs1, ..] = key.as_slice()
        && Oid::from_der(algorithm.data).is_ok_and(|(_, oid)| oid == OID_PKCS1_RSAENCRYPTION)
    {
        key = fields(pkcs1.data)?;
    }
    let [_version, modulus, exponent, _d, _p, _q, _dp, _dq, _q_inverse] = key.as_slice() else {
        return None;
    };
    let content = [modulus.to_der_vec().ok()?, exponent.to_der_vec().ok()?].concat();
    Sequence::new(content.into()).to_der_vec().ok()
}

/// A PKCS#1 public key, which does not name its algorithm.
struct BareRsaKey<'a>(&'a [u8]);

impl PublicKeyData for BareRsaKey<'_> {
    fn der_bytes(&self) -> &[u8] {
        self.0
    }

    fn algorithm(&self) -> &'static SignatureAlgorithm {
        &rcgen::PKCS_RSA_SHA256
    }
}
