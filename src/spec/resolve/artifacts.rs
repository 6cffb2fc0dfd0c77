//! What a node downloads: from where, and with which digest.

use std::collections::BTreeMap;

use semver::Version;
use serde::Deserialize;

use super::live::Live;
use super::releases::{self, Release};
use super::versions::{RUNTIME, Versions};
use crate::base::digest::Digest;
pub use crate::model::Architecture;
use crate::model::{Artifact, Supply, Unpinned, Versioned};
use crate::spec::hosts::Host;
use crate::spec::reader::Settings;
use crate::spec::variables::{self as var, Variable};

/// CLI tools that the cluster does not depend on, so any version is accepted.
const TOOLS: [&str; 3] = ["crictl", "nerdctl", "helm"];

pub struct Downloads {
    pub artifacts: BTreeMap<String, Versioned>,
    pub image_archives: Vec<Artifact>,
    pub supply: Supply,
}

pub fn read(
    settings: Settings,
    (live, versions): (&Live, &Versions),
    host: &Host,
    architecture: Architecture,
) -> Downloads {
    let kubernetes = host.roles.kubernetes();
    let mut downloads = Downloads::none(architecture);
    downloads.supply.on_node = settings.is_on(&var::download_on_nodes);
    if kubernetes {
        downloads.supply.extra_images = super::images::extra(settings, host);
        downloads.image_archives = image_archives(settings);
    }
    for (name, version) in needed(settings, live, versions, host) {
        if name == "containerd" {
            super::pairings::check_containerd(settings, &versions.kube, &version);
        }
        downloads.add(settings, name, version);
    }
    let releases = downloads.supply.unpinned.values().map(|unpinned| &unpinned.release);
    let recorded =
        releases.filter_map(|it| Some((it.clone(), live.published(host, it)?))).collect();
    downloads.artifacts.extend(downloads.supply.pin(&recorded));
    downloads
}

/// The helm binary that renders charts on the operator's machine. Only Linux builds are pinned.
pub fn helm_for_operator(settings: Settings, live: &Live, versions: &Versions) -> Option<Artifact> {
    let architecture = std::env::consts::ARCH.parse().ok().filter(|_| cfg!(target_os = "linux"))?;
    let host = settings.reader.hosts.iter().find(|host| host.roles.control_plane)?;
    let (settings, helm) =
        (settings.reader.host(host), RUNTIME.iter().find(|it| it.name == "helm")?);
    let mut downloads = Downloads::none(architecture);
    downloads.add(settings, helm.name, versions.of(helm, settings, live, host));
    Some(downloads.artifacts.remove(helm.name)?.artifact)
}

fn needed(
    settings: Settings,
    live: &Live,
    versions: &Versions,
    host: &Host,
) -> Vec<(&'static str, Version)> {
    let (roles, mut needed) = (host.roles, Vec::new());
    if roles.kubernetes() {
        needed.extend(["kubeadm", "kubelet"].map(|name| (name, versions.kube.clone())));
        let is_wanted = |name| match name {
            "crictl" => settings.is_on(&var::crictl_enabled),
            "nerdctl" => settings.is_on(&var::nerdctl_enabled),
            "helm" => settings.is_on(&var::helm_enabled) && roles.control_plane,
            _ => true,
        };
        let parts = RUNTIME.iter().filter(|part| is_wanted(part.name));
        needed.extend(parts.map(|part| (part.name, versions.of(part, settings, live, host))));
    }
    needed.extend(roles.control_plane.then(|| ("kubectl", versions.kube.clone())));
    needed.extend(roles.etcd.then(|| ("etcd", versions.etcd.clone())));
    needed
}

impl Downloads {
    fn none(architecture: Architecture) -> Self {
        let supply = Supply {
            architecture,
            on_node: false,
            extra_images: Vec::new(),
            unpinned: BTreeMap::new(),
            published: BTreeMap::new(),
        };
        Self { artifacts: BTreeMap::new(), image_archives: Vec::new(), supply }
    }

    /// Adds a download. Its checksum is the first of:
    ///
    /// 1. the inventory's checksum variable;
    /// 2. the built-in table;
    /// 3. upstream's checksum file, fetched later. Allowed for CLI tools, and for stable releases
    ///    of a known or newer minor version.
    ///
    /// Any other version is an error.
    fn add(&mut self, settings: Settings, name: &'static str, version: Version) {
        let is_static = name == "containerd" && settings.is_on(&var::containerd_static_binary);
        let build = if is_static { "containerd-static" } else { name };
        let architecture = self.supply.architecture;
        let release = Release::of(build, &version, architecture);
        let base = site(settings, release.site) + &release.dir;
        let url = settings.get(release.url).unwrap_or_else(|| format!("{base}/{}", release.file));
        let label = format!("{name} {version}");
        if !TOOLS.contains(&name) && is_newer_minor(name, &version) {
            settings.warn(
                release.version,
                format!("is {version}, an untested minor version with no built-in checksums"),
                "unless you set checksums, downloads are verified against upstream's published ones",
            );
        }
        let digest = match settings.is_set(release.checksum) {
            true => settings.get(release.checksum),
            false => releases::digest(build, &version, architecture),
        };
        if let Some(digest) = digest {
            let artifact = Artifact { label, url, digest };
            self.artifacts.insert(name.into(), Versioned { version, artifact });
        } else if settings.is_set(release.checksum) {
            // The checksum depends on facts, or is invalid and has been reported.
        } else if TOOLS.contains(&name) || is_looked_up(name, &version) {
            let unpinned = Unpinned {
                release: format!("{build} {version} {architecture}"),
                version,
                label,
                url,
                digest_url: format!("{base}/{}", release.digests),
                file: release.file,
                checksum_variable: release.checksum.name,
            };
            self.supply.unpinned.insert(name.into(), unpinned);
        } else {
            unknown_release(settings, name, &version, &release);
        }
    }
}

/// A download site's base URL. A `files_repo` mirror has one directory per upstream host name.
fn site(settings: Settings, variable: &'static Variable) -> String {
    let official = settings.text(variable);
    let site = match settings.get::<String>(&var::files_repo) {
        Some(repository) if !settings.is_set(variable) => {
            let host = official.trim_start_matches("https://");
            format!("{}/{host}", repository.trim_end_matches('/'))
        }
        _ => official,
    };
    site.trim_end_matches('/').into()
}

/// Excludes new major versions, whose download layout may differ.
fn is_newer_minor(name: &str, version: &Version) -> bool {
    let newest = releases::newest(name);
    version.major == newest.major && version.minor > newest.minor
}

fn is_looked_up(name: &str, version: &Version) -> bool {
    version.pre.is_empty()
        && version.build.is_empty()
        && (releases::newest_patch(name, version).is_some() || is_newer_minor(name, version))
}

fn unknown_release(settings: Settings, name: &str, version: &Version, release: &Release) {
    let nearest = releases::newest_patch(name, version).unwrap_or_else(|| releases::newest(name));
    let checksums = match name.starts_with("kube") {
        true => {
            "`kubeadm_binary_checksum`, `kubelet_binary_checksum` and `kubectl_binary_checksum`"
                .into()
        }
        false => format!("`{}`", release.checksum.name),
    };
    settings.refuse(
        release.version,
        format!("is {version}, a release with no built-in checksums"),
        format!("set `{}: {nearest}`, or set {checksums}", release.version.name),
    );
}

#[derive(Deserialize)]
struct Archive {
    url: String,
    checksum: Digest,
}

fn image_archives(settings: Settings) -> Vec<Artifact> {
    let archive = |Archive { url, checksum }| {
        let file = Artifact::named_after(url, checksum);
        Artifact { label: format!("images {}", file.label), ..file }
    };
    settings
        .value::<Vec<Archive>>(&var::containerd_image_archives)
        .into_iter()
        .map(archive)
        .collect()
}
