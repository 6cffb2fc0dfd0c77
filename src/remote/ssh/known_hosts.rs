//! The format of `known_hosts`. russh's reader knows neither wildcards nor `@revoked`.

use std::fs::{DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::path::{Path, PathBuf};

use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, Engine};
use russh::keys::PublicKey;
use russh::keys::ssh_key::public::KeyData;

use super::environment::read_optional_bytes;
use super::pattern::matches_list;
use super::{Error, random_bytes};

pub struct KnownHosts {
    path: PathBuf,
    lines: Vec<Line>,
}

struct Line {
    number: usize,
    kind: Kind,
    names: Names,
    /// Decoded only for the few lines that match.
    key: String,
}

enum Names {
    Patterns(String),
    Hashed { salt: Box<hmac::Key>, digest: Vec<u8> },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    HostKey,
    Authority,
    Revoked,
}

/// What is known about a host, and from where.
#[derive(Clone)]
pub struct Record {
    pub kind: Kind,
    pub key: KeyData,
    /// The file and line; `None` for a key that was accepted during this run.
    pub source: Option<(PathBuf, usize)>,
}

impl KnownHosts {
    /// Skips lines that make no sense, as ssh does.
    pub fn read(path: &Path) -> Result<KnownHosts, Error> {
        let bytes = read_optional_bytes(path)?.unwrap_or_default();
        // Never UTF-16: ssh and `append` add UTF-8 lines, and those keys would then be forgotten.
        let (text, _) = encoding_rs::UTF_8.decode_with_bom_removal(&bytes);
        let lines = (1..).zip(text.lines()).filter_map(|(number, line)| Line::parse(number, line));
        Ok(KnownHosts { path: path.to_owned(), lines: lines.collect() })
    }

    pub fn records(&self, name: &str) -> impl Iterator<Item = Record> {
        self.lines.iter().filter(move |line| line.names.include(name)).filter_map(|line| {
            Some(Record {
                kind: line.kind,
                key: PublicKey::from_openssh(&line.key).ok()?.key_data().clone(),
                source: Some((self.path.clone(), line.number)),
            })
        })
    }
}

impl Line {
    fn parse(number: usize, text: &str) -> Option<Line> {
        let mut words = text.split_whitespace();
        let (kind, names) = match words.next()? {
            "@cert-authority" => (Kind::Authority, words.next()?),
            "@revoked" => (Kind::Revoked, words.next()?),
            other if other.starts_with(['#', '@']) => return None,
            names => (Kind::HostKey, names),
        };
        let key = format!("{} {}", words.next()?, words.next()?);
        Some(Line { number, kind, names: Names::parse(names)?, key })
    }
}

impl Names {
    fn parse(text: &str) -> Option<Names> {
        let Some(hashed) = text.strip_prefix("|1|") else {
            return Some(Names::Patterns(text.to_owned()));
        };
        let (salt, digest) = hashed.split_once('|')?;
        let salt = Box::new(salted(&BASE64_STANDARD.decode(salt).ok()?));
        Some(Names::Hashed { salt, digest: BASE64_STANDARD.decode(digest).ok()? })
    }

    fn include(&self, name: &str) -> bool {
        match self {
            Names::Patterns(patterns) => matches_list(patterns.split(','), name),
            Names::Hashed { salt, digest } => hmac::verify(salt, name.as_bytes(), digest).is_ok(),
        }
    }
}

fn salted(salt: &[u8]) -> hmac::Key {
    hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, salt)
}

pub fn append(path: &Path, name: &str, key: &KeyData, hash: bool) -> io::Result<()> {
    // Written out, such a name would be read back as a pattern or as several fields.
    let name = if hash || name.contains(|c: char| c.is_whitespace() || "*?,!#@|".contains(c)) {
        let salt = random_bytes::<20>();
        let digest = hmac::sign(&salted(&salt), name.as_bytes());
        format!("|1|{}|{}", BASE64_STANDARD.encode(salt), BASE64_STANDARD.encode(digest))
    } else {
        name.to_owned()
    };
    let key = PublicKey::from(key.clone()).to_openssh().map_err(io::Error::other)?;
    if let Some(dir) = path.parent().filter(|dir| dir.ends_with(".ssh") && !dir.exists()) {
        DirBuilder::new().mode(0o700).create(dir)?;
    }
    let mut file = OpenOptions::new().read(true).append(true).create(true).open(path)?;
    let mut last_byte = *b"\n";
    file.read_at(&mut last_byte, file.metadata()?.len().saturating_sub(1))?;
    let separator = if last_byte == *b"\n" { "" } else { "\n" };
    file.write_all(format!("{separator}{name} {key}\n").as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str =
        "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl";

    #[test]
    fn keys_are_found_beside_bytes_that_are_not_utf8() {
        let key = PublicKey::from_openssh(KEY).unwrap();
        let latin1_comment = [b"\xef\xbb\xbfa ", KEY.as_bytes(), b" ren\xe9\n"].concat();
        for (content, name) in [(&latin1_comment[..], "a"), (b"\xff\xfe#\0\n\0", "appended")] {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, content).unwrap();
            append(file.path(), "appended", key.key_data(), false).unwrap();
            assert_eq!(KnownHosts::read(file.path()).unwrap().records(name).count(), 1, "{name}");
        }
    }
}
