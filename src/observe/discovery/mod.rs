//! Discovers how a cluster built by kubeadm or kubespray is configured, for `adopt`.

mod addons;
mod differences;
mod handover;
mod layout;
mod network;
mod node;
mod settings;

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::k8s::object::NAMESPACE;
use crate::model::record::{Owned, Peer, RECORD_VERSION, Record};
use crate::model::{ADDON_PREFIX, Cluster, Facts, NetworkPlugin};
use crate::observe::discovery::node::DiscoveredNode;
use crate::observe::{self, Question};
use crate::remote::fleet::Fleet;
use crate::state::Survey;

/// kubespray's timer. It knows neither bootstrap's files nor its restart order, so it is removed.
const CERT_RENEWAL_TIMER: &str = "k8s-certs-renew.timer";

/// The nodes that run cluster components but have no bootstrap record.
pub struct Foreign {
    nodes: BTreeMap<String, DiscoveredNode>,
    objects: Vec<Value>,
    addons: addons::Running,
}

impl Foreign {
    pub async fn look(fleet: &Fleet, survey: &Survey) -> Result<Self> {
        let cluster = &survey.desired.cluster;
        let script = |name: &str| Question {
            script: node::script(cluster, &cluster.nodes[name]),
            slowness: 8,
        };
        let names = survey.observed.nodes.keys();
        let answers =
            observe::ask_all(fleet, names, script, |_, it| DiscoveredNode::parse(it)).await?;
        if let Some((name, cause)) =
            survey.observed.unreachable.iter().chain(&answers.unreachable).next()
        {
            bail!("cannot inspect {name}, and adopt needs every node: {cause}");
        }
        let mut nodes = answers.nodes;
        let objects =
            nodes.values_mut().map(|it| std::mem::take(&mut it.objects)).find(|it| !it.is_empty());
        nodes.retain(|name, it| !it.is_bare() && survey.observed.nodes[name].record.is_none());
        ensure!(
            nodes.is_empty() || objects.is_some(),
            "no control-plane node can reach the API with {}/admin.conf; repair the cluster first",
            cluster.paths.config_dir
        );
        Ok(Self { nodes, objects: objects.unwrap_or_default(), addons: Default::default() })
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// Gives each node the record that it would have if bootstrap had built it.
    pub fn recall(&self, cluster: &Cluster, facts: &mut BTreeMap<String, Facts>) {
        for (name, facts) in facts.iter_mut().filter(|(name, _)| self.nodes.contains_key(*name)) {
            facts.record = Some(self.record(cluster, name));
        }
    }

    /// The first apply removes whatever this lists as owned and the inventory does not ask for.
    fn record(&self, cluster: &Cluster, name: &str) -> Record {
        let (discovered, node) = (&self.nodes[name], &cluster.nodes[name]);
        let (mut versions, mut owned) = (discovered.versions.clone(), Owned::default());
        versions
            .extend(discovered.versions.get("kubelet").map(|it| ("kubeadm".into(), it.clone())));
        if node.roles.control_plane {
            let image = self
                .object("Deployment", "coredns")
                .and_then(|it| it.pointer("/spec/template/spec/containers/0/image")?.as_str());
            versions.extend(
                image.and_then(crate::k8s::image::version).map(|it| ("coredns".into(), it)),
            );
            owned.services.insert(CERT_RENEWAL_TIMER.into());
            let releases = self.addons.releases.iter();
            versions
                .extend(releases.map(|(name, it)| (format!("{ADDON_PREFIX}{name}"), it.clone())));
            owned.objects.extend(self.addons.replaced.iter().cloned());
        }
        owned.files.extend(bridge(cluster, discovered).map(|(path, _)| path.clone()));

        let mut pod_ranges = discovered.pod_cidrs();
        if let Some(object) = self.object("Node", name).filter(|_| pod_ranges.is_empty()) {
            pod_ranges = Vec::deserialize(&object["spec"]["podCIDRs"]).unwrap_or_default();
        }
        let peer = Peer { pod_ranges, ..node.as_peer() };
        Record {
            version: RECORD_VERSION,
            node: name.into(),
            cluster: cluster.identity(),
            versions,
            published: Default::default(),
            peers: [(name.into(), peer)].into(),
            removed: Default::default(),
            owned,
            inventory: None,
        }
    }

    /// One that is cluster-scoped, or in `kube-system`.
    fn object(&self, kind: &str, name: &str) -> Option<&Value> {
        let is_system =
            |it: &&Value| it["metadata"]["namespace"].as_str().is_none_or(|it| it == NAMESPACE);
        self.named(kind, name).find(is_system)
    }

    fn named(&self, kind: &str, name: &str) -> impl Iterator<Item = &Value> {
        self.all(kind).filter(move |it| it["metadata"]["name"] == name)
    }

    fn all(&self, kind: &str) -> impl Iterator<Item = &Value> {
        self.objects.iter().filter(move |it| it["kind"] == kind)
    }

    /// A YAML or JSON document in a ConfigMap of `kube-system`; null if there is none.
    fn document(&self, config_map: &str, key: &str) -> Value {
        self.object("ConfigMap", config_map).map(|it| document(it, key)).unwrap_or_default()
    }
}

/// The node's CNI configuration, if bootstrap's own bridge takes its place.
fn bridge<'a>(cluster: &Cluster, discovered: &'a DiscoveredNode) -> Option<&'a (String, Value)> {
    discovered.network.as_ref().filter(|_| cluster.network.fabric.plugin == NetworkPlugin::Bridge)
}

fn document(config_map: &Value, key: &str) -> Value {
    let text = config_map["data"][key].as_str().unwrap_or_default();
    serde_saphyr::from_str(text).unwrap_or_default()
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(dir, _)| dir)
}
