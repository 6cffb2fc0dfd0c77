//! Inspects one node of a cluster that another tool built. Read-only.

use std::collections::BTreeMap;

use anyhow::Result;
use ipnetwork::IpNetwork;
use semver::Version;
use serde::Deserialize;
use serde_json::Value;

use crate::desired::Component;
use crate::k8s::{flags, image};
use crate::model::{Cluster, Node};
use crate::remote::scripts;
use crate::remote::{self, Script};
use crate::state::Manifests;

#[derive(Default)]
pub(super) struct DiscoveredNode {
    pub versions: BTreeMap<String, Version>,
    pub kubelet: Option<Kubelet>,
    pub manifests: Manifests,
    /// The flags of an etcd under systemd, however they were given.
    pub etcd_service: Option<BTreeMap<String, String>>,
    /// The path and content of the CNI configuration in use.
    pub network: Option<(String, Value)>,
    /// Whether containerd's data is where the inventory says.
    pub has_storage: bool,
    /// kubelet's `--root-dir`, if it has one.
    pub kubelet_root: Option<String>,
    /// What `sight_api` lists.
    pub objects: Vec<Value>,
}

pub(super) struct Kubelet {
    pub kubeconfig: String,
    pub config: Value,
}

pub(super) fn script(cluster: &Cluster, node: &Node) -> Script {
    let mut script = Script::for_node(cluster, node, scripts::DISCOVERY_PROBES);
    let paths = &cluster.paths;
    script.call("sight_kubelet", [&paths.cni_config_dir, &paths.containerd_storage_dir]);
    script.code("sight_etcd_service");
    if node.roles.control_plane {
        script.code("sight_api || true");
    }
    script
}

impl DiscoveredNode {
    pub fn parse(answer: &str) -> Result<Self> {
        let mut it = Self::default();
        let document = |field| {
            anyhow::Ok(serde_saphyr::from_str(&remote::decode_text(field)?).unwrap_or_default())
        };
        for line in remote::lines(answer) {
            match line[..] {
                ["version", name, version] => {
                    it.versions.extend(version.parse().map(|it| (name.into(), it)))
                }
                ["kubelet", kubeconfig, config] => {
                    it.kubelet =
                        Some(Kubelet { kubeconfig: kubeconfig.into(), config: document(config)? });
                }
                ["manifest", name, text] => {
                    let text = remote::decode_text(text)?;
                    it.manifests.extend(Component::named(name).map(|pod| (pod, text)));
                }
                ["network", path, text] => it.network = Some((path.into(), document(text)?)),
                ["root", path] if !path.is_empty() => it.kubelet_root = Some(path.into()),
                ["storage"] => it.has_storage = true,
                ["etcd", words] => it.etcd_service = Some(etcd_flags(&remote::decode_text(words)?)),
                ["api", lists] => {
                    for list in serde_json::Deserializer::from_slice(&remote::decode(lists)?)
                        .into_iter::<Value>()
                    {
                        it.objects.extend(Vec::deserialize(list?["items"].take())?);
                    }
                }
                _ => {}
            }
        }
        let etcd = it.manifests.get(&Component::Etcd).and_then(|text| image::version_in(text));
        it.versions.extend(etcd.map(|version| ("etcd".into(), version)));
        Ok(it)
    }

    pub fn flag(&self, component: Component, name: &str) -> Option<&str> {
        self.flags(component).get(name).copied()
    }

    pub fn flags(&self, component: Component) -> BTreeMap<&str, &str> {
        match &self.etcd_service {
            Some(flags) if component == Component::Etcd => {
                flags.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect()
            }
            _ => self.manifests.get(&component).into_iter().flat_map(|it| flags::all(it)).collect(),
        }
    }

    pub fn runs_etcd(&self) -> bool {
        self.etcd_service.is_some() || self.manifests.contains_key(&Component::Etcd)
    }

    pub fn is_bare(&self) -> bool {
        self.kubelet.is_none() && !self.runs_etcd()
    }

    /// The CNI's configuration, which Multus wraps in its own.
    pub fn cni_config(&self) -> Option<&Value> {
        let (_, network) = self.network.as_ref()?;
        let first = network["plugins"].get(0).unwrap_or(network);
        Some(first["delegates"].get(0).filter(|_| first["type"] == "multus").unwrap_or(network))
    }

    /// The configuration of the main CNI plugin, which is the first in a chain.
    pub fn plugin(&self) -> Option<&Value> {
        let network = self.cni_config()?;
        Some(network["plugins"].get(0).unwrap_or(network))
    }

    /// The pod CIDRs in the CNI configuration, which may differ from the Node's `podCIDRs`.
    pub fn pod_cidrs(&self) -> Vec<IpNetwork> {
        let ipam = self.plugin().map_or(&Value::Null, |plugin| &plugin["ipam"]);
        let sets = ipam["ranges"].as_array().into_iter().flatten().map(|set| &set[0]);
        sets.chain([ipam]).filter_map(|range| range["subnet"].as_str()?.parse().ok()).collect()
    }
}

/// From a process's environment and arguments.
fn etcd_flags(words: &str) -> BTreeMap<String, String> {
    let (mut words, mut flags) = (words.split('\0').peekable(), BTreeMap::new());
    while let Some(word) = words.next() {
        let Some(setting) = word.strip_prefix("ETCD_").or(word.strip_prefix("--")) else {
            continue;
        };
        let (name, value) = setting.split_once('=').unwrap_or_else(|| {
            (setting, words.next_if(|next| !next.starts_with('-')).unwrap_or("true"))
        });
        flags.insert(name.to_lowercase().replace('_', "-"), value.to_owned());
    }
    flags
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn etcd_takes_its_settings_in_three_spellings() {
        let flags =
            etcd_flags("PATH=/bin\0ETCD_DATA_DIR=/a\0etcd\0--auto-tls\0--name\0b\0--key-file=/c\0");
        let flags: Vec<_> = flags.iter().map(|(name, value)| format!("{name}={value}")).collect();
        assert_eq!(flags, ["auto-tls=true", "data-dir=/a", "key-file=/c", "name=b"]);
    }
}
