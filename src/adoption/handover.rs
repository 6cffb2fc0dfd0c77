//! What each node needs before an ordinary plan can be made for it.

use std::collections::BTreeMap;

use anyhow::Result;

use super::sighting::{LIBRARY, Sighting};
use super::{Foreign, bridge};
use crate::desired::Component::{ApiServer, Etcd};
use crate::desired::{Mode, kubeadm};
use crate::encryption;
use crate::fleet::Fleet;
use crate::object::ObjectId;
use crate::observe::{self, Contents, FileState, Metadata, Observed, Rendering};
use crate::record::{Record, SERVED_PATH};
use crate::remote::{self, Script};
use crate::spec::Cluster;
use crate::survey::Survey;

pub struct Handover {
    pub nodes: BTreeMap<String, NodeHandover>,
    /// A Service of another name than bootstrap's that holds the address of the cluster's DNS.
    pub dns_service: Option<ObjectId>,
}

pub struct NodeHandover {
    pub record: Record,
    /// By the path at which bootstrap looks for a file: where it is, and what it holds.
    pub copies: BTreeMap<String, (String, Contents)>,
    /// The name under which the bridge's leases of addresses are kept.
    pub leases: Option<String>,
    rendering: Rendering,
}

impl Foreign {
    pub async fn handover(&self, fleet: &Fleet, survey: &Survey) -> Result<Handover> {
        let cluster = &survey.desired.cluster;
        let script = |name: &str| {
            let mut script = Script::for_node(cluster, &cluster.nodes[name], LIBRARY);
            let is_there = |path: &str| survey.observed.nodes[name].files.contains_key(path);
            for (from, to) in copies(cluster, &self.nodes[name]) {
                // An unused file must not pass for the keys of the data.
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
            let manifests = Sighting::parse(answer)?.manifests;
            let network =
                bridge(cluster, &self.nodes[name]).and_then(|(_, it)| it["name"].as_str());
            Ok(NodeHandover {
                record: self.record(cluster, name),
                copies,
                leases: network.filter(|name| *name != "bridge").map(String::from),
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
            anyhow::bail!("looking at {name}: {cause}");
        }
        let address = cluster.dns.service_address.to_string();
        let holder = self.objects.iter().find(|it| it["spec"]["clusterIP"] == *address);
        let dns_service = holder.map(ObjectId::of).filter(|id| id.name != "kube-dns");
        Ok(Handover { nodes: answers.nodes, dns_service })
    }
}

impl Handover {
    /// What will be observed once the nodes have been handed over.
    pub fn foresee(&self, observed: &Observed) -> Observed {
        let mut observed = observed.clone();
        for (name, node) in &self.nodes {
            let Some(state) = observed.nodes.get_mut(name) else { continue };
            let metadata = Metadata { mode: Mode::PRIVATE, owner: (0, 0), modified: state.now };
            let copies =
                node.copies.iter().map(|(to, (_, content))| (to.as_str(), content.clone()));
            for (path, content) in copies.chain([(SERVED_PATH, Contents::new(b"1\n"))]) {
                let file = FileState { metadata: metadata.clone(), content: Some(content) };
                state.files.insert(path.into(), file);
            }
            (state.record, state.rendering) = (Some(node.record.clone()), node.rendering.clone());
        }
        observed
    }
}

/// Files that may serve as bootstrap's. The first apply replaces the credentials among them.
fn copies(cluster: &Cluster, it: &Sighting) -> Vec<(String, String)> {
    let paths = &cluster.paths;
    let etcd = |name| format!("{}/{name}", paths.etcd_cert_dir);
    let flag = |component, name| it.flag(component, name).map(String::from);
    let authority = it.flag(Etcd, "trusted-ca-file");
    let authority_key =
        authority.and_then(|path| Some(format!("{}-key.pem", path.strip_suffix(".pem")?)));
    let admin = it.manifests.get(&ApiServer).map(|_| format!("{}/admin.conf", paths.config_dir));
    let all = [
        (authority.or(it.flag(ApiServer, "etcd-cafile")).map(String::from), etcd("ca.crt")),
        (authority_key, etcd("ca.key")),
        (flag(Etcd, "peer-cert-file"), etcd("healthcheck-client.crt")),
        (flag(Etcd, "peer-key-file"), etcd("healthcheck-client.key")),
        (flag(ApiServer, encryption::FLAG), kubeadm::encryption_path(cluster)),
        (admin, format!("{}/super-admin.conf", paths.config_dir)),
    ];
    all.into_iter().filter_map(|(from, to)| Some((from?, to))).collect()
}
