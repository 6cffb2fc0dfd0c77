//! kube-vip's address, image and environment.

use std::collections::BTreeMap;
use std::net::IpAddr;

use semver::Version;

use crate::spec::KubeVip;
use crate::spec::hosts::Host;
use crate::spec::reader::Settings;
use crate::spec::variables::{self as var, Sink};

/// The API's address, if kube-vip holds it.
pub fn api_address(settings: Settings) -> Option<IpAddr> {
    if !settings.is_on(&var::kube_vip_enabled)
        || !settings.is_on(&var::kube_vip_controlplane_enabled)
    {
        return None;
    }
    if !settings.is_set(&var::kube_vip_address) {
        settings.refuse(
            &var::kube_vip_controlplane_enabled,
            "needs an address to hold",
            "set `kube_vip_address`",
        );
    }
    settings.get(&var::kube_vip_address)
}

pub fn read(settings: Settings, host: &Host) -> Option<KubeVip> {
    if !host.roles.control_plane || !settings.is_on(&var::kube_vip_enabled) {
        return None;
    }
    let (arp, bgp) =
        (settings.is_on(&var::kube_vip_arp_enabled), settings.is_on(&var::kube_vip_bgp_enabled));
    if !arp && !bgp {
        settings.refuse(
            &var::kube_vip_enabled,
            "has no way to announce an address",
            "write `kube_vip_arp_enabled: true`",
        );
    }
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
    // Masquerading needs iptables, which only a second image has.
    let privileged = settings.text(&var::kube_vip_lb_fwdmethod) == "masquerade";
    let official =
        || format!("ghcr.io/kube-vip/kube-vip{}", if privileged { "-iptables" } else { "" });
    let repository = settings.get(&var::kube_vip_image_repo).unwrap_or_else(official);
    let tag = settings.get(&var::kube_vip_image_tag).unwrap_or_else(|| format!("v{version}"));
    Some(KubeVip { image: format!("{repository}:{tag}"), env, privileged })
}
