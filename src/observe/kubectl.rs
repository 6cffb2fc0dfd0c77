//! The preamble of every script that queries the API with kubectl.

use crate::model::{Cluster, Node};
use crate::remote::{Script, scripts};

pub(super) fn new_script(cluster: &Cluster, node: &Node) -> Script {
    let mut script = Script::for_node(cluster, node, scripts::PROBE_FRAMING);
    script.code(scripts::API_PROBES);
    script
}
