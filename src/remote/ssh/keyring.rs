//! Private keys on disk, each read and unlocked once.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use russh::keys::{self, Certificate, PrivateKey, PublicKey};
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::OnceCell;

use super::environment::read_optional;
use super::terminal::Prompter;

const PASSPHRASE_TRIES: usize = 3;

#[derive(Default)]
pub struct Keyring(Mutex<HashMap<PathBuf, Arc<KeyFile>>>);

pub struct KeyFile {
    pub path: PathBuf,
    /// Unknown for an encrypted PEM key with no `.pub` beside it.
    pub public: Option<PublicKey>,
    pub certificate: Option<Certificate>,
    text: SecretString,
    /// Unset while the key is locked; `None` if no private key is available.
    private: OnceCell<Option<Arc<PrivateKey>>>,
}

impl Keyring {
    /// Returns `None` if there is no such file.
    pub fn load(&self, path: &Path) -> Result<Option<Arc<KeyFile>>, String> {
        let mut files = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !files.contains_key(path) {
            let Some(file) = KeyFile::read(path)? else { return Ok(None) };
            files.insert(path.to_owned(), Arc::new(file));
        }
        Ok(files.get(path).cloned())
    }
}

impl KeyFile {
    fn read(path: &Path) -> Result<Option<KeyFile>, String> {
        let Some(text) = read_optional(path).map_err(|error| error.to_string())? else {
            return Ok(None);
        };
        let text = text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
        let beside = |suffix| {
            let mut name = path.as_os_str().to_owned();
            name.push(suffix);
            read_optional(name.as_ref()).ok().flatten().unwrap_or_default()
        };
        let public_key = |text: &str| PublicKey::from_openssh(text.trim()).ok();
        let (public, private) = match keys::decode_secret_key(&text, None) {
            Ok(key) => (Some(key.public_key().clone()), Some(Some(Arc::new(key)))),
            Err(error)
                if matches!(error, keys::Error::KeyIsEncrypted) || text.contains("ENCRYPTED") =>
            {
                let sealed = PrivateKey::from_openssh(&text).ok();
                let public = sealed.map(|key| key.public_key().clone());
                (public.or_else(|| public_key(&beside(".pub"))), None)
            }
            // A public key is how people pick one of the agent's keys.
            Err(error) => match public_key(&text) {
                Some(public) => (Some(public), Some(None)),
                None => return Err(format!("{} is not a usable key: {error}", path.display())),
            },
        };
        Ok(Some(KeyFile {
            path: path.to_owned(),
            public,
            certificate: Certificate::from_openssh(beside("-cert.pub").trim()).ok(),
            text: text.into(),
            private: OnceCell::new_with(private),
        }))
    }

    pub fn is_locked(&self) -> bool {
        !self.private.initialized()
    }

    /// The private key, if it is unlocked. A FIDO key (`sk-`) can sign only through the agent.
    pub fn private(&self) -> Option<Arc<PrivateKey>> {
        self.private.get()?.clone().filter(|key| !key.algorithm().as_str().starts_with("sk-"))
    }

    /// Asks for the passphrase, unless that has been done.
    pub async fn unlock(&self, prompter: &Prompter) {
        self.private.get_or_init(|| self.ask_and_decrypt(prompter)).await;
    }

    async fn ask_and_decrypt(&self, prompter: &Prompter) -> Option<Arc<PrivateKey>> {
        let turn = prompter.turn().await;
        for attempt in 0..PASSPHRASE_TRIES {
            let lead = if attempt == 0 { "Passphrase" } else { "Incorrect. Passphrase" };
            let passphrase =
                turn.ask_secret(format!("{lead} for {}: ", self.path.display())).await?;
            if passphrase.expose_secret().is_empty() {
                break;
            }
            let text = self.text.clone();
            let decrypt = move || {
                keys::decode_secret_key(text.expose_secret(), Some(passphrase.expose_secret()))
            };
            if let Ok(key) = tokio::task::spawn_blocking(decrypt).await.ok()? {
                return Some(Arc::new(key));
            }
        }
        None
    }
}
