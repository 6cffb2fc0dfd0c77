//! A minimal OCI distribution client that pulls an image into an archive.

mod archive;
mod auth;
mod manifest;

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures::future::try_join_all;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap};
use reqwest::{RequestBuilder, Url};
use secrecy::SecretString;

pub(super) use self::auth::Access;
use self::manifest::{Descriptor, Document, Platform};
use super::http::Challenge;
use super::{Cache, Cached, Error, blocking};
use crate::base::digest::Digest;
use crate::model::{Architecture, Artifact};

/// An index may list further indexes.
const MAX_DEPTH: usize = 4;

/// Mirrors and credentials, keyed by the registry host as it appears in image references.
#[derive(Default)]
pub struct Registries {
    /// Mirrors to use instead of `https://NAME`. A mirror's path is prefixed to the repository.
    pub places: BTreeMap<String, Url>,
    /// `user:password` in base64. Each is sent only to its own host.
    pub logins: BTreeMap<String, SecretString>,
}

impl Cache {
    /// Pulls one architecture of an image into a reproducible OCI archive. `image` must be a
    /// normalised reference.
    pub async fn pull(
        &self,
        registries: &Registries,
        image: &str,
        architecture: Architecture,
    ) -> Result<Cached, Error> {
        let pull = async {
            let (repository, reference) = Repository::of(self, registries, image)?;
            repository.pull(image, reference, architecture).await
        };
        pull.await.map_err(|cause| Error::Pull { image: image.into(), cause: format!("{cause:#}") })
    }
}

struct Repository<'a> {
    cache: &'a Cache,
    /// With its scheme, and without a trailing slash.
    server: String,
    name: String,
    access: Access<'a>,
}

impl<'a> Repository<'a> {
    /// Returns the image's repository, and its tag or digest.
    fn of(cache: &'a Cache, registries: &'a Registries, image: &str) -> Result<(Self, String)> {
        let (registry, rest) = image.split_once('/').context("it has no registry host")?;
        let (path, reference) =
            rest.split_once('@').or_else(|| rest.split_once(':')).context("it has no tag")?;
        let (server, name, host): (String, String, String) = match registries.places.get(registry) {
            Some(url) => {
                let name = format!("{}/{path}", url.path().trim_matches('/'));
                let server = url.origin().ascii_serialization();
                let host = server.split_once("://").unwrap_or_default().1.to_owned();
                (server, name.trim_start_matches('/').into(), host)
            }
            None if registry == "docker.io" => {
                ("https://registry-1.docker.io".into(), path.into(), registry.into())
            }
            None => (format!("https://{registry}"), path.into(), registry.into()),
        };
        let login = registries.logins.get(&host);
        let access = Access::new(Url::parse(&server)?, name.clone(), login, cache.retry);
        Ok((Self { cache, server, name, access }, reference.into()))
    }

    async fn pull(
        &self,
        image: &str,
        mut reference: String,
        architecture: Architecture,
    ) -> Result<Cached> {
        for _ in 0..MAX_DEPTH {
            let (media_type, bytes) = self.manifest(&reference).await?;
            let (config, layers) = match Document::parse(&bytes)? {
                Document::Manifest { config, layers } => (config, layers),
                Document::Index { manifests } => {
                    reference = format!("sha256:{}", manifest::choose(&manifests, architecture)?);
                    continue;
                }
            };
            let config = self.blob(image, &config).await?;
            let platform: Platform = serde_json::from_slice(&tokio::fs::read(&config.path).await?)
                .context("its config blob is not an image config")?;
            ensure!(
                platform.suits(architecture),
                "it is built for {platform}, not linux/{architecture}"
            );
            let mut blobs =
                try_join_all(layers.iter().map(|layer| self.blob(image, layer))).await?;
            blobs.push(config);
            let (image, store) = (image.to_owned(), self.cache.store.clone());
            return blocking(move || archive::write(&store, &image, &media_type, &bytes, blobs))
                .await;
        }
        bail!("its indexes are nested more than {MAX_DEPTH} deep")
    }

    /// Returns the media type and the bytes of a manifest.
    async fn manifest(&self, reference: &str) -> Result<(String, Vec<u8>)> {
        let server = self.server.clone();
        let url = Url::parse(&format!("{server}/v2/{}/manifests/{reference}", self.name))?;
        let retry = self.cache.retry;
        let ask = async |headers: HeaderMap| {
            let prepare = |request: RequestBuilder| {
                request.header(ACCEPT, manifest::ACCEPTED).headers(headers.clone())
            };
            retry.ask(&url, prepare).await.map_err(|cause| {
                anyhow!("{server}: {cause}; use `--registry` for a mirror or a plain HTTP registry")
            })
        };
        let headers = self.access.headers().await;
        let (mut response, mut body) = ask(headers.clone()).await?;
        if let Some(challenge) = Challenge::of(&response) {
            self.access.renew(&headers, &challenge).await?;
            (response, body) = ask(self.access.headers().await).await?;
        }
        match response.status().as_u16() {
            200 => {}
            401 | 403 => bail!("{server} denied access; {}", auth::REMEDY),
            404 => bail!("not found on {server}; check the image name and tag"),
            _ => bail!("{server} returned {}", response.status()),
        }
        let header = |name: &str| response.headers().get(name)?.to_str().ok();
        let asked_for = reference.strip_prefix("sha256:");
        let promised = asked_for.or_else(|| header("docker-content-digest"));
        if let Some(expected) = promised.and_then(|text| text.parse::<Digest>().ok()) {
            let actual = Digest::of(&body);
            ensure!(actual == expected, "its manifest has the digest {actual}, not {expected}");
        }
        Ok((manifest::media_type(header(CONTENT_TYPE.as_str())).into(), body))
    }

    async fn blob(&self, image: &str, blob: &Descriptor) -> Result<Cached> {
        let digest = blob.digest;
        let url = format!("{}/v2/{}/blobs/sha256:{digest}", self.server, self.name);
        let artifact = Artifact { label: format!("{image} ({})", digest.short()), url, digest };
        Ok(self.cache.fetch_as(&artifact, Some(&self.access)).await?)
    }
}
