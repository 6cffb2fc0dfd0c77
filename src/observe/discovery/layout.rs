//! The hosts, groups and immutable settings of a cluster that has no inventory.

use std::net::IpAddr;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use super::Foreign;
use crate::desired::Component::ApiServer;
use crate::k8s::object::{ObjectId, items};
use crate::model::{Cluster, NetworkPlugin};

const CONTROL_PLANE: &str = "node-role.kubernetes.io/control-plane";

impl Foreign {
    /// The inventory's `all` group. `cluster` has one of the control-plane nodes.
    pub(crate) fn layout(&self, cluster: &Cluster) -> Result<Value> {
        let (name, seen) = self
            .nodes
            .first_key_value()
            .context("bootstrap manages this node already, or it runs no cluster")?;
        let rows = self.immutable_settings(cluster, &cluster.nodes[name], seen).into_iter();
        let rows = rows.filter(|(variable, ..)| *variable != "ip");
        let always =
            ["kube_version", "kube_service_addresses", "kube_pods_subnet", "etcd_deployment_type"];
        let mut variables = Map::new();
        for (variable, found, default) in rows {
            let found = found.filter(|it| *it != default || always.contains(&variable));
            variables.extend(
                found.map(|it| (variable.into(), it.parse::<u16>().map_or(it.into(), Value::from))),
            );
        }
        let plugin = self.network_plugin(seen).unwrap_or(NetworkPlugin::None);
        variables.insert("kube_network_plugin".into(), plugin.name().into());
        split_dual_stack(&mut variables);
        let config = self.document("kubeadm-config", "ClusterConfiguration");
        variables.extend(config["controlPlaneEndpoint"].as_str().map(endpoint).unwrap_or_default());
        variables.extend(
            config["imageRepository"].as_str().map(|it| ("kube_image_repo".into(), it.into())),
        );
        variables.extend(
            config["apiServer"]
                .get("certSANs")
                .map(|it| ("supplementary_addresses_in_ssl_keys".into(), it.clone())),
        );

        let mut all = json!({ "vars": variables, "hosts": {}, "children": {} });
        for node in
            self.all("Node").filter(|it| it["status"]["nodeInfo"]["operatingSystem"] == "linux")
        {
            let name = ObjectId::of(node).name;
            let addresses =
                items(&node["status"]["addresses"]).filter(|it| it["type"] == "InternalIP");
            let mut host = Map::new();
            for address in addresses.filter_map(|it| it["address"].as_str()) {
                host.entry("ansible_host").or_insert(address.into());
                host.entry(if address.contains(':') { "ip6" } else { "ip" })
                    .or_insert(address.into());
            }
            all["hosts"][&name] = host.into();
            let is_control_plane = node["metadata"]["labels"][CONTROL_PLANE].is_string();
            let groups = [
                ("kube_control_plane", is_control_plane),
                ("etcd", is_control_plane && seen.etcd_service.is_none() && seen.runs_etcd()),
                ("kube_node", !items(&node["spec"]["taints"]).any(|it| it["key"] == CONTROL_PLANE)),
            ];
            for (group, _) in groups.into_iter().filter(|(_, is_member)| *is_member) {
                all["children"][group]["hosts"][&name] = json!({});
            }
        }
        if all["children"]["etcd"].is_null() {
            add_external_etcd(&mut all, seen.flag(ApiServer, "etcd-servers").unwrap_or_default());
        }
        Ok(all)
    }
}

/// kubeadm lists the CIDRs of both IP families in one flag.
fn split_dual_stack(variables: &mut Map<String, Value>) {
    for name in ["kube_service_addresses", "kube_pods_subnet"] {
        let Some(Value::String(cidrs)) = variables.get(name).cloned() else { continue };
        let (ipv6, ipv4): (Vec<_>, Vec<_>) = cidrs.split(',').partition(|it| it.contains(':'));
        let Some(ipv6) = ipv6.first() else { continue };
        variables.insert(format!("{name}_ipv6"), json!(ipv6));
        variables.insert("ipv6_stack".into(), true.into());
        match ipv4.first() {
            Some(ipv4) => _ = variables.insert(name.into(), json!(ipv4)),
            None => {
                variables.shift_remove(name);
                variables.insert("ipv4_stack".into(), false.into());
            }
        }
    }
}

/// The variables for kubeadm's `controlPlaneEndpoint`, whose load balancer stays the user's.
fn endpoint(authority: &str) -> Map<String, Value> {
    let with_port =
        authority.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse::<u16>().ok()?)));
    let (host, port) = with_port.unwrap_or((authority, 6443));
    let lines = match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => {
            vec![("loadbalancer_apiserver", json!({ "address": address, "port": port }))]
        }
        Err(_) => vec![
            ("apiserver_loadbalancer_domain_name", json!(host)),
            ("loadbalancer_apiserver", json!({ "port": port })),
        ],
    };
    lines.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

/// A member that is no Node gets a name of its own.
fn add_external_etcd(all: &mut Value, urls: &str) {
    all["vars"]["etcd_deployment_type"] = "host".into();
    let hosts = urls.split(',').filter_map(|url| url.split_once("://")?.1.rsplit_once(':'));
    for (index, address) in hosts.map(|(host, _)| host.trim_matches(['[', ']'])).enumerate() {
        let mut known = all["hosts"].as_object().into_iter().flatten();
        let known = known
            .find(|(name, it)| *name == address || it["ip"] == address || it["ip6"] == address);
        let name = known.map_or(format!("etcd{}", index + 1), |(name, _)| name.clone());
        if all["hosts"][&name].is_null() {
            all["hosts"][&name] = json!({ "ansible_host": address });
        }
        all["children"]["etcd"]["hosts"][&name] = json!({});
    }
}
