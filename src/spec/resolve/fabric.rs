//! Which pod network the inventory chooses, and whether the machines can carry it.

use std::collections::BTreeMap;

use super::live::Live;
use crate::base::diagnostic::Origin;
use crate::model::NetworkMode::{self, *};
use crate::model::{Fabric, NetworkPlugin, Node};
use crate::spec::reader::Settings;
use crate::spec::variables::{self as var, Variable};

/// With the places that choose the plugin and its mode.
pub fn read(settings: Settings) -> Option<(Fabric, [Option<Origin>; 2])> {
    let plugin = plugin(settings)?;
    let (mode, variable) = mode(settings, plugin).unzip();
    let origins = [Some(&var::kube_network_plugin), variable].map(|it| settings.origin(it?));
    Some((Fabric { plugin, mode }, origins))
}

pub fn plugin(settings: Settings) -> Option<NetworkPlugin> {
    Some(match settings.get::<String>(&var::kube_network_plugin)?.as_str() {
        "bridge" => NetworkPlugin::Bridge,
        "calico" => NetworkPlugin::Calico,
        "cilium" => NetworkPlugin::Cilium,
        "flannel" => NetworkPlugin::Flannel,
        "custom_cni" => NetworkPlugin::CustomCni,
        "cni" | "none" => NetworkPlugin::None,
        other => {
            settings.refuse(
                &var::kube_network_plugin,
                format!("is {other:?}, which is not supported"),
                "write calico, cilium, flannel or bridge; custom_cni installs any other",
            );
            return None;
        }
    })
}

fn mode(settings: Settings, plugin: NetworkPlugin) -> Option<(NetworkMode, &'static Variable)> {
    let variable = match plugin {
        NetworkPlugin::Bridge => &var::bridge_backend,
        NetworkPlugin::Flannel => &var::flannel_backend_type,
        NetworkPlugin::Cilium => &var::cilium_tunnel_mode,
        NetworkPlugin::Calico => return Some(super::calico::mode(settings)),
        NetworkPlugin::CustomCni | NetworkPlugin::None => return None,
    };
    let mode = match settings.text(variable).as_str() {
        "direct" => Direct,
        "host-gw" => HostGw,
        "disabled" => Native,
        "geneve" => Geneve,
        _ => Vxlan,
    };
    Some((mode, variable))
}

pub fn cilium_replaces_kube_proxy(settings: Settings) -> bool {
    let replacement = || settings.text(&var::cilium_kube_proxy_replacement);
    plugin(settings) == Some(NetworkPlugin::Cilium) && ["true", "strict"].contains(&&*replacement())
}

pub fn has_kube_proxy(settings: Settings) -> bool {
    !settings.is_on(&var::kube_proxy_remove) && !cilium_replaces_kube_proxy(settings)
}

/// If pods are routed straight to other nodes: the variable that says so, and the line that would
/// put them into a tunnel.
pub fn direct_routing(settings: Settings) -> Option<(&'static Variable, &'static str)> {
    let plugin = plugin(settings)?;
    let (mode, variable) = mode(settings, plugin)?;
    let is_direct = match mode {
        Direct | HostGw => true,
        Native => settings.is_on(&var::cilium_auto_direct_node_routes),
        Bgp => !super::calico::has_peers(settings),
        Geneve | Ipip | Vxlan => false,
    };
    let (_, lines) = plugin.modes().iter().find(|(mode, _)| *mode == Vxlan)?;
    let chosen_by = if settings.is_set(variable) { variable } else { &var::kube_network_plugin };
    is_direct.then_some((chosen_by, lines[0]))
}

/// Refuses a proxy that cannot work on these machines.
pub fn check(settings: Settings, live: &Live, nodes: &BTreeMap<String, Node>) {
    let known = plugin(settings).filter(|plugin| !plugin.modes().is_empty());
    if let Some(plugin) = known.filter(|_| !cilium_replaces_kube_proxy(settings))
        && settings.is_on(&var::kube_proxy_remove)
    {
        settings.warn(
            &var::kube_proxy_remove,
            format!("leaves nothing to serve Services, as {} does not", plugin.name()),
            "install a replacement as an add-on, or keep kube-proxy",
        );
    }
    check_ipvs(settings, live, nodes);
}

/// Preflight judges bare machines, so this is for those that are set up.
fn check_ipvs(settings: Settings, live: &Live, nodes: &BTreeMap<String, Node>) {
    let lacks_it = |host: &&crate::spec::hosts::Host| {
        let Some(node) = nodes.get(&host.node) else { return false };
        node.kube_proxy.as_ref().is_some_and(|proxy| proxy.get("mode") == Some(&"ipvs".into()))
            && node.machine.as_ref().is_some_and(|it| it.system.modules_package.is_none())
            && live.record(host).is_some()
            && live.facts(host).is_some_and(|facts| facts.system.features.contains("no-ipvs"))
    };
    if let Some(host) = settings.reader.hosts.iter().find(lacks_it) {
        settings.reader.host(host).refuse(
            &var::kube_proxy_mode,
            format!("is ipvs, which the kernel of {} does not have", host.name),
            "write `kube_proxy_mode: nftables` or `iptables`",
        );
    }
}
