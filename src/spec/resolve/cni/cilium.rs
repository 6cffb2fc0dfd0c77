//! Dependencies between cilium's features.

use semver::Version;
use serde_json::{Value, json};

use crate::spec::reader::Settings;
use crate::spec::resolve::documents::set;
use crate::spec::variables::{self as var, Sink};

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
    check_features(settings);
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

fn check_features(settings: Settings) {
    let is_ipsec = settings.text(&var::cilium_encryption_type) == "ipsec";
    if settings.is_on(&var::cilium_ipsec_enabled) && !is_ipsec {
        let problem = "contradicts `cilium_encryption_type`";
        settings.refuse(&var::cilium_ipsec_enabled, problem, "remove it");
    } else if settings.is_on(&var::cilium_encryption_enabled)
        && is_ipsec
        && !settings.is_set(&var::cilium_ipsec_key)
    {
        let hint = "set `cilium_ipsec_key`, or `cilium_encryption_type: wireguard`";
        settings.refuse(&var::cilium_encryption_enabled, "needs a key for IPsec", hint);
    }
    let capacity = &var::cilium_hubble_event_buffer_capacity;
    if settings.get(capacity).is_some_and(|it: u32| !(it + 1).is_power_of_two()) {
        settings.refuse(capacity, "is not one less than a power of two", "write 4095, for example");
    }
    let policies = &var::cilium_bgp_peering_policies;
    if !settings.value::<Vec<Value>>(policies).is_empty()
        && settings
            .get(&var::cilium_version)
            .is_some_and(|it: Version| it >= Version::new(1, 19, 0))
    {
        settings.refuse(
            policies,
            "has a kind that cilium 1.19 removed",
            "use `cilium_bgp_cluster_configs`",
        );
    }
}

/// The chart's values that variables set directly.
pub fn values(settings: Settings) -> Value {
    let mut values = json!({});
    if settings.is_on(&var::kube_network_plugin_multus) {
        // Otherwise cilium disables Multus's configuration file.
        set(&mut values, "cni.exclusive", false.into());
    }
    // The agent's IP masquerading has a configuration only while it is on.
    let masquerades = settings.is_on(&var::cilium_ip_masq_agent_enable);
    for (path, value) in settings.routed(Sink::CiliumChart) {
        // The chart's digests are those of its own tags.
        if let Some(image) = path.strip_suffix(".tag") {
            set(&mut values, &format!("{image}.useDigest"), false.into());
        }
        if masquerades || !path.starts_with("ipMasqAgent.config") {
            set(&mut values, path, value);
        }
    }
    values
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
        || settings.is_on(&var::cilium_enable_bgp_control_plane)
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
