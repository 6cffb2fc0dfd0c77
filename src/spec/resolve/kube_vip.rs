//! kube-vip's address, image and environment.

use std::collections::BTreeMap;
use std::net::IpAddr;

use semver::Version;

use crate::model::KubeVip;
use crate::spec::hosts::Host;
use crate::spec::reader::Settings;
use crate::spec::variables::{self as var, Sink};

/// The control-plane VIP, if kube-vip manages it.
pub fn api_address(settings: Settings) -> Option<IpAddr> {
    if !settings.is_on(&var::kube_vip_enabled)
        || !settings.is_on(&var::kube_vip_controlplane_enabled)
    {
        return None;
    }
    if !settings.is_set(&var::kube_vip_address) {
        settings.refuse(
            &var::kube_vip_controlplane_enabled,
            "needs a VIP",
            "set `kube_vip_address`",
        );
    }
    settings.get(&var::kube_vip_address)
}

pub fn read(settings: Settings, host: &Host) -> Option<KubeVip> {
    if !host.roles.control_plane || !settings.is_on(&var::kube_vip_enabled) {
        return None;
    }
    super::kube_vip_checks::check(settings);
    let (arp, bgp) =
        (settings.is_on(&var::kube_vip_arp_enabled), settings.is_on(&var::kube_vip_bgp_enabled));
    let version: Version = settings.get(&var::kube_vip_version)?;
    let port = settings.value::<u16>(&var::kube_apiserver_port);
    let mut env = BTreeMap::from([
        ("port".into(), port.to_string()),
        ("vip_nodename".into(), host.node.clone()),
        ("cp_namespace".into(), "kube-system".into()),
        ("vip_leaderelection".into(), arp.to_string()),
    ]);
    env.extend(
        settings
            .flags(Sink::KubeVip)
            .filter(|(name, value)| !value.is_empty() && (bgp || !name.starts_with("bgp_"))),
    );
    let is_ipv6 = settings.get(&var::kube_vip_address).is_some_and(|it: IpAddr| it.is_ipv6());
    if is_ipv6 && !settings.is_set(&var::kube_vip_cidr) {
        env.insert("vip_subnet".into(), "128".into());
    }
    if settings.is_on(&var::kube_vip_lb_enable) {
        // kube-vip does not default `lb_port` to `port`.
        env.insert("lb_port".into(), port.to_string());
    }
    if version < Version::new(0, 9, 0) {
        let prefix = env.remove("vip_subnet");
        env.extend(prefix.map(|prefix| ("vip_cidr".into(), prefix)));
    }
    if settings.is_on(&var::kube_vip_metrics_enabled) {
        env.insert(
            "prometheus_server".into(),
            format!(":{}", settings.value::<u16>(&var::kube_vip_metrics_port)),
        );
    }
    // Masquerading needs iptables, which only the `-iptables` image has.
    let privileged = settings.text(&var::kube_vip_lb_fwdmethod) == "masquerade";
    let official = || {
        let variant = if privileged { "-iptables" } else { "" };
        format!("{}/kube-vip/kube-vip{variant}", settings.text(&var::github_image_repo))
    };
    let repository = settings.get(&var::kube_vip_image_repo).unwrap_or_else(official);
    let tag = settings.get(&var::kube_vip_image_tag).unwrap_or_else(|| format!("v{version}"));
    Some(KubeVip { image: format!("{repository}:{tag}"), env, privileged })
}
