//! The settings of a cluster that another tool built.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

#[derive(Default)]
pub(crate) struct Discovered {
    /// Null stands for unknown.
    pub variables: Map<String, Value>,
    /// By component: the flags that differ from those that bootstrap would give it.
    pub flags: BTreeMap<&'static str, BTreeMap<String, String>>,
    /// The KubeletConfiguration of each node.
    pub kubelets: Vec<Value>,
    pub kube_proxy: Value,
    /// By manifest set.
    pub workloads: BTreeMap<String, Vec<Value>>,
}
