//! Decrypts backups of release 0.1.0: AES-256-GCM over numbered chunks, with a flag in the nonce of
//! the last one. Nothing writes this format any more.

use std::io::{self, BufRead, Cursor, Read};
use std::num::NonZeroU32;

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use aws_lc_rs::pbkdf2;
use secrecy::{ExposeSecret, SecretString};

use crate::base::archive::next;

pub(super) const MAGIC: &[u8] = b"bootstrap encrypted backup 1\n";
const SALT: usize = 16;
const TAG: usize = 16;
const ROUNDS: NonZeroU32 = NonZeroU32::new(600_000).unwrap();
const CHUNK: usize = 1 << 20;

pub(super) struct Decrypting<R> {
    file: R,
    key: LessSafeKey,
    chunks_read: u64,
    chunk: Cursor<Vec<u8>>,
    has_ended: bool,
}

impl<R: BufRead> Decrypting<R> {
    /// `file` starts with [`MAGIC`].
    pub fn new(mut file: R, password: &SecretString) -> io::Result<Self> {
        next(&mut file, MAGIC.len() as u64)?;
        let salt = next(&mut file, SALT as u64)?;
        let (password, mut key) = (password.expose_secret().as_bytes(), [0; 32]);
        pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, ROUNDS, &salt, password, &mut key);
        let key = LessSafeKey::new(UnboundKey::new(&AES_256_GCM, &key).expect("it has 32 bytes"));
        Ok(Self { file, key, chunks_read: 0, chunk: Cursor::default(), has_ended: false })
    }

    fn read_chunk(&mut self) -> io::Result<()> {
        let mut chunk = next(&mut self.file, (CHUNK + TAG) as u64)?;
        self.has_ended = self.file.fill_buf()?.is_empty();
        let cause = match self.chunks_read {
            0 => "the password is wrong, or the file is damaged",
            _ => "it is damaged or truncated",
        };
        let mut nonce = [0; 12];
        nonce[..8].copy_from_slice(&self.chunks_read.to_be_bytes());
        nonce[11] = self.has_ended.into();
        let nonce = Nonce::assume_unique_for_key(nonce);
        let opened = self.key.open_in_place(nonce, Aad::empty(), &mut chunk);
        let length = opened.map_err(|_| io::Error::other(cause))?.len();
        chunk.truncate(length);
        self.chunk = Cursor::new(chunk);
        self.chunks_read += 1;
        Ok(())
    }
}

impl<R: BufRead> Read for Decrypting<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.chunk.fill_buf()?.is_empty() && !self.has_ended {
            self.read_chunk()?;
        }
        self.chunk.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The fixture has one chunk and real backups have many, so this seals two as the release did.
    #[test]
    fn several_chunks_are_read_and_none_can_be_dropped() {
        let password = "correct horse".into();
        let mut file = [MAGIC, &[5; SALT]].concat();
        let key = Decrypting::new(&file[..], &password).unwrap().key;
        for nonce in [[0; 12], [0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 1]] {
            let (nonce, mut chunk) = (Nonce::assume_unique_for_key(nonce), vec![7; 1 << 20]);
            key.seal_in_place_append_tag(nonce, Aad::empty(), &mut chunk).unwrap();
            file.extend(chunk);
        }
        let read = |file: &[u8]| next(&mut Decrypting::new(file, &password)?, u64::MAX);
        assert!(read(&file).unwrap() == vec![7; 2 << 20]);
        assert!(read(&file[..file.len() - CHUNK - TAG]).is_err());
    }
}
