//! Valid inventories: by hand, at random, and as random changes of one another.

use std::collections::BTreeMap;
use std::net::IpAddr;

use serde_json::{Map, Value, json};

use crate::random::Random;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Endpoint {
    Virtual,
    Foreign,
    Local,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Topology {
    Stacked,
    /// Under systemd, on machines of its own.
    Apart(usize),
    /// Under systemd, on the control plane's machines.
    Shared,
}

#[derive(Clone, Debug)]
pub struct Blueprint {
    pub topology: Topology,
    pub endpoint: Endpoint,
    pub control_plane: usize,
    pub workers: usize,
    /// By group.
    pub variables: BTreeMap<&'static str, Map<String, Value>>,
    /// Shuffles the hosts, unless it is 0.
    pub host_order: u64,
}

pub const VIRTUAL_ADDRESS: &str = "192.0.2.250";

/// `cp1` is 192.0.2.11, `etcd1` is .31 and `w1` is .51.
pub fn address(name: &str) -> IpAddr {
    let (stem, number) = name.split_at(name.find(char::is_numeric).unwrap());
    let base = [("cp", 10), ("etcd", 30), ("w", 50)].iter().find(|it| it.0 == stem).unwrap().1;
    [192, 0, 2, base + number.parse::<u8>().unwrap()].into()
}

/// Groups, variables and the values that they may take beside being unset.
fn settings() -> Vec<(&'static str, &'static str, Value)> {
    vec![
        ("all", "kube_encrypt_secret_data", json!([true])),
        ("all", "kube_encryption_algorithm", json!(["aescbc"])),
        ("all", "kube_encryption_resources", json!([["secrets", "configmaps"]])),
        ("all", "kubernetes_audit", json!([true])),
        ("all", "kube_feature_gates", json!([["ImageVolume=true"]])),
        ("all", "kube_kubeadm_apiserver_extra_args", json!([{"v": "3"}, {"v": "4"}])),
        ("all", "kube_kubeadm_scheduler_extra_args", json!([{"v": "3"}])),
        ("all", "supplementary_addresses_in_ssl_keys", json!([["api.example.com"]])),
        ("all", "etcd_cert_alt_names", json!([["etcd.example.com"]])),
        ("all", "etcd_log_level", json!(["warn", "error"])),
        ("all", "containerd_debug_level", json!(["warn"])),
        ("all", "rollout_batch_percent", json!([50, 100])),
        ("all", "kube_proxy_mode", json!(["iptables"])),
        ("kube_node", "kube_proxy_mode", json!(["nftables"])),
        ("kube_node", "kubelet_max_pods", json!([50, 60])),
        ("kube_control_plane", "kubelet_max_pods", json!([40])),
        ("kube_node", "node_labels", json!([{"example.com/rack": "a"}, {"example.com/row": "b"}])),
        ("kube_node", "node_taints", json!([["gpu=a:NoSchedule"], ["gpu=b:NoSchedule"]])),
    ]
}

impl Blueprint {
    pub fn new(topology: Topology, control_plane: usize, workers: usize) -> Self {
        let variables = BTreeMap::new();
        Self {
            topology,
            endpoint: Endpoint::Virtual,
            control_plane,
            workers,
            variables,
            host_order: 0,
        }
    }

    pub fn with(&self, variable: &str, value: Value) -> Self {
        self.with_for("all", variable, value)
    }

    pub fn with_for(&self, group: &'static str, variable: &str, value: Value) -> Self {
        let mut changed = self.clone();
        changed.variables.entry(group).or_default().insert(variable.into(), value);
        changed
    }

    pub fn random(random: &mut Random) -> Self {
        let members = random.pick(&[1, 1, 3, 3, 3, 5]);
        let topology = random.pick(&[
            Topology::Stacked,
            Topology::Stacked,
            Topology::Apart(members),
            Topology::Shared,
        ]);
        let control_plane =
            if topology == Topology::Apart(members) { 1 + random.below(3) } else { members };
        let mut blueprint = Self::new(topology, control_plane, 1 + random.below(2));
        blueprint.endpoint = random.pick(&[Endpoint::Virtual, Endpoint::Foreign, Endpoint::Local]);
        blueprint.vary(random, 3);
        blueprint
    }

    /// Another inventory of the same cluster, which may have grown.
    pub fn changed(&self, random: &mut Random) -> Self {
        let mut next = self.clone();
        next.vary(random, 2);
        next.workers += random.below(3) / 2;
        let grow = |members: &mut usize| *members = (*members + 2).min(5);
        match (&mut next.topology, random.below(5)) {
            (Topology::Apart(members), 0) => grow(members),
            (Topology::Apart(_), 1) => next.control_plane += 1,
            (_, 0) => grow(&mut next.control_plane),
            _ => {}
        }
        next
    }

    fn vary(&mut self, random: &mut Random, one_in: usize) {
        for (group, variable, values) in settings() {
            // Encryption has the most states to get wrong.
            if random.one_in(if variable == "kube_encrypt_secret_data" { 2 } else { 2 * one_in }) {
                let variables = self.variables.entry(group).or_default();
                if variables.shift_remove(variable).is_none() || random.one_in(3) {
                    variables.insert(variable.into(), random.pick(values.as_array().unwrap()));
                }
            }
        }
    }

    pub fn yaml(&self) -> String {
        let mut order = Random(self.host_order);
        let mut hosts = |stem: &str, count: usize| -> Map<String, Value> {
            let mut names: Vec<_> = (1..=count).map(|number| format!("{stem}{number}")).collect();
            if self.host_order != 0 {
                order.shuffle(&mut names);
            }
            names
                .iter()
                .map(|name| (name.clone(), json!({ "ansible_host": address(name) })))
                .collect()
        };
        let etcd = match self.topology {
            Topology::Apart(members) => hosts("etcd", members),
            _ => hosts("cp", self.control_plane),
        };
        let mut groups = vec![
            ("etcd", etcd),
            ("kube_control_plane", hosts("cp", self.control_plane)),
            ("kube_node", hosts("w", self.workers)),
        ];
        let mut shared = json!({
            "kube_version": "1.34.3",
            "kube_network_plugin": "bridge",
            "enable_nodelocaldns": false,
            "kube_asymmetric_encryption_algorithm": "ECDSA-P256",
            "etcd_deployment_type": if self.topology == Topology::Stacked { "kubeadm" } else { "host" },
        });
        if self.endpoint != Endpoint::Local {
            shared["loadbalancer_apiserver"] = json!({ "address": VIRTUAL_ADDRESS, "port": 8443 });
        }
        if self.endpoint == Endpoint::Virtual {
            groups.push(("kube_load_balancer", hosts("cp", self.control_plane)));
        }
        if self.host_order != 0 {
            order.shuffle(&mut groups);
        }

        let variables = |group| self.variables.get(group).cloned().unwrap_or_default();
        shared.as_object_mut().unwrap().extend(variables("all"));
        let group = |(name, hosts)| (name, json!({ "hosts": hosts, "vars": variables(name) }));
        let children = Value::from_iter(groups.into_iter().map(group));
        bootstrap::k8s::yaml::to_string(&json!({ "all": { "vars": shared, "children": children } }))
    }
}
