//! Dependencies between cilium's features.

use semver::Version;
use serde_json::Value;

use crate::spec::reader::Settings;
use crate::spec::variables as var;

pub fn check(settings: Settings, nodes: usize) {
    for feature in [&var::cilium_gateway_api_enabled, &var::cilium_l2announcements] {
        if settings.is_on(feature) && !serves_services(settings) {
            let hint = "set `cilium_kube_proxy_replacement: true`";
            settings.refuse(feature, "requires cilium's kube-proxy replacement", hint);
        }
    }
    if settings.is_on(&var::cilium_gateway_api_enabled) {
        check_gateway_crds(settings);
    }
    if ingress_needs_portmap(settings) && !chains_portmap(settings) {
        settings.refuse(
            &var::cilium_enable_portmap,
            "is disabled, so ingress-nginx's hostPorts would not work",
            "remove it, or set `ingress_nginx_host_network: true`",
        );
    }
    if nodes > 1 && settings.text(&var::cilium_tunnel_mode) == "disabled" && !has_routes(settings) {
        settings.refuse(
            &var::cilium_tunnel_mode,
            "is disabled, and nothing routes pods between nodes",
            "set `cilium_auto_direct_node_routes: true`, \
             or `false` if your network routes each node's pod CIDR",
        );
    }
}

pub fn replaces_kube_proxy(settings: Settings) -> bool {
    ["true", "strict"].contains(&&*settings.text(&var::cilium_kube_proxy_replacement))
}

pub fn chains_portmap(settings: Settings) -> bool {
    settings.get(&var::cilium_enable_portmap).unwrap_or_else(|| ingress_needs_portmap(settings))
}

fn ingress_needs_portmap(settings: Settings) -> bool {
    settings.is_on(&var::ingress_nginx_enabled)
        && !settings.is_on(&var::ingress_nginx_host_network)
        && !serves_services(settings)
}

/// Whether kube-proxy replacement is enabled, by its variable, a Helm value or a ConfigMap key.
fn serves_services(settings: Settings) -> bool {
    let config: Value = settings.value(&var::cilium_config_extra_vars);
    replaces_kube_proxy(settings)
        || is_true(&extra_values(settings)["kubeProxyReplacement"])
        || is_true(&config["kube-proxy-replacement"])
}

/// An explicit `cilium_auto_direct_node_routes: false` means that the network routes pod CIDRs.
fn has_routes(settings: Settings) -> bool {
    let values = extra_values(settings);
    settings.is_set(&var::cilium_auto_direct_node_routes)
        || is_true(&values["autoDirectNodeRoutes"])
        || is_true(&values["bgpControlPlane"]["enabled"])
}

fn check_gateway_crds(settings: Settings) {
    let variable = &var::cilium_gateway_api_enabled;
    let is_before = |variable, minor| {
        settings.get(variable).is_some_and(|it: Version| it < Version::new(1, minor, 0))
    };
    if !settings.is_on(&var::gateway_api_enabled) {
        if extra_values(settings)["gatewayAPI"]["gatewayClass"]["create"].is_null() {
            settings.refuse(
                variable,
                "needs the Gateway API's CRDs",
                "set `gateway_api_enabled: true`; with CRDs of your own, \
                 set `gatewayAPI.gatewayClass.create` in `cilium_extra_values`",
            );
        }
    } else if is_before(&var::cilium_version, 20)
        && !is_before(&var::gateway_api_version, 5)
        && settings.text(&var::gateway_api_channel) == "standard"
    {
        settings.refuse(
            variable,
            "needs TLSRoute v1alpha2 before cilium 1.20, which the standard channel does not serve",
            "set `gateway_api_channel: experimental`",
        );
    }
}

fn extra_values(settings: Settings) -> Value {
    settings.value(&var::cilium_extra_values)
}

fn is_true(value: &Value) -> bool {
    *value == true || *value == "true"
}
