//! Asks the nodes for what their [`Handover`] needs.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Foreign;
use super::node::DiscoveredNode;
use crate::desired::Component::{ApiServer, Etcd};
use crate::desired::kubeadm;
use crate::k8s::encryption;
use crate::k8s::object::ObjectId;
use crate::model::Cluster;
use crate::observe;
use crate::remote::fleet::Fleet;
use crate::remote::scripts;
use crate::remote::{self, Script};
use crate::state::{Contents, Rendering, Survey};
use crate::state::{Handover, NodeHandover};

impl Foreign {
    pub async fn handover(&self, fleet: &Fleet, survey: &Survey) -> Result<Handover> {
        let cluster = &survey.desired.cluster;
        let script = |name: &str| {
            let mut script =
                Script::for_node(cluster, &cluster.nodes[name], scripts::DISCOVERY_PROBES);
            let is_there = |path: &str| survey.observed.nodes[name].files.contains_key(path);
            for (from, to) in copies(cluster, &self.nodes[name]) {
                // Always overwrite the encryption config: a stale one has the wrong keys.
                if from != to && (!is_there(&to) || to == kubeadm::encryption_path(cluster)) {
                    script.call("sight_copy", [from, to]);
                }
            }
            if let Some(input) = &survey.desired.setups[name].render {
                script.render_input(input).code("sight_rendering || true");
            }
            script
        };
        let parse = |name: &str, answer: &str| {
            let mut copies = BTreeMap::new();
            for line in remote::lines(answer) {
                if let ["copy", from, to, content] = line[..] {
                    copies
                        .insert(to.into(), (from.into(), Contents::new(&remote::decode(content)?)));
                }
            }
            let manifests = DiscoveredNode::parse(answer)?.manifests;
            let network = self.nodes[name].cni_config().and_then(|it| it["name"].as_str());
            let own = cluster.network.fabric.plugin.description().host_local_network;
            Ok(NodeHandover {
                record: self.record(cluster, name),
                copies,
                leases: network
                    .filter(|name| own.is_some_and(|own| own != *name))
                    .map(String::from),
                rendering: if manifests.is_empty() {
                    Rendering::Unknown
                } else {
                    Rendering::Kept(manifests)
                },
            })
        };
        let question = |name: &str| observe::Question { script: script(name), slowness: 8 };
        let answers = observe::ask_all(fleet, self.nodes.keys(), question, parse).await?;
        if let Some((name, cause)) = answers.unreachable.first_key_value() {
            anyhow::bail!("inspecting {name}: {cause}");
        }
        let address = cluster.dns.service_address.to_string();
        let holder = self.all("Service").find(|it| it["spec"]["clusterIP"] == *address);
        let dns_service = holder.map(ObjectId::of).filter(|id| id.name != "kube-dns");
        Ok(Handover { nodes: answers.nodes, dns_service })
    }
}

/// Existing files to copy to bootstrap's paths, as `(from, to)`. The first apply replaces the
/// credentials among them.
fn copies(cluster: &Cluster, it: &DiscoveredNode) -> Vec<(String, String)> {
    let paths = &cluster.paths;
    let etcd = |name| format!("{}/{name}", paths.etcd_cert_dir);
    let flag = |component, name| it.flag(component, name).map(String::from);
    let ca = it.flag(Etcd, "trusted-ca-file");
    let ca_key = ca.and_then(|path| Some(format!("{}-key.pem", path.strip_suffix(".pem")?)));
    let admin = it.manifests.get(&ApiServer).map(|_| format!("{}/admin.conf", paths.config_dir));
    let all = [
        (ca.or(it.flag(ApiServer, "etcd-cafile")).map(String::from), etcd("ca.crt")),
        (ca_key, etcd("ca.key")),
        (flag(Etcd, "peer-cert-file"), etcd("healthcheck-client.crt")),
        (flag(Etcd, "peer-key-file"), etcd("healthcheck-client.key")),
        (flag(ApiServer, encryption::FLAG), kubeadm::encryption_path(cluster)),
        (admin, format!("{}/super-admin.conf", paths.config_dir)),
    ];
    all.into_iter().filter_map(|(from, to)| Some((from?, to))).collect()
}
