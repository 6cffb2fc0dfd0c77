//! Which CNI the inventory chooses, and whether the machines can run it. Only a CNI with rules
//! between its own variables needs a file here.

mod calico;
mod cilium;

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::live::Live;
use crate::base::diagnostic::Origin;
use crate::model::NetworkMode::{self, *};
use crate::model::{Cni, NetworkPlugin, Node, NodeMarks};
use crate::spec::hosts::Host;
use crate::spec::reader::Settings;
use crate::spec::variables::{self as var, Variable};

/// The CNI, and where in the inventory its plugin and mode are set.
pub fn read(settings: Settings) -> Option<(Cni, [Option<Origin>; 2])> {
    let plugin = plugin(settings)?;
    let (mode, variable) = mode(settings, plugin).unzip();
    let origins = [Some(&var::kube_network_plugin), variable].map(|it| settings.origin(it?));
    Some((Cni { plugin, mode }, origins))
}

fn plugin(settings: Settings) -> Option<NetworkPlugin> {
    let name: String = settings.get(&var::kube_network_plugin)?;
    // kubespray's `cni` installs only the standard plugins' binaries.
    let plugin =
        if name == "cni" { Some(NetworkPlugin::None) } else { NetworkPlugin::named(&name) };
    if plugin.is_none() {
        settings.refuse(
            &var::kube_network_plugin,
            format!("is {name:?}, which is not supported"),
            successor(&name),
        );
    }
    plugin
}

/// What to use in place of a CNI that is not built in.
fn successor(name: &str) -> String {
    let nearest = match name {
        "kube-router" => {
            "move to calico with `calico_network_backend: bird`, which also routes by BGP"
        }
        "kube-ovn" => "move to cilium or calico",
        "weave" | "canal" => "kubespray has dropped it too; move to calico",
        "macvlan" => {
            "move to calico with `kube_network_plugin_multus: true`, and attach macvlan through that"
        }
        _ => &format!("write {}", NetworkPlugin::list_built_in("or")),
    };
    format!("{nearest}, or write custom_cni and supply its manifests")
}

/// The CNI's mode and the variable that selects it. Calico has two such variables.
fn mode(settings: Settings, plugin: NetworkPlugin) -> Option<(NetworkMode, &'static Variable)> {
    if plugin == NetworkPlugin::Calico {
        return Some(calico::mode(settings));
    }
    let choices =
        || plugin.modes().iter().filter_map(|(mode, lines)| Some((*mode, setting(lines[0])?)));
    let (_, (variable, _)) = choices().next()?;
    let chosen = settings.text(variable);
    // An invalid value, already reported, matches no mode. Assume VXLAN to avoid follow-on errors.
    let mode = choices().find(|(_, (_, value))| *value == chosen).map_or(Vxlan, |(mode, _)| mode);
    Some((mode, variable))
}

/// Parses an inventory line of the form `name: value`.
fn setting(line: &str) -> Option<(&'static Variable, &str)> {
    let (name, value) = line.split_once(": ")?;
    Some((var::find(name)?, value))
}

/// The variables that the CNI's file in `roles/addons` reads.
pub fn addon_variables(settings: Settings) -> &'static [&'static Variable] {
    let plugin = plugin(settings).filter(|plugin| plugin.is_addon());
    plugin.and_then(topic).map_or(&[], |topic| topic.variables)
}

fn topic(plugin: NetworkPlugin) -> Option<&'static var::Topic> {
    var::CNI_TOPICS.iter().copied().find(|topic| topic.title == plugin.name())
}

/// Checks the CNI's variables against each other, and adds those that follow from them.
pub fn derive_addon_variables(
    settings: Settings,
    nodes: usize,
    variables: &mut Map<String, Value>,
) {
    variables.insert("replaces_kube_proxy".into(), replaces_kube_proxy(settings).into());
    match plugin(settings) {
        Some(NetworkPlugin::Calico) => {
            calico::check(settings);
            variables.insert("calico_peerings".into(), json!(calico::peerings(settings)));
            variables.insert("calico_mesh".into(), (!calico::has_peers(settings)).into());
        }
        Some(NetworkPlugin::Cilium) => {
            cilium::check(settings, nodes);
            variables.insert("cilium_values".into(), cilium::values(settings));
            let portmap = cilium::chains_portmap(settings);
            variables.insert(var::cilium_enable_portmap.name.into(), portmap.into());
        }
        _ => {}
    }
}

pub fn node_marks(settings: Settings, host: &Host) -> NodeMarks {
    match host.roles.kubernetes() && plugin(settings) == Some(NetworkPlugin::Calico) {
        true => calico::marks(settings, host),
        false => NodeMarks::default(),
    }
}

fn replaces_kube_proxy(settings: Settings) -> bool {
    match plugin(settings) {
        Some(NetworkPlugin::Cilium) => cilium::replaces_kube_proxy(settings),
        Some(NetworkPlugin::Calico) => settings.is_on(&var::calico_bpf_enabled),
        _ => false,
    }
}

/// Whether pods get their IPs without regard to the nodes' podCIDRs.
pub fn has_own_ipam(settings: Settings) -> bool {
    plugin(settings) == Some(NetworkPlugin::Calico) && !settings.is_on(&var::calico_ipam_host_local)
}

/// Checks that a node's podCIDR has an address for each pod that kubelet admits.
pub fn check_max_pods(settings: Settings) {
    let plugin =
        plugin(settings).filter(|it| ![NetworkPlugin::Calico, NetworkPlugin::None].contains(it));
    let prefix = settings.get::<u8>(&var::kube_network_node_prefix);
    let Some((plugin, prefix)) = plugin.zip(prefix).filter(|_| settings.is_on(&var::ipv4_stack))
    else {
        return;
    };
    let (pods, addresses) =
        (settings.value::<u64>(&var::kubelet_max_pods), (1 << (32 - prefix)) - 2);
    if pods <= addresses {
        return;
    }
    let variable = [&var::kubelet_max_pods, &var::kube_network_node_prefix];
    let variable = variable.into_iter().find(|it| settings.is_set(it)).unwrap_or(variable[0]);
    let problem = format!("allows {pods} pods on a node whose /{prefix} has {addresses} addresses");
    let hint = format!("set `kubelet_max_pods: {addresses}`");
    // kubespray refuses it too, but has no bridge network.
    match plugin == NetworkPlugin::Bridge || settings.is_on(&var::ignore_assert_errors) {
        true => settings.warn(variable, problem, hint),
        false => settings.refuse(variable, problem, hint),
    }
}

/// Checks that a custom CNI's chart is named in full.
pub fn check_chart(settings: Settings) {
    let parts = [
        &var::custom_cni_chart_repository_url,
        &var::custom_cni_chart_ref,
        &var::custom_cni_chart_version,
    ];
    if plugin(settings) == Some(NetworkPlugin::CustomCni)
        && let Some(given) = parts.into_iter().find(|it| settings.is_set(it))
        && let Some(missing) = parts.into_iter().find(|it| !settings.is_set(it))
    {
        settings.refuse(given, "does not name one chart", format!("set `{}` too", missing.name));
    }
}

pub fn has_kube_proxy(settings: Settings) -> bool {
    !settings.is_on(&var::kube_proxy_remove) && !replaces_kube_proxy(settings)
}

/// If pods are routed straight to other nodes: the variable that says so, and the line that would
/// put them into a tunnel.
pub fn direct_routing(settings: Settings) -> Option<(&'static Variable, &'static str)> {
    let plugin = plugin(settings)?;
    let (mode, variable) = mode(settings, plugin)?;
    let is_direct = match mode {
        Direct | HostGw => true,
        Native => settings.is_on(&var::cilium_auto_direct_node_routes),
        Bgp => !calico::has_peers(settings),
        Geneve | Ipip | Vxlan => false,
    };
    let (_, lines) = plugin.modes().iter().find(|(mode, _)| *mode == Vxlan)?;
    let chosen_by = if settings.is_set(variable) { variable } else { &var::kube_network_plugin };
    is_direct.then_some((chosen_by, lines[0]))
}

/// Checks that something implements Services, and that the nodes support kube-proxy's mode.
pub fn check(settings: Settings, live: &Live, nodes: &BTreeMap<String, Node>) {
    let known = plugin(settings).filter(|plugin| plugin.is_built_in());
    if let Some(plugin) = known.filter(|_| !replaces_kube_proxy(settings))
        && settings.is_on(&var::kube_proxy_remove)
    {
        settings.warn(
            &var::kube_proxy_remove,
            format!("breaks Services, because {} does not replace kube-proxy", plugin.name()),
            "install a replacement as an add-on, or keep kube-proxy",
        );
    }
    check_ipvs(settings, live, nodes);
}

/// Covers provisioned nodes only. Preflight checks new ones.
fn check_ipvs(settings: Settings, live: &Live, nodes: &BTreeMap<String, Node>) {
    let lacks_it = |host: &&Host| {
        let Some(node) = nodes.get(&host.node) else { return false };
        node.kube_proxy.as_ref().is_some_and(|proxy| proxy.get("mode") == Some(&"ipvs".into()))
            && node.machine.as_ref().is_some_and(|it| it.system.modules_package.is_none())
            && live.record(host).is_some()
            && live.facts(host).is_some_and(|facts| facts.system.features.contains("no-ipvs"))
    };
    if let Some(host) = settings.reader.hosts.iter().find(lacks_it) {
        settings.reader.host(host).refuse(
            &var::kube_proxy_mode,
            format!("is ipvs, which the kernel of {} does not support", host.name),
            "set `kube_proxy_mode: nftables` or `iptables`",
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::cni::PortNumber;

    #[test]
    fn descriptions_name_variables_and_values_that_exist() {
        for plugin in NetworkPlugin::built_in() {
            let variables =
                topic(plugin).unwrap_or_else(|| panic!("{plugin:?} has no topic")).variables;
            let is_own = |name: &str| variables.iter().any(|variable| variable.name == name);
            for line in plugin.modes().iter().flat_map(|(_, lines)| *lines) {
                let (variable, value) = setting(line).expect(line);
                assert!(is_own(variable.name), "{line}");
                assert!(
                    matches!(variable.kind, var::Kind::Choice(all) if all.contains(&value)),
                    "{line}"
                );
            }
            for port in plugin.description().ports {
                if let PortNumber::Variable(name) = port.number {
                    assert!(is_own(name), "{name}");
                }
            }
        }
    }
}
