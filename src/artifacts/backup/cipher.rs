//! Encryption with a password: AES-256-GCM over numbered pieces, of which the last says so.

use std::io::{self, BufRead, Cursor, Read, Write};
use std::num::NonZeroU32;

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use aws_lc_rs::{pbkdf2, rand};
use secrecy::{ExposeSecret, SecretString};

use crate::base::archive::next;

/// How an encrypted backup of any version starts.
pub const MAGIC: &[u8] = b"bootstrap encrypted backup ";
const VERSION: &[u8] = b"1\n";
const SALT: usize = 16;
const TAG: usize = 16;
const ROUNDS: NonZeroU32 = NonZeroU32::new(600_000).unwrap();
pub(super) const PIECE: usize = 1 << 20;

struct Cipher {
    key: LessSafeKey,
    pieces: u64,
}

impl Cipher {
    fn new(password: &SecretString, salt: &[u8]) -> Self {
        let (password, mut key) = (password.expose_secret().as_bytes(), [0; 32]);
        pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, ROUNDS, salt, password, &mut key);
        let key = UnboundKey::new(&AES_256_GCM, &key).expect("the key has 32 bytes");
        Self { key: LessSafeKey::new(key), pieces: 0 }
    }

    /// The salt makes every file's key its own, so a counter will do.
    fn next_nonce(&mut self, is_last: bool) -> Nonce {
        let mut nonce = [0; 12];
        nonce[..8].copy_from_slice(&self.pieces.to_be_bytes());
        nonce[11] = is_last.into();
        self.pieces += 1;
        Nonce::assume_unique_for_key(nonce)
    }
}

pub struct Encrypting<W> {
    out: W,
    cipher: Cipher,
    piece: Vec<u8>,
}

impl<W: Write> Encrypting<W> {
    pub fn new(mut out: W, password: &SecretString) -> io::Result<Self> {
        let mut salt = [0; SALT];
        rand::fill(&mut salt).map_err(io::Error::other)?;
        out.write_all(&[MAGIC, VERSION, &salt].concat())?;
        Ok(Self { out, cipher: Cipher::new(password, &salt), piece: Vec::new() })
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.seal(true)
    }

    fn seal(&mut self, is_last: bool) -> io::Result<()> {
        let (nonce, mut piece) = (self.cipher.next_nonce(is_last), std::mem::take(&mut self.piece));
        let sealed = self.cipher.key.seal_in_place_append_tag(nonce, Aad::empty(), &mut piece);
        sealed.map_err(io::Error::other)?;
        self.out.write_all(&piece)
    }
}

impl<W: Write> Write for Encrypting<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.piece.len() == PIECE && !bytes.is_empty() {
            self.seal(false)?;
        }
        self.piece.write(&bytes[..bytes.len().min(PIECE - self.piece.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

pub struct Decrypting<R> {
    file: R,
    cipher: Cipher,
    piece: Cursor<Vec<u8>>,
    has_ended: bool,
}

impl<R: BufRead> Decrypting<R> {
    pub fn new(mut file: R, password: &SecretString) -> io::Result<Self> {
        if next(&mut file, (MAGIC.len() + VERSION.len()) as u64)? != [MAGIC, VERSION].concat() {
            return Err(io::Error::other("it is damaged, or a newer bootstrap encrypted it"));
        }
        let cipher = Cipher::new(password, &next(&mut file, SALT as u64)?);
        Ok(Self { file, cipher, piece: Cursor::default(), has_ended: false })
    }

    fn open_piece(&mut self) -> io::Result<()> {
        let mut piece = next(&mut self.file, (PIECE + TAG) as u64)?;
        self.has_ended = self.file.fill_buf()?.is_empty();
        let fault = match self.cipher.pieces {
            0 => "the password is wrong, or the file is damaged",
            _ => "it is damaged or cut short",
        };
        let nonce = self.cipher.next_nonce(self.has_ended);
        let opened = self.cipher.key.open_in_place(nonce, Aad::empty(), &mut piece);
        let length = opened.map_err(|_| io::Error::other(fault))?.len();
        piece.truncate(length);
        self.piece = Cursor::new(piece);
        Ok(())
    }
}

impl<R: BufRead> Read for Decrypting<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.piece.fill_buf()?.is_empty() && !self.has_ended {
            self.open_piece()?;
        }
        self.piece.read(buffer)
    }
}
