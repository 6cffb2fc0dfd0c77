//! An image as an OCI archive, for `ctr images import`.

use std::fs::File;
use std::io::{self, Read};

use anyhow::Result;
use serde_json::json;

use crate::artifacts::Cached;
use crate::artifacts::store::{Draft, Store};
use crate::base::digest::Digest;

/// The archive's index lists only this platform's manifest. With the registry's multi-platform
/// index, containerd would fail on the missing blobs of other platforms that the node can run.
pub fn write(
    store: &Store,
    image: &str,
    media_type: &str,
    manifest: &[u8],
    mut blobs: Vec<Cached>,
) -> Result<Cached> {
    let digest = Digest::of(manifest);
    let index = json!({
        "schemaVersion": 2,
        "manifests": [{
            "mediaType": media_type,
            "digest": format!("sha256:{digest}"),
            "size": manifest.len(),
            "annotations": { "io.containerd.image.name": image },
        }],
    });
    let mut tar = tar::Builder::new(store.draft()?);
    for (name, bytes) in [
        ("oci-layout", br#"{"imageLayoutVersion":"1.0.0"}"#.as_slice()),
        ("index.json", index.to_string().as_bytes()),
        (&format!("blobs/sha256/{digest}"), manifest),
    ] {
        append(&mut tar, name, bytes.len() as u64, bytes)?;
    }
    blobs.sort_by_key(|blob| blob.digest);
    blobs.dedup_by_key(|blob| blob.digest);
    for Cached { path, digest, size } in blobs {
        let file = io::BufReader::with_capacity(1 << 17, File::open(path)?);
        append(&mut tar, &format!("blobs/sha256/{digest}"), size, file)?;
    }
    Ok(tar.into_inner()?.commit(|_| Ok(()))?)
}

fn append(tar: &mut tar::Builder<Draft>, name: &str, size: u64, data: impl Read) -> io::Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(tar::EntryType::Regular);
    header.set_size(size);
    header.set_mode(0o644);
    tar.append_data(&mut header, name, data)
}
