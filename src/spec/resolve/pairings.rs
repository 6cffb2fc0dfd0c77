//! Checks the inventory's versions against the compatibility table.
//!
//! Without facts, a version that is not set may be any that the cluster runs. So `validate`
//! rejects only versions that are set explicitly; the rest are checked against the node records.

use semver::Version;

use super::live::Live;
use crate::k8s::image;
use crate::model::Cluster;
use crate::model::compatibility::{DEFAULT_CONTAINERD, ETCD, EtcdLine, KubernetesLine, Minor};
use crate::spec::reader::Settings;
use crate::spec::variables as var;

pub fn check_containerd(settings: Settings, kube: &Version, containerd: &Version) {
    if !KubernetesLine::of(kube).supports_containerd(containerd) {
        let kube = kubernetes(settings, kube);
        settings.warn(
            &var::containerd_version,
            format!("is {containerd}, which upstream does not support with {kube}"),
            format!("set `containerd_version: {DEFAULT_CONTAINERD}`"),
        );
    }
}

/// Checks that stacked etcd accepts the flags that kubeadm generates; it exits on an unknown one.
///
/// - Compatible, or this pair of minor versions is already running: nothing to report.
/// - The user patches etcd's static pod, or the Kubernetes version is not known yet: a warning.
/// - Otherwise: an error.
pub fn check_stacked_etcd(settings: Settings, live: &Live, cluster: &Cluster) {
    let (kube, etcd) = (&cluster.kube_version, &cluster.etcd);
    // The image is what runs, whatever `etcd_version` says.
    let version = image::version(&format!("etcd:{}", cluster.images.etcd.tag));
    let version = version.unwrap_or_else(|| etcd.version.clone());
    let (kubeadm, line) = (KubernetesLine::of(kube), EtcdLine::of(&version));
    let runs =
        |name, wanted| live.oldest(name).is_some_and(|it| Minor::of(&it) == Minor::of(wanted));
    if !etcd.stacked || kubeadm.can_stack(line) || runs("kubelet", kube) && runs("etcd", &version) {
        return;
    }

    let variable = if version == etcd.version { &var::etcd_version } else { &var::etcd_image_tag };
    let state = match &etcd.goal {
        Some(goal) => format!("is {goal}, so etcd must first be upgraded to {version}"),
        None if settings.is_set(variable) => format!("is {version}"),
        None => format!("is not set, so etcd stays at {version}"),
    };
    let flags = match kubeadm.writes_graduated_flags(line) {
        true => "`--feature-gates`",
        false => "`--experimental-*` flags",
    };
    let name = if live.asked() { format!("Kubernetes {kube}") } else { kubernetes(settings, kube) };
    let problem =
        format!("{state}, which does not start with the {flags} that kubeadm sets for {name}");
    let fitting = ETCD.iter().filter(|it| kubeadm.can_stack(it));
    let fitting = Vec::from_iter(fitting.map(|it| it.line.minor.to_string())).join(" or ");
    let hint = match live.oldest("etcd") {
        Some(running) if !kubeadm.can_stack(EtcdLine::of(&running)) => format!(
            "keep the running `kube_version`, apply `etcd_version: {}`, and upgrade Kubernetes afterwards",
            kubeadm.etcd
        ),
        _ => format!("use etcd {fitting}, or a `kube_version` that supports etcd {version}"),
    };
    // The user's patch may remove kubeadm's flags.
    let is_patched = cluster.control_plane.patches.contains_key("etcd");
    match !is_patched && (live.asked() || settings.is_set(&var::kube_version)) {
        true => settings.refuse(variable, problem, hint),
        false => settings.warn(variable, problem, hint),
    }
}

fn kubernetes(settings: Settings, version: &Version) -> String {
    match settings.is_set(&var::kube_version) {
        true => format!("Kubernetes {version}"),
        false => format!("Kubernetes {version}, the default for a new cluster"),
    }
}
