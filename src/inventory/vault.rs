//! Ansible Vault, formats 1.1 and 1.2: PBKDF2, AES-256-CTR and HMAC-SHA-256.

use std::num::NonZeroU32;

use aws_lc_rs::cipher::{AES_256, DecryptingKey, DecryptionContext, UnboundCipherKey};
use aws_lc_rs::{hmac, pbkdf2};
use secrecy::zeroize::Zeroizing;
use secrecy::{ExposeSecret, SecretSlice, SecretString};

const MARK: &str = "$ANSIBLE_VAULT;";
const ROUNDS: NonZeroU32 = NonZeroU32::new(10_000).unwrap();

/// Every password is tried on every vault, whatever its label, as Ansible does.
#[derive(Clone, Debug, Default)]
pub struct VaultPasswords(Vec<SecretSlice<u8>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum VaultError {
    #[error("no vault password was given")]
    NoPassword,
    #[error("the vault password is incorrect")]
    WrongPassword,
    #[error("the vault data is damaged")]
    Damaged,
    #[error("the vault's content is not UTF-8 text")]
    NotText,
}

impl VaultError {
    pub(super) fn hint(self) -> &'static str {
        match self {
            Self::NoPassword | Self::WrongPassword => {
                "pass the password with --ask-vault-pass, --vault-password-file or --vault-id"
            }
            Self::Damaged | Self::NotText => "check it with `ansible-vault view`",
        }
    }
}

pub(super) fn is_encrypted(text: &str) -> bool {
    text.starts_with(MARK)
}

impl VaultPasswords {
    pub fn push(&mut self, password: impl Into<Vec<u8>>) {
        self.0.push(password.into().into());
    }

    pub(super) fn decrypt(&self, text: &str) -> Result<SecretString, VaultError> {
        let plain = self.decrypt_bytes(text)?;
        str::from_utf8(&plain).map(SecretString::from).map_err(|_| VaultError::NotText)
    }

    pub(super) fn decrypt_bytes(&self, text: &str) -> Result<Zeroizing<Vec<u8>>, VaultError> {
        let envelope = Envelope::parse(text).ok_or(VaultError::Damaged)?;
        if self.0.is_empty() {
            return Err(VaultError::NoPassword);
        }
        let plain = self.0.iter().find_map(|password| envelope.open(password.expose_secret()));
        plain.ok_or(VaultError::WrongPassword)
    }
}

struct Envelope {
    salt: Vec<u8>,
    tag: Vec<u8>,
    ciphertext: Vec<u8>,
}

impl Envelope {
    fn parse(text: &str) -> Option<Self> {
        let (header, body) = text.trim_start().strip_prefix(MARK)?.split_once('\n')?;
        if header.split(';').nth(1)?.trim() != "AES256" {
            return None;
        }
        let body = hex::decode(body.split_whitespace().collect::<String>()).ok()?;
        let mut fields = body.splitn(3, |&byte| byte == b'\n').map(|field| hex::decode(field).ok());
        Some(Self { salt: fields.next()??, tag: fields.next()??, ciphertext: fields.next()?? })
    }

    fn open(&self, password: &[u8]) -> Option<Zeroizing<Vec<u8>>> {
        let mut keys = Zeroizing::new([0; 80]);
        pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, ROUNDS, &self.salt, password, &mut *keys);
        let (cipher_key, tag_key, counter) = (&keys[..32], &keys[32..64], &keys[64..]);
        hmac::verify(&hmac::Key::new(hmac::HMAC_SHA256, tag_key), &self.ciphertext, &self.tag)
            .ok()?;

        let mut plain = Zeroizing::new(self.ciphertext.clone());
        let key = DecryptingKey::ctr(UnboundCipherKey::new(&AES_256, cipher_key).ok()?).ok()?;
        key.decrypt(&mut plain, DecryptionContext::Iv128(counter.try_into().ok()?)).ok()?;
        let length = plain.len().checked_sub(usize::from(*plain.last()?))?;
        plain.truncate(length);
        Some(plain)
    }
}
