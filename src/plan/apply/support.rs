//! Notices about upstream support, for an install or an upgrade. They also cover versions that the
//! cluster keeps because the inventory sets none, which `validate` cannot see.

use std::collections::BTreeSet;

use crate::model::compatibility::{
    CONTAINERD, DEFAULT_CONTAINERD, EtcdLine, IPVS_DEPRECATED, KubernetesLine, Line, Minor,
};
use crate::plan::builder::Builder;
use crate::plan::view::View;

pub fn announce(view: View<'_>, builder: &mut Builder) {
    let cluster = view.cluster;
    let (kube, etcd) = (&cluster.kube_version, cluster.etcd.final_version());
    let row = KubernetesLine::of(kube);
    let machines = cluster.nodes.values().filter_map(|node| node.machine.as_ref());
    let runtimes = machines.filter_map(|it| Some(&it.artifacts.get("containerd")?.version));
    let runtimes = BTreeSet::from_iter(runtimes);

    for containerd in runtimes.iter().filter(|it| !row.supports_containerd(it)) {
        builder.notice(format!(
            "Upstream does not support containerd {containerd} with Kubernetes {kube}. \
                 `containerd_version: {DEFAULT_CONTAINERD}` upgrades it."
        ));
    }

    let untested = |name, minor, line: Option<&Line>| {
        let has_run = line.is_some_and(|line| line.minor == minor && line.has_run);
        (!has_run).then(|| format!("{name} {minor}"))
    };
    let runtimes = BTreeSet::from_iter(runtimes.into_iter().map(Minor::of)).into_iter();
    let runtimes = runtimes
        .map(|it| untested("containerd", it, CONTAINERD.iter().find(|line| line.minor == it)));
    let own = [
        untested("Kubernetes", Minor::of(kube), Some(&row.line)),
        untested("etcd", Minor::of(etcd), Some(&EtcdLine::of(etcd).line)),
    ];
    let untested = Vec::from_iter(own.into_iter().chain(runtimes).flatten());
    if !untested.is_empty() {
        builder.notice(format!("bootstrap is untested with {}.", untested.join(", ")));
    }

    if let Some(date) = row.line.end_of_life.filter(|_| !view.first_install)
        && row.line.minor == Minor::of(kube)
    {
        builder.notice(format!("The end of life of Kubernetes {} is {date}.", row.line.minor));
    }

    let mut proxies = cluster.nodes.values().filter_map(|node| node.kube_proxy.as_ref());
    if proxies.any(|proxy| proxy.get("mode").is_some_and(|mode| mode == "ipvs")) {
        builder.notice(format!(
            "kube-proxy uses ipvs, which is deprecated from Kubernetes {IPVS_DEPRECATED}. \
                 `kube_proxy_mode: nftables` replaces it."
        ));
    }
}
