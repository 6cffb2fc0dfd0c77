//! What a node downloads: from where, and with which digest.

use std::collections::HashMap;
use std::sync::LazyLock;

use semver::Version;
use serde::Deserialize;

use crate::digest::Digest;
use crate::spec::reader::Settings;
use crate::spec::variables::{self as var, Variable};
use crate::spec::{Artifact, Versioned};

#[derive(Clone, Copy)]
pub enum Architecture {
    Amd64,
    Arm64,
}

/// By artifact and version, one for each architecture.
static PUBLISHED: LazyLock<HashMap<(&str, Version), [&str; 2]>> = LazyLock::new(|| {
    let row = |line: &'static str| match line.split(' ').collect::<Vec<_>>()[..] {
        [name, version, amd64, arm64] => Some(((name, version.parse().ok()?), [amd64, arm64])),
        _ => None,
    };
    include_str!("digests.txt").lines().filter_map(row).collect()
});

/// The variables of a release, and its official place below `mirror`.
struct Source {
    version: &'static Variable,
    url: &'static Variable,
    checksum: &'static Variable,
    mirror: &'static Variable,
    path: String,
}

fn source(name: &str, v: &Version, architecture: Architecture) -> Source {
    let arch = match architecture {
        Architecture::Amd64 => "amd64",
        Architecture::Arm64 => "arm64",
    };
    let kubernetes = |url, checksum| {
        let path = format!("release/v{v}/bin/linux/{arch}/{name}");
        Source { version: &var::kube_version, url, checksum, mirror: &var::dl_k8s_io_url, path }
    };
    let github = |repository, file, [version, url, checksum]: [&'static Variable; 3]| {
        let path = format!("{repository}/releases/download/v{v}/{file}");
        Source { version, url, checksum, mirror: &var::github_url, path }
    };
    let containerd = |checksum| {
        let variables = [&var::containerd_version, &var::containerd_download_url, checksum];
        github("containerd/containerd", format!("{name}-{v}-linux-{arch}.tar.gz"), variables)
    };
    match name {
        "kubeadm" => kubernetes(&var::kubeadm_download_url, &var::kubeadm_binary_checksum),
        "kubelet" => kubernetes(&var::kubelet_download_url, &var::kubelet_binary_checksum),
        "kubectl" => kubernetes(&var::kubectl_download_url, &var::kubectl_binary_checksum),
        "containerd" => containerd(&var::containerd_archive_checksum),
        "containerd-static" => containerd(&var::containerd_static_archive_checksum),
        "runc" => github(
            "opencontainers/runc",
            format!("runc.{arch}"),
            [&var::runc_version, &var::runc_download_url, &var::runc_binary_checksum],
        ),
        "cni" => github(
            "containernetworking/plugins",
            format!("cni-plugins-linux-{arch}-v{v}.tgz"),
            [&var::cni_version, &var::cni_download_url, &var::cni_binary_checksum],
        ),
        "etcd" => github(
            "etcd-io/etcd",
            format!("etcd-v{v}-linux-{arch}.tar.gz"),
            [&var::etcd_version, &var::etcd_download_url, &var::etcd_binary_checksum],
        ),
        _ => unreachable!("{name} is not one of our artifacts"),
    }
}

pub fn release(
    settings: Settings,
    name: &'static str,
    version: &Version,
    architecture: Architecture,
) -> Option<Versioned> {
    let is_static = name == "containerd" && settings.is_on(&var::containerd_static_binary);
    let build = if is_static { "containerd-static" } else { name };
    let source = source(build, version, architecture);
    let url = settings.get(source.url).unwrap_or_else(|| {
        format!("{}/{}", settings.text(source.mirror).trim_end_matches('/'), source.path)
    });
    let digest = if settings.is_set(source.checksum) {
        settings.get(source.checksum)?
    } else if let Some(digests) = PUBLISHED.get(&(build, version.clone())) {
        digests[architecture as usize].parse().expect("the table holds digests")
    } else {
        unknown_release(settings, build, version, &source);
        return None;
    };
    let artifact = Artifact { label: format!("{name} {version}"), url, digest };
    Some(Versioned { version: version.clone(), artifact })
}

fn unknown_release(settings: Settings, name: &str, version: &Version, source: &Source) {
    let known = || PUBLISHED.keys().filter(|(known, _)| *known == name).map(|(_, version)| version);
    let same_line =
        known().filter(|other| (other.major, other.minor) == (version.major, version.minor));
    let nearest =
        same_line.max().or_else(|| known().max()).expect("the table holds every artifact");
    let checksums = match name.starts_with("kube") {
        true => {
            "`kubeadm_binary_checksum`, `kubelet_binary_checksum` and `kubectl_binary_checksum`"
                .into()
        }
        false => format!("`{}`", source.checksum.name),
    };
    settings.refuse(
        source.version,
        format!("is {version}, a release whose digests are not built in"),
        format!("write `{}: {nearest}`, or set {checksums}", source.version.name),
    );
}

#[derive(Deserialize)]
struct Archive {
    url: String,
    checksum: Digest,
}

pub fn image_archives(settings: Settings) -> Vec<Artifact> {
    let archive = |Archive { url, checksum }| {
        let place = url.split(['?', '#']).next().unwrap_or_default();
        let file = place.rsplit(['/', '@']).next().unwrap_or_default();
        Artifact { label: format!("images {file}"), url, digest: checksum }
    };
    settings
        .value::<Vec<Archive>>(&var::containerd_image_archives)
        .into_iter()
        .map(archive)
        .collect()
}
