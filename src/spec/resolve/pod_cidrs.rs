//! Allocates each node's podCIDR.

use std::collections::{BTreeMap, HashMap};

use ipnetwork::IpNetwork;

use super::live::Live;
use super::network::{Blocks, Ranges};
use crate::base::diagnostic::Diagnostic;
use crate::spec::reader::Reader;

/// A node keeps its recorded podCIDR. A reachable node without one gets the lowest free one.
pub fn assign<'a>(
    reader: &Reader<'a>,
    live: &Live,
    ranges: &Ranges,
) -> BTreeMap<&'a str, Vec<IpNetwork>> {
    let mut assigned = BTreeMap::<_, Vec<_>>::new();
    for stack in &ranges.0 {
        let Some(pods @ Blocks { range, prefix }) = stack.pods else { continue };
        let mut kept = HashMap::new();
        let mut taken = HashMap::new();
        for (node, peer) in &live.peers {
            let Some(block) = peer.pod_ranges.iter().find(|block| range.contains(block.ip()))
            else {
                continue;
            };
            if block.prefix() != prefix && reader.first_time(stack.family.node_prefix) {
                reader.cluster().refuse(
                    stack.family.node_prefix,
                    format!("cannot change on a live cluster: {node} has the podCIDR {block}"),
                    format!("set `{}: {}`", stack.family.node_prefix.name, block.prefix()),
                );
            }
            kept.insert(*node, *block);
            if let Some(other) = taken.insert(*block, node) {
                reader.report(
                    Diagnostic::error(format!(
                        "the podCIDR {block} is recorded for both {other} and {node}"
                    ))
                    .hint("check that both machines belong to this cluster"),
                );
            }
        }

        let mut free = pods.iter().filter(|block| !taken.contains_key(block));
        for host in reader.hosts.iter().filter(|host| host.roles.kubernetes()) {
            let block = match kept.get(host.node.as_str()) {
                Some(block) => Some(*block),
                None if live.facts(host).is_none() => continue,
                None => free.next(),
            };
            let Some(block) = block else {
                if super::cni::has_own_ipam(reader.cluster()) {
                    continue;
                }
                let problem = format!("is {range}, and has no podCIDR left for {}", host.name);
                let hint = "nodes dropped from the inventory keep their podCIDR until removed";
                reader.cluster().refuse(stack.family.pods, problem, hint);
                break;
            };
            assigned.entry(host.node.as_str()).or_default().push(block);
        }
    }
    assigned
}
