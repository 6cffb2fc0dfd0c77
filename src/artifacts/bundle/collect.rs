//! Downloads the contents of an offline bundle into the cache.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use futures::{StreamExt, TryStreamExt, stream};

use super::{Index, Member, VERSION};
use crate::artifacts::{self, Cache, Cached, Error, Registries};
use crate::base::digest::Digest;
use crate::model::{Artifact, Needs};

/// How many files or images are fetched at once.
const CONCURRENCY: usize = 4;

/// A bundle that is yet to be written.
pub struct Contents {
    pub index: Index,
    pub(super) paths: BTreeMap<Digest, PathBuf>,
}

pub async fn collect(
    mut needs: Vec<Needs>,
    documents: &[Artifact],
    cache: &Cache,
    registries: &Registries,
) -> Result<Contents, Error> {
    let published = artifacts::look_up(needs.iter().map(|host| &host.supply).collect()).await?;
    for host in &mut needs {
        host.artifacts.extend(host.supply.pin(&published));
    }
    let index = Index { version: VERSION, published, ..Index::default() };
    let mut contents = Contents { index, paths: BTreeMap::new() };
    contents.add_files(&needs, documents, cache).await?;
    contents.add_images(&needs, cache, registries).await?;
    Ok(contents)
}

impl Contents {
    async fn add_files(
        &mut self,
        needs: &[Needs],
        documents: &[Artifact],
        cache: &Cache,
    ) -> Result<(), Error> {
        let archives = || needs.iter().flat_map(|host| &host.image_archives);
        let binaries = needs.iter().flat_map(|host| host.artifacts.values());
        let mut sources = BTreeMap::<_, BTreeMap<_, _>>::new();
        for artifact in binaries.map(|binary| &binary.artifact).chain(archives()).chain(documents) {
            sources.entry(artifact.digest).or_default().insert(&artifact.url, artifact);
        }
        let fetches = sources.into_values().map(|by_url| fetch_any(by_url.into_values(), cache));
        let mut fetched = stream::iter(fetches).buffer_unordered(CONCURRENCY);
        let archives: BTreeSet<_> = archives().map(|archive| archive.digest).collect();
        while let Some((label, file)) = fetched.try_next().await? {
            let is_archive = archives.contains(&file.digest);
            let images = if is_archive { cache.image_names(&file).await? } else { Vec::new() };
            self.add(label, file, images);
        }
        Ok(())
    }

    async fn add_images(
        &mut self,
        needs: &[Needs],
        cache: &Cache,
        registries: &Registries,
    ) -> Result<(), Error> {
        let mut wanted = BTreeSet::new();
        for Needs { images, supply, image_archives, .. } in needs {
            let images =
                self.index.uncovered(images.iter().chain(&supply.extra_images), image_archives);
            wanted.extend(images.into_iter().map(|image| (image, supply.architecture)));
        }
        let pulls = wanted.into_iter().map(|(image, architecture)| async move {
            let archive = cache.pull(registries, image, architecture).await;
            archive.map(|archive| (image, architecture, archive))
        });
        let mut pulled = stream::iter(pulls).buffer_unordered(CONCURRENCY);
        while let Some((image, architecture, archive)) = pulled.try_next().await? {
            self.index
                .images
                .entry(architecture)
                .or_default()
                .insert(image.clone(), archive.digest);
            self.add(format!("image {image}"), archive, vec![image.clone()]);
        }
        Ok(())
    }

    fn add(&mut self, label: String, file: Cached, images: Vec<String>) {
        tracing::info!("fetched {label}");
        self.index.files.insert(file.digest, Member { label, size: file.size, images });
        self.paths.insert(file.digest, file.path);
    }
}

/// Tries each URL of one digest. A checksum set on a host matches only one of the architectures
/// that its URL template expands to.
async fn fetch_any(
    sources: impl Iterator<Item = &Artifact>,
    cache: &Cache,
) -> Result<(String, Cached), Error> {
    let mut failure = None;
    for artifact in sources {
        match cache.fetch(artifact).await {
            Ok(file) => return Ok((artifact.label.clone(), file)),
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    Err(failure.expect("every digest has a source"))
}
