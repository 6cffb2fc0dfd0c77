//! Compressed copies of cached files, for the operator's link.

use std::fs::File;
use std::io;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::store::Store;
use super::{Cached, Error};

const TOPIC: &str = "gzip";
/// Within a tenth of the default level's size, in less than half of its time.
const LEVEL: Compression = Compression::new(2);

pub fn gzip(file: &Cached, store: &Store) -> Result<Cached, Error> {
    if let Some(copy) = store.read_note(TOPIC, file.digest).and_then(|digest| store.get(digest)) {
        return Ok(copy);
    }
    let mut encoder = GzEncoder::new(store.draft()?, LEVEL);
    let written = File::open(&file.path).and_then(|mut it| io::copy(&mut it, &mut encoder));
    let draft = written.and_then(|_| encoder.finish()).map_err(|cause| store.error(cause))?;
    let copy = draft.commit(|_| Ok(()))?;
    store.write_note(TOPIC, file.digest, &copy.digest)?;
    Ok(copy)
}
