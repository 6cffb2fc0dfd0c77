//! The workloads that a CNI switch affects.

use std::collections::BTreeMap;

use crate::k8s::object::ObjectId;
use crate::model::switch::Webhook;

#[derive(Clone, Debug, Default)]
pub struct Workloads {
    /// The pods on the pod network.
    pub pods: Vec<Pod>,
    /// The admission webhooks that would reject new pods while the network is down.
    pub webhooks: Vec<Webhook>,
    pub policies: Vec<ObjectId>,
    pub gitops: Vec<&'static str>,
}

#[derive(Clone, Debug)]
pub struct Pod {
    pub namespace: String,
    pub name: String,
    pub has_controller: bool,
    pub is_ready: bool,
    pub labels: BTreeMap<String, String>,
}
