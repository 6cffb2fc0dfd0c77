//! The removal of a CNI from a node, as calls of the shell library's `network.sh`.

use crate::model::cni::{Leftover, NetworkPlugin};
use crate::remote::Script;

/// The CNI's agent must already be stopped. For a CNI that is not built in, this removes only the
/// standard plugins' nftables tables and the pod routes.
pub(super) fn remove(script: &mut Script, plugin: NetworkPlugin) -> &mut Script {
    for leftover in plugin.description().leftovers {
        match *leftover {
            Leftover::Service(name) => script.call("retire_service", [name]),
            Leftover::Bridge(name) => script.call("drop_bridge", [name]),
            Leftover::Links(pattern) => script.call("drop_links", [pattern]),
            Leftover::ModuleLink(name) => script.call("take_link_down", [name]),
            Leftover::RouteProtocol(number) => {
                script.call("drop_route_protocol", [number.to_string()])
            }
            Leftover::RouteTables(tables) => {
                script.call("drop_route_tables", tables.iter().map(u32::to_string))
            }
            Leftover::Chains { prefix, rules } => {
                script.call("drop_chains", [prefix].into_iter().chain(rules))
            }
            Leftover::NftTables(pattern) => script.call("drop_nft_tables", [pattern]),
            Leftover::IpSets(prefix) => script.call("drop_ipsets", [prefix]),
            Leftover::BpfPrograms(prefix) => script.call("detach_bpf", [prefix]),
            Leftover::Mount(path) => script.call("drop_mount", [path]),
            Leftover::Configs(globs) => script.call("drop_cni_configs", globs),
            Leftover::DisabledConfigs(suffix) => script.call("restore_cni_configs", [suffix]),
            Leftover::Binaries(globs) => script.call("drop_cni_binaries", globs),
            Leftover::Paths(globs) => script.call("drop_paths", globs),
        };
    }
    script.call("drop_nft_tables", ["cni_plugins_masquerade|cni_hostport"]).code("drop_pod_routes")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `tests/lab/network/leftovers.rs` runs these snapshots on a node.
    #[test]
    fn removal() {
        for plugin in NetworkPlugin::built_in() {
            insta::assert_snapshot!(plugin.name(), remove(&mut Script::default(), plugin).as_str());
        }
    }
}
