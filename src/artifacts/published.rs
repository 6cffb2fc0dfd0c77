//! Looks up the checksums that upstream publishes with its releases.

use std::collections::BTreeMap;

use futures::future::try_join_all;

use super::Error;
use super::http::{MAX_DOCUMENT_MIB, RetryPolicy, redact};
use crate::base::digest::Digest;
use crate::base::encoding;
use crate::model::{Published, Supply, Unpinned};

/// Fetches one checksum for each release that has none pinned.
pub async fn look_up(supplies: Vec<&Supply>) -> Result<Published, Error> {
    let mut wanted = BTreeMap::new();
    for supply in supplies {
        wanted.extend(supply.unpinned.values().map(|unpinned| (&unpinned.release, unpinned)));
    }
    Ok(try_join_all(wanted.into_values().map(look_up_one)).await?.into_iter().collect())
}

async fn look_up_one(unpinned: &Unpinned) -> Result<(String, Digest), Error> {
    let Unpinned { release, digest_url, file, checksum_variable: variable, .. } = unpinned;
    let url = redact(digest_url);
    let found = RetryPolicy::DEFAULT.read(MAX_DOCUMENT_MIB, digest_url).await.and_then(|text| {
        find(&encoding::decode_lossy(&text).0, file).ok_or(format!("no entry for {file}"))
    });
    match found {
        Ok(digest) => {
            tracing::info!("checksum of {release} from {url}: {digest}");
            Ok((release.clone(), digest))
        }
        Err(cause) => Err(Error::Unpublished { release: release.clone(), url, cause, variable }),
    }
}

/// Finds the digest of `file` in `sha256sum` output, or in a text that is a single digest.
pub(super) fn find(text: &str, file: &str) -> Option<Digest> {
    let listed = |line: &str| {
        let (digest, path) = line.trim().split_once(' ')?;
        let name = path.rsplit([' ', '*', '/']).next()?;
        digest.parse().ok().filter(|_| name == file)
    };
    text.trim().parse().ok().or_else(|| text.lines().find_map(listed))
}
