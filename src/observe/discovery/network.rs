//! Recognises the CNI of a cluster, and reads its settings back from its objects.

use serde_json::{Value, json};

use super::node::DiscoveredNode;
use super::{Foreign, document};
use crate::k8s::object::items;
use crate::model::NetworkPlugin;

/// Both are maps of variables, in which null stands for unknown.
#[derive(Default)]
pub(crate) struct NetworkSettings {
    /// Pods would lose their network if one of these changed.
    pub required: Value,
    pub optional: Value,
}

impl Foreign {
    /// `NetworkPlugin::None` for one that bootstrap cannot take over.
    pub(super) fn network_plugin(&self, node: &DiscoveredNode) -> Option<NetworkPlugin> {
        let plugin = node.plugin()?;
        Some(match plugin["type"].as_str()? {
            _ if self.obstacle(plugin).is_some() => NetworkPlugin::None,
            "bridge" if plugin["bridge"].as_str().is_none_or(|it| it == "cni0") => {
                NetworkPlugin::Bridge
            }
            "calico" => NetworkPlugin::Calico,
            "cilium-cni" => NetworkPlugin::Cilium,
            "flannel" => NetworkPlugin::Flannel,
            _ => NetworkPlugin::None,
        })
    }

    /// Why a CNI that is built in cannot be taken over.
    pub(super) fn unmanageable_network(&self) -> Option<&'static str> {
        self.nodes.values().find_map(|node| self.obstacle(node.plugin()?))
    }

    fn obstacle(&self, plugin: &Value) -> Option<&'static str> {
        let lacks = |name| self.object("DaemonSet", name).is_none();
        let cilium = self.cilium_config();
        Some(match plugin["type"].as_str()? {
            "calico" if !plugin["etcd_endpoints"].is_null() => {
                "calico keeps its data in etcd; `calicoctl datastore migrate` moves it to the API"
            }
            "calico" if lacks("calico-node") => "an operator or Canal runs calico",
            "calico" if self.pools(false).count().max(self.pools(true).count()) > 1 => {
                "calico has several IPPools, and bootstrap manages one for each IP family"
            }
            "cilium-cni" if lacks("cilium") => "cilium does not run in kube-system",
            "cilium-cni" if cilium["identity-allocation-mode"] == "kvstore" => {
                "cilium keeps its identities in etcd"
            }
            "cilium-cni" if cilium["ipam"] != "cluster-pool" && cilium["ipam"] != "kubernetes" => {
                "cilium's IPAM mode is neither cluster-pool nor kubernetes"
            }
            "flannel" if self.flannel_config().is_null() => {
                "flannel has no ConfigMap kube-flannel-cfg"
            }
            _ => return None,
        })
    }

    pub(crate) fn network_settings(&self) -> NetworkSettings {
        let Some(node) = self.nodes.values().find(|node| node.plugin().is_some()) else {
            return NetworkSettings::default();
        };
        match self.network_plugin(node) {
            Some(NetworkPlugin::Calico) => self.calico(node),
            Some(NetworkPlugin::Cilium) => self.cilium(),
            Some(NetworkPlugin::Flannel) => self.flannel(),
            _ => NetworkSettings::default(),
        }
    }

    fn pools(&self, is_ipv6: bool) -> impl Iterator<Item = &Value> {
        let is_wanted = move |cidr: &str| cidr.contains(':') == is_ipv6;
        self.all("IPPool").filter(move |pool| {
            let spec = &pool["spec"];
            let is_for_pods = spec["allowedUses"].is_null()
                || items(&spec["allowedUses"]).any(|it| it == "Workload");
            spec["cidr"].as_str().is_some_and(is_wanted) && spec["disabled"] != true && is_for_pods
        })
    }

    fn calico(&self, node: &DiscoveredNode) -> NetworkSettings {
        let spec = |kind| self.object(kind, "default").map_or(&Value::Null, |it| &it["spec"]);
        let (felix, bgp, ipam) =
            (spec("FelixConfiguration"), spec("BGPConfiguration"), spec("IPAMConfig"));
        let [pool, pool6] = [false, true].map(|it| self.pools(it).next().unwrap_or(&Value::Null));
        let mode = |pool: &Value, key| {
            pool["spec"].is_object().then(|| or(&pool["spec"][key], "Never".into()))
        };
        let masquerades =
            |pool: &Value| pool["spec"].is_object().then(|| pool["spec"]["natOutgoing"] == true);
        let agent = self.object("DaemonSet", "calico-node").unwrap_or(&Value::Null);
        let env = |name| variable(agent, name);
        let felix_setting = |name, key: &str| or(&env(name), felix[key].clone());
        let config =
            self.object("ConfigMap", "calico-config").map_or(&Value::Null, |it| &it["data"]);
        let (cni, plugin) =
            (node.cni_config().unwrap_or(&Value::Null), node.plugin().unwrap_or(&Value::Null));
        let cidrs = |key: &str| Value::from_iter(items(&bgp[key]).map(|it| it["cidr"].clone()));
        NetworkSettings {
            required: json!({
                "calico_network_backend": config["calico_backend"],
                "calico_pool_name": pool["metadata"]["name"],
                "calico_pool_cidr": pool["spec"]["cidr"],
                "calico_pool_blocksize": pool["spec"]["blockSize"],
                "calico_ipip_mode": mode(pool, "ipipMode"),
                "calico_vxlan_mode": mode(pool, "vxlanMode"),
                "calico_pool_cidr_ipv6": pool6["spec"]["cidr"],
                "calico_pool_blocksize_ipv6": pool6["spec"]["blockSize"],
                "calico_vxlan_mode_ipv6": mode(pool6, "vxlanMode"),
                "calico_vxlan_port": felix_setting("FELIX_VXLANPORT", "vxlanPort"),
                "calico_vxlan_vni": felix_setting("FELIX_VXLANVNI", "vxlanVNI"),
                "calico_cni_name": cni["name"],
                "calico_ipam_host_local": plugin["ipam"]["type"] == "host-local",
                "calico_bpf_enabled": or(&felix_setting("FELIX_BPFENABLED", "bpfEnabled"), false.into()),
                "calico_wireguard_enabled": or(&felix_setting("FELIX_WIREGUARDENABLED", "wireguardEnabled"), false.into()),
                "global_as_num": bgp["asNumber"].as_u64().filter(|_| config["calico_backend"] == "bird"),
                "nat_outgoing": masquerades(pool),
                "nat_outgoing_ipv6": masquerades(pool6),
            }),
            optional: json!({
                "typha_enabled": self.object("Deployment", "calico-typha").is_some(),
                "calico_veth_mtu": or(&config["veth_mtu"], plugin["mtu"].clone()),
                "calico_cni_bandwidth": items(&cni["plugins"]).any(|it| it["type"] == "bandwidth"),
                // kubespray's default names the node's IP too.
                "calico_ip_auto_method": env("IP_AUTODETECTION_METHOD").as_str().filter(|it| !it.contains("$(")),
                "calico_ipam_strictaffinity": ipam["strictAffinity"],
                "calico_bgp_listen_port": bgp["listenPort"],
                "calico_advertise_cluster_ips": items(&bgp["serviceClusterIPs"]).next().is_some(),
                "calico_advertise_service_external_ips": cidrs("serviceExternalIPs"),
                "calico_advertise_service_loadbalancer_ips": cidrs("serviceLoadBalancerIPs"),
            }),
        }
    }

    fn cilium_config(&self) -> &Value {
        self.object("ConfigMap", "cilium-config").map_or(&Value::Null, |it| &it["data"])
    }

    fn cilium(&self) -> NetworkSettings {
        let config = self.cilium_config();
        let is_on = |key: &str| config[key] == "true" || config[key] == "strict";
        let is_native = config["routing-mode"] == "native";
        let of_pool = |key: &str| (config["ipam"] == "cluster-pool").then(|| &config[key]);
        let encryption =
            ["ipsec", "wireguard"].into_iter().find(|it| is_on(&format!("enable-{it}")));
        NetworkSettings {
            required: json!({
                "cilium_tunnel_mode": if is_native { "disabled".into() } else { or(&config["tunnel-protocol"], "vxlan".into()) },
                "cilium_auto_direct_node_routes": is_native.then(|| is_on("auto-direct-node-routes")),
                "cilium_native_routing_cidr": is_native.then(|| &config["ipv4-native-routing-cidr"]),
                "cilium_ipam_mode": config["ipam"],
                "cilium_pool_cidr": of_pool("cluster-pool-ipv4-cidr"),
                "cilium_pool_cidr_ipv6": of_pool("cluster-pool-ipv6-cidr"),
                "cilium_kube_proxy_replacement": is_on("kube-proxy-replacement").then_some(true),
                "cilium_encryption_enabled": encryption.is_some(),
                "cilium_encryption_type": encryption,
                "cilium_cluster_id": config["cluster-id"],
                "cilium_cluster_name": config["cluster-name"],
            }),
            optional: json!({
                "cilium_pool_mask_size": of_pool("cluster-pool-ipv4-mask-size"),
                "cilium_mtu": config["mtu"],
                "cilium_enable_hubble": self.object("Deployment", "hubble-relay").is_some(),
                "cilium_enable_bgp_control_plane": is_on("enable-bgp-control-plane"),
                "cilium_enable_bpf_masquerade": is_on("enable-bpf-masquerade"),
                "cilium_gateway_api_enabled": is_on("enable-gateway-api"),
                "cilium_l2announcements": is_on("enable-l2-announcements"),
            }),
        }
    }

    fn flannel_config(&self) -> Value {
        let config_map = self.named("ConfigMap", "kube-flannel-cfg").next();
        config_map.map(|it| document(it, "net-conf.json")).unwrap_or_default()
    }

    fn flannel(&self) -> NetworkSettings {
        let backend = &self.flannel_config()["Backend"];
        let of_vxlan = |key: &str, default: Value| {
            (backend["Type"] == "vxlan").then(|| or(&backend[key], default))
        };
        let agents = self.addons.workloads.get("flannel").into_iter().flatten();
        let containers = agents.flat_map(|it| items(&it["spec"]["template"]["spec"]["containers"]));
        let words = Vec::from_iter(
            containers.flat_map(|it| items(&it["command"]).chain(items(&it["args"]))),
        );
        let flag = |prefix| {
            words
                .iter()
                .find_map(|it| it.as_str()?.strip_prefix(prefix))
                .filter(|it| !it.contains("$("))
        };
        NetworkSettings {
            required: json!({
                "flannel_backend_type": backend["Type"],
                "flannel_vxlan_port": of_vxlan("Port", 8472.into()),
                "flannel_vxlan_vni": of_vxlan("VNI", 1.into()),
                "flannel_interface": flag("--iface="),
                "flannel_interface_regexp": flag("--iface-regex="),
            }),
            optional: json!({
                "flannel_vxlan_direct_routing": backend["DirectRouting"],
                "flannel_mtu": backend["MTU"],
            }),
        }
    }
}

fn or(value: &Value, default: Value) -> Value {
    if value.is_null() { default } else { value.clone() }
}

/// A variable in the environment of a workload's first container.
fn variable(workload: &Value, name: &str) -> Value {
    let mut env = items(&workload["spec"]["template"]["spec"]["containers"][0]["env"]);
    env.find(|it| it["name"] == name).map(|it| it["value"].clone()).unwrap_or_default()
}
