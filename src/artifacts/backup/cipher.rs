//! Encrypts a backup with a password in the format of age, so that `age --decrypt` opens it too.

use std::io::{self, BufRead, Read, Write};
use std::iter;

use age::stream::StreamWriter;
use age::{DecryptError, Decryptor, Encryptor, scrypt};
use anyhow::{Result, anyhow};
use secrecy::SecretString;

/// How an age file of any version starts.
pub(super) const MAGIC: &[u8] = b"age-encryption.org/";

// The crate would derive both from this machine's speed, and a slower machine could then refuse a
// backup. These are the values of the `age` command: 256 MiB of memory, and at most 4 GiB.
const WORK_FACTOR: u8 = 18;
const MAX_WORK_FACTOR: u8 = 22;

/// The file is complete only after [`StreamWriter::finish`].
pub(super) fn encrypt<W: Write>(out: W, password: &SecretString) -> Result<StreamWriter<W>> {
    let mut recipient = scrypt::Recipient::new(password.clone());
    recipient.set_work_factor(WORK_FACTOR);
    Ok(Encryptor::with_recipients(iter::once(&recipient as _))?.wrap_output(out)?)
}

pub(super) fn decrypt(file: impl BufRead, password: &SecretString) -> Result<impl Read> {
    let mut identity = scrypt::Identity::new(password.clone());
    identity.set_max_work_factor(MAX_WORK_FACTOR);
    let decryptor = Decryptor::new_buffered(file).map_err(explain)?;
    decryptor.decrypt(iter::once(&identity as _)).map(Payload).map_err(explain)
}

fn explain(error: DecryptError) -> anyhow::Error {
    const BY_HAND: &str = "decrypt it with `age --decrypt` first";
    match error {
        DecryptError::DecryptionFailed => anyhow!("the password is wrong, or the file is damaged"),
        DecryptError::ExcessiveWork { required, .. } => anyhow!(
            "its scrypt work factor is {required}, and the limit is {MAX_WORK_FACTOR}; \
             the file is probably damaged"
        ),
        DecryptError::NoMatchingKeys => {
            anyhow!("it is encrypted to a key, not with a password; {BY_HAND}")
        }
        DecryptError::UnknownFormat => anyhow!("it uses an unknown age version; {BY_HAND}"),
        DecryptError::Io(error) if !is_damage(&error) => error.into(),
        _ => anyhow!("its header is damaged or truncated"),
    }
}

fn is_damage(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof)
}

/// Names the cause where age only says "decryption error".
struct Payload<R>(R);

impl<R: Read> Read for Payload<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match is_damage(&error) {
            true => io::Error::other("it is damaged or truncated"),
            false => error,
        })
    }
}
