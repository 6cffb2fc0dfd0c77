//! Files stored at known offsets in one large file, such as an offline bundle.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

use super::store::Store;
use super::{Cached, Error};
use crate::base::digest::Digest;
use crate::model::Artifact;

#[derive(Clone, Debug)]
pub struct Packed {
    pub path: PathBuf,
    pub extents: BTreeMap<Digest, Extent>,
}

#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub offset: u64,
    pub size: u64,
}

impl Packed {
    pub(super) fn copy(&self, artifact: &Artifact, store: &Store) -> Result<Cached, Error> {
        let refuse =
            |cause| Error::Bundle { label: artifact.label.clone(), path: self.path.clone(), cause };
        let unreadable = |cause: io::Error| refuse(cause.to_string());
        let extent = self.extents.get(&artifact.digest);
        let extent = extent.ok_or_else(|| refuse("not found".into()))?;
        let mut file = File::open(&self.path).map_err(unreadable)?;
        file.seek(SeekFrom::Start(extent.offset)).map_err(unreadable)?;
        let mut draft = store.draft()?;
        draft.append_from(file.take(extent.size), unreadable)?;
        draft.commit(|actual| match actual == artifact.digest {
            true => Ok(()),
            false => Err(refuse("it has changed since it was verified".into())),
        })
    }
}
