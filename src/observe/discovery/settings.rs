//! Collects the settings that an inventory needs in order to leave a cluster as it is.

use std::collections::BTreeMap;

use serde_json::{Map, json};

use super::Foreign;
use crate::desired::Component;
use crate::k8s::flags;
use crate::model::{Cluster, Discovered, NetworkPlugin};
use crate::state::{Handover, Rendering};

impl Foreign {
    /// Without a handover, the components' flags are unknown.
    pub(crate) fn settings(&self, cluster: &Cluster, handover: Option<&Handover>) -> Discovered {
        let kube_proxy = self.document("kube-proxy", "config.conf");
        let has = |kind, name| self.object(kind, name).is_some();
        // kubeadm writes an empty mode for the default.
        let mode =
            kube_proxy["mode"].as_str().map(|it| if it.is_empty() { "iptables" } else { it });
        let mut variables = json!({
            "enable_nodelocaldns": has("DaemonSet", "nodelocaldns"),
            "enable_dns_autoscaler": has("Deployment", "dns-autoscaler"),
            "dns_mode": has("Deployment", "coredns-secondary").then_some("coredns_dual"),
            "kube_proxy_mode": mode,
            "kube_proxy_remove": (!has("DaemonSet", "kube-proxy")).then_some(true),
            "kube_encrypt_secret_data": self.nodes.values().any(|it| it.flag(Component::ApiServer, crate::k8s::encryption::FLAG).is_some()),
        });
        if cluster.network.fabric.plugin != NetworkPlugin::None {
            json_patch::merge(
                &mut variables,
                &self.network_settings().optional.as_object().cloned().unwrap_or_default().into(),
            );
        }
        let mut variables: Map<_, _> = serde_json::from_value(variables).unwrap_or_default();
        let chosen =
            |name: &str| cluster.addons.variables.get(name).is_some_and(|it| !it.is_null());
        for (addon, release) in &self.addons.releases {
            let name = format!("{}_version", addon.replace('-', "_"));
            variables.extend(chosen(&name).then(|| (name, json!(release))));
        }
        let components = handover.into_iter().flat_map(|it| Component::ALL.map(|pod| (it, pod)));
        Discovered {
            variables,
            flags: components
                .map(|(it, pod)| (pod.name(), self.other_flags(cluster, it, pod)))
                .collect(),
            kubelets: self
                .nodes
                .values()
                .filter_map(|it| Some(it.kubelet.as_ref()?.config.clone()))
                .collect(),
            kube_proxy,
            workloads: self.addons.workloads.clone(),
        }
    }

    /// The flags that all nodes agree on, and that the rendered manifests lack. Those with a path
    /// or a node's address are about the layout, which is bootstrap's.
    fn other_flags(
        &self,
        cluster: &Cluster,
        handover: &Handover,
        pod: Component,
    ) -> BTreeMap<String, String> {
        let addresses = Vec::from_iter(
            cluster.nodes.values().flat_map(|it| &it.addresses).map(ToString::to_string),
        );
        let is_layout = |value: &str| {
            value.starts_with('/')
                || value.contains("://") && addresses.iter().any(|it| value.contains(it))
                || addresses.iter().any(|it| it == value)
        };
        let of_node = |(name, node): (&String, &super::DiscoveredNode)| {
            let Rendering::Kept(rendered) = &handover.nodes.get(name)?.rendering else {
                return None;
            };
            let rendered = BTreeMap::from_iter(flags::all(rendered.get(&pod)?));
            let mut flags = node.flags(pod);
            flags.retain(|flag, value| rendered.get(flag) != Some(value) && !is_layout(value));
            Some(BTreeMap::from_iter(
                flags.into_iter().map(|(flag, value)| (flag.to_owned(), value.to_owned())),
            ))
        };
        let common = |mut all: BTreeMap<_, _>, own: BTreeMap<_, _>| {
            all.retain(|flag, value| own.get(flag) == Some(value));
            all
        };
        self.nodes.iter().filter_map(of_node).reduce(common).unwrap_or_default()
    }
}
