//! A backup on disk: a tar file of the index and etcd's snapshot, encrypted or not.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use secrecy::{ExposeSecret, SecretString};

use super::{Backup, Snapshot, cipher, cipher_v1};
use crate::base::archive::{END, Layout, follows, next, padding};
use crate::k8s::encryption::EncryptionConfig;
use crate::k8s::pki::{self, CertificateAuthority};
use crate::model::SigningKey;
use crate::model::backup::Index;

pub(crate) const LAYOUT: Layout =
    Layout { noun: "backup", index: "backup-", version: 1, mode: 0o600 };
const SNAPSHOT: &str = "etcd.db";

impl Backup {
    /// Writes the backup atomically with mode 0600, verifying it before the rename.
    pub fn write(&self, path: &Path, password: Option<&SecretString>) -> Result<()> {
        self.try_write(path, password).with_context(|| format!("cannot write {}", path.display()))
    }

    fn try_write(&self, path: &Path, password: Option<&SecretString>) -> Result<()> {
        ensure!(fs::metadata(path).map_or(true, |it| it.is_file()), "it is not a regular file");
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let dir = path.parent().context("it is a directory")?;
        let mut file = tempfile::NamedTempFile::new_in(dir)?;
        match password {
            None => self.pack(&mut file)?,
            Some(password) => {
                let mut out = cipher::encrypt(&mut file, password)?;
                self.pack(&mut out)?;
                out.finish()?;
            }
        }
        file.as_file().sync_all()?;
        file.rewind()?;
        Self::read(file.as_file(), password).context("it failed verification after writing")?;
        file.persist(path)?;
        Ok(())
    }

    fn pack(&self, out: &mut impl Write) -> Result<()> {
        LAYOUT.append_index(out, &serde_json::to_vec_pretty(&self.index)?)?;
        LAYOUT.append(out, SNAPSHOT, self.index.snapshot.size, self.snapshot.reader())?;
        Ok(out.write_all(&END)?)
    }

    /// Reads the whole file, and refuses it if a byte is missing, added or changed.
    pub fn open(path: &Path, password: Option<&SecretString>) -> Result<Self> {
        let open = || {
            ensure!(fs::metadata(path)?.is_file(), "it is not a regular file");
            Self::read(&File::open(path)?, password)
        };
        open().with_context(|| format!("cannot use the backup {}", path.display()))
    }

    fn read(file: &File, password: Option<&SecretString>) -> Result<Self> {
        let mut file = BufReader::new(file);
        let start = file.fill_buf()?;
        let is_age = start.starts_with(cipher::MAGIC);
        match (is_age || start.starts_with(cipher_v1::MAGIC), password) {
            (true, Some(password)) if is_age => Self::unpack(cipher::decrypt(file, password)?),
            (true, Some(password)) => Self::unpack(cipher_v1::Decrypting::new(file, password)?),
            (true, None) => bail!("it is encrypted; give its password with --password-file"),
            // Otherwise an attacker could swap a plain file in for the encrypted one.
            (false, Some(_)) => bail!("it is not an encrypted backup; omit --password-file"),
            (false, None) => Self::unpack(file),
        }
    }

    fn unpack(mut file: impl Read) -> Result<Self> {
        let index: Index = LAYOUT.read_index(&mut file)?;
        let size = index.snapshot.size;
        let is_announced = follows(&mut file, &LAYOUT.header(SNAPSHOT, size))?;
        let snapshot = Snapshot::from_reader(file.by_ref().take(size))?;
        ensure!(snapshot.extent.size == size, "it is truncated inside the etcd snapshot");
        ensure!(is_announced && snapshot.extent == index.snapshot, "the etcd snapshot is damaged");
        let end = [padding(size), &END].concat();
        ensure!(next(&mut file, end.len() as u64 + 1)? == end, "its end is damaged");
        index.check_keys()?;
        Ok(Self { index, snapshot })
    }
}

impl Index {
    fn check_keys(&self) -> Result<()> {
        for root in SigningKey::ALL {
            let pair = self.roots.get(&root).with_context(|| format!("it lacks {root}"))?.pair();
            if root.authority().is_some() {
                CertificateAuthority::load(pair)
                    .with_context(|| format!("{root} cannot be used"))?;
            } else {
                let private = pki::public_key_digest(pair.key.expose_secret())?;
                let public = pki::public_key_digest(&pair.certificate)?;
                ensure!(public == private, "{root} is not a matching key pair");
            }
        }
        let is_usable = |it: &crate::model::backup::Secret| {
            EncryptionConfig::parse(it.0.expose_secret()).is_ok()
        };
        ensure!(self.encryption.iter().all(is_usable), "its encryption keys cannot be used");
        Ok(())
    }
}
