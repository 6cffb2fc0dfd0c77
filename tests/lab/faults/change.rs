//! What a round asks of the cluster.

use serde_json::json;

use crate::certificates;
use crate::ha::SET_UP_USER;
use crate::harness::{Lab, Release};
use crate::random::Random;

#[derive(Clone, Copy, Debug)]
pub enum Change {
    Kubelet,
    Sysctl,
    Scheduler,
    ApiServer,
    Etcd,
    Dns,
    WorkerComesOrGoes,
    MemberIsRemoved,
    MemberIsReinstalled,
    CertificateAges,
    CertificatesAreRenewed,
    RuntimeUpgrade,
    KubernetesUpgrade,
    Rotation(&'static str),
}

impl Change {
    /// One for each round.
    pub fn deck() -> Vec<Self> {
        let counts = [
            (Self::Kubelet, 3),
            (Self::Sysctl, 3),
            (Self::Scheduler, 3),
            (Self::ApiServer, 2),
            (Self::Etcd, 2),
            (Self::Dns, 2),
            (Self::WorkerComesOrGoes, 4),
            (Self::MemberIsRemoved, 1),
            (Self::MemberIsReinstalled, 1),
            (Self::CertificateAges, 3),
            (Self::CertificatesAreRenewed, 1),
            (Self::RuntimeUpgrade, 1),
            (Self::KubernetesUpgrade, 1),
            (Self::Rotation("ca"), 1),
            (Self::Rotation("service-account-key"), 1),
            (Self::Rotation("encryption-key"), 1),
        ];
        counts.into_iter().flat_map(|(change, count)| vec![change; count]).collect()
    }
}

/// What the rounds so far have made of the cluster.
pub struct Site {
    kubernetes: Release,
    runtime: Release,
    current: Release,
    /// Gives a setting a value that it has not had.
    edits: u32,
}

impl Site {
    pub fn new(lab: &mut Lab) -> Self {
        let (older, current) = (Release::older(lab.shape), Release::current(lab.shape));
        older.write_to(&mut lab.inventory);
        lab.machine("kill", "w2");
        lab.inventory.remove("w2");
        lab.on_all(SET_UP_USER);
        lab.inventory
            .set("all", json!({ "ansible_user": "ops", "kube_encrypt_secret_data": true }));
        Self { kubernetes: older.clone(), runtime: older, current, edits: 0 }
    }

    /// Edits the inventory or the machines, and returns the command that deals with that.
    pub fn prepare(
        &mut self,
        lab: &mut Lab,
        change: Change,
        random: &mut Random,
    ) -> Vec<&'static str> {
        self.edits += 1;
        let (edits, server) = (self.edits, random.pick(&["cp1", "cp2", "cp3"]));
        let mut set = |variables| lab.inventory.set("all", variables);
        match change {
            Change::Kubelet => set(json!({ "kubelet_max_pods": 60 + edits })),
            Change::Sysctl => set(
                json!({ "additional_sysctl": [{ "name": "net.core.somaxconn", "value": 5000 + edits }] }),
            ),
            Change::Scheduler => set(
                json!({ "kube_kubeadm_scheduler_extra_args": { "http2-max-streams-per-connection": 500 + edits } }),
            ),
            Change::ApiServer => set(
                json!({ "kube_kubeadm_apiserver_extra_args": { "max-requests-inflight": 500 + edits } }),
            ),
            Change::Etcd => set(json!({ "etcd_snapshot_count": 20000 + edits })),
            Change::Dns => {
                set(json!({ "coredns_default_zone_cache_block": format!("cache {}", 30 + edits) }))
            }
            Change::WorkerComesOrGoes if lab.nodes().contains(&"w2".into()) => {
                return vec!["remove-node", "w2"];
            }
            Change::WorkerComesOrGoes => {
                reinstall(lab, "w2");
                lab.inventory.add("w2", &["kube_node"]);
            }
            Change::MemberIsRemoved => return vec!["remove-node", server],
            Change::MemberIsReinstalled => reinstall(lab, server),
            Change::CertificateAges => {
                let name = random.pick(&["apiserver", "apiserver-kubelet-client"]);
                let [certificate, key] =
                    ["crt", "key"].map(|end| format!("/etc/kubernetes/pki/{name}.{end}"));
                certificates::age(lab, server, (&certificate, &key), 10);
            }
            Change::CertificatesAreRenewed => return vec!["certs", "renew"],
            Change::Rotation(key) => return vec!["rotate", key],
            Change::RuntimeUpgrade => self.runtime = self.current.clone(),
            Change::KubernetesUpgrade => self.kubernetes = self.current.clone(),
        }
        self.kubernetes.clone().with_runtime_of(&self.runtime).write_to(&mut lab.inventory);
        vec!["apply"]
    }

    /// One more try must be enough. A server that was removed stays listed, and so joins again.
    pub fn finish(&self, lab: &mut Lab, command: &[&str]) {
        if let ["remove-node", node] = command {
            lab.run(&["remove-node", node, "--yes"]).exits(0);
            if *node == "w2" {
                lab.inventory.remove(node);
            }
        }
        if let ["rotate", key] = command {
            lab.run(&["rotate", key, "--yes"]).exits(0);
        }
        lab.apply();
    }
}

fn reinstall(lab: &mut Lab, node: &str) {
    lab.machine("add", node);
    lab.on(node, SET_UP_USER);
}
