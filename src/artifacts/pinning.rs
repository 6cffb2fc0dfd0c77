//! Finds the digests of add-ons' sources that have none built in.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, ensure};
use futures::future::try_join_all;
use reqwest::Url;
use serde::Deserialize;

use super::{Cache, blocking, redact};
use crate::base::diagnostic::Diagnostic;
use crate::base::digest::Digest;
use crate::desired::addons::{Addon, Chart, Place, Unpinned};
use crate::k8s::yaml;
use crate::model::{Artifact, Published};

/// The indexes of the largest Helm repositories have some tens of MiB.
const MAX_MIB: usize = 64;

#[derive(Deserialize)]
struct ChartIndex {
    entries: BTreeMap<String, Vec<ChartRelease>>,
}

#[derive(Deserialize)]
struct ChartRelease {
    version: String,
    #[serde(default)]
    urls: Vec<String>,
    digest: Option<String>,
}

impl Cache {
    /// Gives each unpinned source the digest that is `known` for it, or else that of a download.
    /// Returns these digests.
    pub(crate) async fn pin(
        &self,
        addons: &mut [Addon],
        known: &Published,
    ) -> Result<Published, Diagnostic> {
        let mut pins = Published::new();
        for addon in addons.iter_mut().filter(|addon| !addon.unpinned().is_empty()) {
            let find = |source| self.find(source, known);
            let files = try_join_all(addon.unpinned().iter().map(find)).await;
            let files = files.map_err(|error| {
                addon
                    .problem(error)
                    .hint("check its version, or set `files_repo` or `addon_sources`")
            })?;
            pins.extend(files.iter().map(|file| (file.label.clone(), file.digest)));
            addon.pin(files);
        }
        Ok(pins)
    }

    async fn find(
        &self,
        Unpinned { label, place }: &Unpinned,
        known: &Published,
    ) -> Result<Artifact> {
        let artifact = |url, digest| Artifact { label: label.clone(), url, digest };
        let (known, store) = (known.get(label).copied(), self.store.clone());
        if let Some(digest) = known
            && (self.packed.is_some() || blocking(move || store.get(digest)).await.is_some())
        {
            return Ok(artifact(String::new(), digest));
        }
        ensure!(self.packed.is_none(), "the bundle lacks {label}");
        let (url, listed) = match place {
            Place::Url(url) => (url.clone(), None),
            Place::Chart(chart) => self.look_up(chart).await?,
        };
        let digest = match known.or(listed) {
            Some(digest) => digest,
            None => {
                let (content, mut draft) = (self.read(&url).await?, self.store.draft()?);
                blocking(move || draft.append(&content).and_then(|()| draft.commit(|_| Ok(()))))
                    .await?
                    .digest
            }
        };
        Ok(artifact(url, digest))
    }

    /// The URL and the digest that the repository's index has for a chart.
    async fn look_up(&self, chart: &Chart) -> Result<(String, Option<Digest>)> {
        let Chart { repository, name, version, .. } = chart;
        let base = Url::parse(&format!("{}/", repository.trim_end_matches('/')))?;
        let index = self.read(with_login(base.join("index.yaml")?, &base, chart).as_str()).await?;
        let parse = move || yaml::large::<ChartIndex>(&String::from_utf8_lossy(&index));
        let mut index = blocking(parse).await.context("the repository's index.yaml is invalid")?;
        let is_wanted = |it: &ChartRelease| {
            it.version.trim_start_matches('v') == version.trim_start_matches('v')
        };
        let release = index.entries.remove(name).into_iter().flatten().find(is_wanted);
        let (url, digest) = release
            .and_then(|it| Some((base.join(it.urls.first()?).ok()?, it.digest)))
            .with_context(|| format!("{} has no chart {name} {version}", redact(repository)))?;
        ensure!(
            url.scheme() != "oci",
            "{name} is in an OCI registry; run `helm pull` and use the file"
        );
        ensure!(url.scheme() != "file" || base.scheme() == "file", "the index names a local file");
        Ok((with_login(url, &base, chart).into(), digest.and_then(|it| it.parse().ok())))
    }

    async fn read(&self, url: &str) -> Result<Vec<u8>> {
        let content = self.retry.read(MAX_MIB, url).await;
        content.map_err(|cause| anyhow!("cannot download {}: {cause}", redact(url)))
    }
}

/// As in helm, only the repository's own host gets its password.
fn with_login(mut url: Url, repository: &Url, chart: &Chart) -> Url {
    if let Some(user) = chart.username.as_ref().filter(|_| url.origin() == repository.origin()) {
        // `Url` takes a percent sign for the start of an escape.
        let escaped = |text: &String| text.replace('%', "%25");
        _ = url.set_username(&escaped(user));
        _ = url.set_password(chart.password.as_ref().map(escaped).as_deref());
    }
    url
}
