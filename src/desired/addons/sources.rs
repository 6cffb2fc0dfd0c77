//! Where an add-on's manifests and charts come from.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use semver::Version;
use serde_json::Value;

use super::fill::Filler;
use super::format::{Chart, Location};
use super::{Addon, Declaration};
use crate::base::diagnostic::Diagnostic;
use crate::base::digest::Digest;
use crate::model::{Addons, Artifact};

/// A manifest, or a chart as an archive or a directory.
#[derive(Clone, Debug)]
pub enum Source {
    Download(Artifact),
    Local(PathBuf),
}

/// A source whose digest is that of its first download, which the nodes' records then keep.
#[derive(Clone)]
pub(crate) struct Unpinned {
    /// Its key in the records, such as `calico 3.29.1 calico.yaml`.
    pub label: String,
    pub place: Place,
}

#[derive(Clone)]
pub(crate) enum Place {
    Url(String),
    Chart(Chart),
}

/// Its place may hold credentials.
impl fmt::Debug for Unpinned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Place::Url(url) | Place::Chart(Chart { repository: url, .. })) = &self.place;
        write!(f, "{} from {}", self.label, url.rsplit('@').next().unwrap_or_default())
    }
}

#[derive(Default)]
pub(super) struct Sources {
    pub pinned: Vec<Source>,
    pub unpinned: Vec<Unpinned>,
}

impl Addon {
    pub(crate) fn unpinned(&self) -> &[Unpinned] {
        &self.unpinned
    }

    /// Takes the files that [`unpinned`](Self::unpinned) stands for.
    pub(crate) fn pin(&mut self, files: Vec<Artifact>) {
        let notices = files.iter().map(|Artifact { label, digest, .. }| {
            format!("{label} has no built-in checksum. Its SHA-256 digest is {digest}.")
        });
        let notices = Vec::from_iter(self.notice.take().into_iter().chain(notices));
        self.notice = (!notices.is_empty()).then(|| notices.join(" "));
        self.sources.splice(0..0, files.into_iter().map(Source::Download));
        self.unpinned.clear();
    }
}

impl Declaration {
    pub(super) fn sources(
        &self,
        filler: &Filler,
        settings: &Addons,
        release: Option<&Version>,
    ) -> Result<Sources, Diagnostic> {
        let mut sources = Sources::default();
        if let Some(own) = settings.sources.get(&self.name) {
            sources.pinned.extend(own.iter().cloned().map(Source::Download));
            return Ok(sources);
        }
        let listed = release.and_then(|release| self.file.releases.get(release));
        if let Some((release, any)) = release.zip(self.file.any_release.as_ref())
            && listed.is_none()
        {
            let read = |_, fields| self.of_any_release(settings, release, fields);
            sources.unpinned = self.each(filler, &any.sources, read)?;
        }
        for entries in listed.into_iter().chain([&self.file.sources]) {
            let read = |_, fields: Value| {
                match fields.get("chart") {
                    Some(_) => sources.unpinned.push(self.chart(fields)?),
                    None => sources.pinned.push(self.pinned(settings, fields)?),
                }
                Ok(())
            };
            self.each(filler, entries, read)?;
        }
        Ok(sources)
    }

    fn pinned(&self, settings: &Addons, fields: Value) -> Result<Source> {
        match serde_json::from_value(fields)? {
            Location { url: Some(url), sha256: Some(digest), file: None } => {
                let file = self.download(settings, url, digest)?;
                let label = format!("{} {}", self.name, file.label);
                Ok(Source::Download(Artifact { label, ..file }))
            }
            Location { url: None, sha256: None, file: Some(path) } => {
                Ok(Source::Local(settings.folder.join(path)))
            }
            _ => bail!("a source is a `url` with its `sha256`, a `file`, or a `chart`"),
        }
    }

    fn of_any_release(
        &self,
        settings: &Addons,
        release: &Version,
        fields: Value,
    ) -> Result<Unpinned> {
        let Location { url: Some(url), sha256: None, file: None } = serde_json::from_value(fields)?
        else {
            bail!("a source of `any_release` is a `url` alone");
        };
        let Artifact { label, url, .. } = self.download(settings, url, Digest::of(""))?;
        Ok(Unpinned { label: format!("{} {release} {label}", self.name), place: Place::Url(url) })
    }

    fn chart(&self, fields: Value) -> Result<Unpinned> {
        let chart: Chart = serde_json::from_value(fields)?;
        check_scheme(&chart.repository)?;
        let label = format!("{} {}-{}.tgz", self.name, chart.name, chart.version);
        Ok(Unpinned { label, place: Place::Chart(chart) })
    }

    fn download(&self, settings: &Addons, url: String, digest: Digest) -> Result<Artifact> {
        check_scheme(&url)?;
        let mirror = settings.mirror.as_ref().filter(|_| self.is_built_in);
        let url = match mirror.zip(url.strip_prefix("https://")) {
            Some((mirror, rest)) => format!("{}/{rest}", mirror.trim_end_matches('/')),
            None => url,
        };
        Ok(Artifact::named_after(url, digest))
    }
}

fn check_scheme(url: &str) -> Result<()> {
    ensure!(
        ["https://", "http://", "file:///"].iter().any(|scheme| url.starts_with(scheme)),
        "a URL must start with https://, http:// or file:///"
    );
    Ok(())
}
