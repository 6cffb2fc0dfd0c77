//! Upstream download URLs and the built-in checksums.
//!
//! `scripts/refresh-digests` uses the same URLs to keep `digests.txt` up to date.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use semver::Version;

use crate::base::digest::Digest;
use crate::model::Architecture;
use crate::spec::variables::{self as var, Variable};

/// By name and version, a digest for each architecture.
static PINNED: LazyLock<BTreeMap<(&str, Version), [&str; 2]>> = LazyLock::new(|| {
    let row = |line: &'static str| match line.split(' ').collect::<Vec<_>>()[..] {
        [name, version, amd64, arm64] => Some(((name, version.parse().ok()?), [amd64, arm64])),
        _ => None,
    };
    include_str!("digests.txt").lines().filter_map(row).collect()
});

pub fn digest(name: &'static str, version: &Version, architecture: Architecture) -> Option<Digest> {
    let digests = PINNED.get(&(name, version.clone()))?;
    Some(digests[architecture as usize].parse().expect("the table holds digests"))
}

/// The newest pinned release of a version's minor.
pub fn newest_patch(name: &str, of: &Version) -> Option<&'static Version> {
    versions(name).rfind(|version| (version.major, version.minor) == (of.major, of.minor))
}

pub fn newest(name: &str) -> &'static Version {
    versions(name).next_back().expect("the table holds every artifact")
}

pub fn versions(name: &str) -> impl DoubleEndedIterator<Item = &'static Version> {
    PINNED.keys().filter(move |(known, _)| *known == name).map(|(_, version)| version)
}

/// A release's variables, and its upstream location.
pub struct Release {
    pub version: &'static Variable,
    pub url: &'static Variable,
    pub checksum: &'static Variable,
    /// The variable with the download site's base URL.
    pub site: &'static Variable,
    pub dir: String,
    pub file: String,
    /// The checksum file in the same directory.
    pub digests: String,
}

impl Release {
    pub fn of(name: &str, v: &Version, arch: Architecture) -> Self {
        let [version, url, checksum] = variables(name);
        let github =
            |repository| (&var::github_url, format!("/{repository}/releases/download/v{v}"));
        let archive = |v: &str| format!("{name}-{v}-linux-{arch}.tar.gz");
        let (plain, prefixed) = (archive(&v.to_string()), archive(&format!("v{v}")));
        // A checksum file name that starts with a dot is a suffix to the artifact's name.
        let ((site, dir), file, digests) = match name {
            "containerd" | "containerd-static" => {
                (github("containerd/containerd"), plain, ".sha256sum")
            }
            "runc" => (github("opencontainers/runc"), format!("runc.{arch}"), "runc.sha256sum"),
            "cni" => {
                let file = format!("cni-plugins-linux-{arch}-v{v}.tgz");
                (github("containernetworking/plugins"), file, ".sha256")
            }
            "etcd" => (github("etcd-io/etcd"), prefixed, "SHA256SUMS"),
            "crictl" => (github("kubernetes-sigs/cri-tools"), prefixed, ".sha256"),
            "nerdctl" => (github("containerd/nerdctl"), plain, "SHA256SUMS"),
            "helm" => ((&var::get_helm_url, String::new()), prefixed, ".sha256"),
            _ => {
                let dir = format!("/release/v{v}/bin/linux/{arch}");
                ((&var::dl_k8s_io_url, dir), name.into(), ".sha256")
            }
        };
        let digests =
            if digests.starts_with('.') { file.clone() + digests } else { digests.into() };
        Self { version, url, checksum, site, dir, file, digests }
    }
}

#[rustfmt::skip]
fn variables(name: &str) -> [&'static Variable; 3] {
    use var::*;
    match name {
        "kubeadm" => [&kube_version, &kubeadm_download_url, &kubeadm_binary_checksum],
        "kubelet" => [&kube_version, &kubelet_download_url, &kubelet_binary_checksum],
        "kubectl" => [&kube_version, &kubectl_download_url, &kubectl_binary_checksum],
        "containerd" => [&containerd_version, &containerd_download_url, &containerd_archive_checksum],
        "containerd-static" => [&containerd_version, &containerd_download_url, &containerd_static_archive_checksum],
        "runc" => [&runc_version, &runc_download_url, &runc_binary_checksum],
        "cni" => [&cni_version, &cni_download_url, &cni_binary_checksum],
        "etcd" => [&etcd_version, &etcd_download_url, &etcd_binary_checksum],
        "crictl" => [&crictl_version, &crictl_download_url, &crictl_binary_checksum],
        "nerdctl" => [&nerdctl_version, &nerdctl_download_url, &nerdctl_archive_checksum],
        "helm" => [&helm_version, &helm_download_url, &helm_archive_checksum],
        _ => unreachable!("{name} is not one of our artifacts"),
    }
}
