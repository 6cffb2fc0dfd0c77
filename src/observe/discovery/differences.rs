//! Differences between a cluster and its inventory that `apply` cannot safely reconcile.

use std::fmt::Display;

use super::node::DiscoveredNode;
use super::{Foreign, parent};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::desired::Component::{ApiServer, ControllerManager, Etcd};
use crate::desired::urls;
use crate::model::{Cluster, NetworkPlugin, Node};

impl Foreign {
    pub fn check(&self, cluster: &Cluster) -> Result<(), Diagnostics> {
        let mut refusals = Diagnostics::default();
        let mut named = Vec::new();
        for (name, discovered) in &self.nodes {
            let node = &cluster.nodes[name];
            refusals.extend(self.mismatch(node, discovered));
            refusals.extend(moved_kubelet(cluster, node, discovered));
            for (variable, found, wanted) in self.immutable_settings(cluster, node, discovered) {
                let Some(found) = found.filter(|it| *it != wanted && !named.contains(&variable))
                else {
                    continue;
                };
                named.push(variable);
                let (plugin, hint) = ("kube_network_plugin", format!("set `{variable}: {found}`"));
                let hint = match self.unmanageable_network().filter(|_| variable == plugin) {
                    Some(reason) => format!("{reason}; to leave the CNI as it is, {hint}"),
                    None => format!("adopt cannot change this; {hint}"),
                };
                let problem = format!("{name} runs with {found}, but {variable} is {wanted}");
                refusals.push(Diagnostic::error(problem).hint(hint));
            }
        }
        if refusals.is_empty() { Ok(()) } else { Err(refusals) }
    }

    fn mismatch(&self, node: &Node, it: &DiscoveredNode) -> Option<Diagnostic> {
        let groups = [
            ("kube_control_plane", node.roles.control_plane, it.manifests.contains_key(&ApiServer)),
            ("etcd", node.roles.etcd, it.runs_etcd()),
            ("k8s_cluster", node.roles.kubernetes(), it.kubelet.is_some()),
        ];
        let peer_url = it.flag(Etcd, "initial-advertise-peer-urls");
        let kubelet = it.kubelet.as_ref();
        let (problem, hint) = if let Some((group, ..)) =
            groups.iter().find(|(_, listed, runs)| listed != runs)
        {
            (
                format!("runs components that do not match the group {group}"),
                "make its groups match what it runs, and check kube_manifest_dir",
            )
        } else if let Some(url) = peer_url.filter(|url| *url != urls::etcd_peer(node)) {
            (
                format!("has the etcd peer URL {url}"),
                "set its `ip` to that address; host names and other ports are not supported",
            )
        } else if kubelet.is_some() && self.object("Node", &node.name).is_none() {
            ("has no Node object of that name".into(), "use the name from `kubectl get nodes`")
        } else if kubelet.is_some() && !(it.versions.contains_key("containerd") && it.has_storage) {
            (
                "does not run containerd with the inventory's directories".into(),
                "check containerd_storage_dir and containerd_state_dir; other runtimes are not supported",
            )
        } else if kubelet.is_some_and(|it| it.config["cgroupDriver"] != "systemd") {
            (
                "does not use the systemd cgroup driver".into(),
                "drain the node and switch the driver first: that restarts its pods",
            )
        } else {
            return None;
        };
        Some(Diagnostic::error(format!("{} {problem}", node.name)).hint(hint))
    }

    /// Settings that cannot change after install: the variable, the value found on the node if any, and
    /// the value in the inventory.
    pub(super) fn immutable_settings(
        &self,
        cluster: &Cluster,
        node: &Node,
        it: &DiscoveredNode,
    ) -> Vec<(&'static str, Option<String>, String)> {
        let (paths, network) = (&cluster.paths, &cluster.network);
        let kubelet = it.kubelet.as_ref();
        let setting = |pointer| kubelet.and_then(|it| it.config.pointer(pointer)?.as_str());
        let topology = |is_stacked| if is_stacked { "kubeadm" } else { "host" };
        // With NodeLocal DNSCache, `clusterDNS` is a link-local address, not the Service IP.
        let name_server =
            setting("/clusterDNS/0").filter(|address| !address.starts_with("169.254."));
        let etcd_ca = it.flag(Etcd, "trusted-ca-file").filter(|_| it.etcd_service.is_some());
        let plugin =
            self.network_plugin(it).filter(|_| network.fabric.plugin != NetworkPlugin::None);
        let plugin = plugin.map(NetworkPlugin::name);
        vec![
            row("kube_version", it.versions.get("kubelet"), &cluster.kube_version),
            row("etcd_version", it.versions.get("etcd"), &cluster.etcd.version),
            row(
                "kube_service_addresses",
                it.flag(ApiServer, "service-cluster-ip-range"),
                list(&network.service_ranges),
            ),
            row(
                "kube_pods_subnet",
                it.flag(ControllerManager, "cluster-cidr"),
                list(&network.pod_ranges),
            ),
            row("kube_network_plugin", plugin, network.fabric.plugin.name()),
            row(
                "kube_apiserver_port",
                it.flag(ApiServer, "secure-port"),
                cluster.control_plane.api_port,
            ),
            row("dns_domain", setting("/clusterDomain"), &cluster.dns.domain),
            row("skydns_server", name_server, cluster.dns.service_address),
            row("kube_config_dir", kubelet.map(|it| parent(&it.kubeconfig)), &paths.config_dir),
            row("kube_manifest_dir", setting("/staticPodPath"), &paths.manifest_dir),
            row("kube_cert_dir", it.flag(ApiServer, "client-ca-file").map(parent), &paths.cert_dir),
            row(
                "etcd_deployment_type",
                it.runs_etcd().then(|| topology(it.etcd_service.is_none())),
                topology(cluster.etcd.stacked),
            ),
            row("etcd_data_dir", it.flag(Etcd, "data-dir"), &paths.etcd_data_dir),
            row("etcd_cert_dir", etcd_ca.map(parent), &paths.etcd_cert_dir),
            row("ip", it.flag(ApiServer, "advertise-address"), node.address()),
        ]
    }
}

fn moved_kubelet(cluster: &Cluster, node: &Node, it: &DiscoveredNode) -> Option<Diagnostic> {
    let found =
        it.kubelet_root.as_deref().unwrap_or(&cluster.paths.kubelet_dir).trim_end_matches('/');
    let wanted = node.kubelet_root(&cluster.paths);
    (it.kubelet.is_some() && found != wanted).then(|| {
        Diagnostic::error(format!(
            "{}'s kubelet has its data in {found}, not in {wanted}",
            node.name
        ))
        .hint(format!(
            "adopt cannot change this; put `--root-dir={found}` in `kubelet_custom_flags`"
        ))
    })
}

fn row(
    variable: &'static str,
    found: Option<impl Display>,
    wanted: impl Display,
) -> (&'static str, Option<String>, String) {
    (variable, found.map(|it| it.to_string()), wanted.to_string())
}

fn list(items: &[impl Display]) -> String {
    Vec::from_iter(items.iter().map(ToString::to_string)).join(",")
}
