//! The configuration of a node's kubelet and kube-proxy.

use serde_json::{Map, Value, json};

use super::documents::{self, fields, overlay, set};
use super::shared::Shared;
use crate::model::Kubelet;
use crate::spec::reader::Settings;
use crate::spec::variables::{self as var, Sink};

pub const PATCH_TARGET: &str = "kubeletconfiguration";
const MANAGED_FLAGS: [&str; 5] =
    ["config", "kubeconfig", "bootstrap-kubeconfig", "node-ip", "hostname-override"];

pub fn read(settings: Settings, shared: &Shared, stub_resolver: bool) -> Kubelet {
    Kubelet { config: config(settings, shared, stub_resolver), flags: flags(settings) }
}

fn config(settings: Settings, shared: &Shared, stub_resolver: bool) -> Map<String, Value> {
    let Shared { paths, dns, .. } = shared;
    let webhook = settings.is_on(&var::kubelet_authorization_mode_webhook);
    let mut config = json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {
            "anonymous": {"enabled": false},
            "x509": {"clientCAFile": format!("{}/ca.crt", paths.cert_dir)},
        },
        "authorization": {"mode": if webhook { "Webhook" } else { "AlwaysAllow" }},
        "cgroupDriver": "systemd",
        "clusterDNS": dns.cache_address.map_or(dns.service_addresses(), |cache| vec![cache]),
        "clusterDomain": dns.domain,
        "containerRuntimeEndpoint": format!("unix://{}", paths.containerd_socket),
        "staticPodPath": paths.manifest_dir,
        // systemd-resolved's stub is on loopback, which pods cannot reach.
        "resolvConf": if stub_resolver { "/run/systemd/resolve/resolv.conf" } else { "/etc/resolv.conf" },
    });
    for (path, value) in settings.routed(Sink::Kubelet) {
        set(&mut config, path, value);
    }
    for (field, cgroup) in super::hardening::reserved_cgroups(settings) {
        config[field] = cgroup;
    }
    if config["failSwapOn"] == false {
        config["memorySwap"] = json!({"swapBehavior": settings.text(&var::kubelet_swap_behavior)});
    }
    let gates = settings.gates(&var::kubelet_feature_gates);
    if !gates.is_empty() {
        config["featureGates"] = json!(gates);
    }
    overlay(&mut config, settings, &var::kubelet_config_extra_args);

    let patches = documents::patches(settings, &var::kubeadm_patches).into_iter();
    let patches: Vec<_> =
        patches.filter(|(target, _)| target == PATCH_TARGET).map(|(_, patch)| patch).collect();
    let outcome = crate::k8s::patch::apply(&mut config, &patches).and_then(|()| {
        let intact = patches.is_empty() || config["kind"] == "KubeletConfiguration";
        intact.then_some(()).ok_or("the result is not a KubeletConfiguration".into())
    });
    if let Err(problem) = outcome {
        let problem = format!("cannot be applied to the kubelet config: {problem}");
        settings.refuse(
            &var::kubeadm_patches,
            problem,
            "use a `merge` patch to add missing fields",
        );
    }
    fields(config)
}

fn flags(settings: Settings) -> Vec<String> {
    let variable = &var::kubelet_custom_flags;
    let level = settings.get::<u8>(&var::kube_log_level).map(|level| format!("--v={level}"));
    let word = |item: String| {
        let item = item.trim();
        let (name, value) =
            item.split_once(['=', ' ']).map_or((item, None), |(name, value)| (name, Some(value)));
        match name
            .strip_prefix("--")
            .filter(|name| var::FLAG.matches(name) && !item.contains(" --"))
        {
            None => settings.refuse(
                variable,
                "has an item that is not a single flag",
                "write each as `--name=value`",
            ),
            Some(name) if MANAGED_FLAGS.contains(&name) => {
                settings.refuse(variable, format!("sets the managed flag `--{name}`"), "remove it");
            }
            Some("root-dir") if !value.is_some_and(|it| is_plain_path(it.trim_start())) => {
                let hint = "write an absolute path of letters, digits and `._-/`, as in `--root-dir=/data/kubelet`";
                settings.refuse(variable, "has an invalid `--root-dir`", hint);
            }
            Some(_) => {}
        }
        value.map_or(name.into(), |value| format!("{name}={}", value.trim_start()))
    };
    let cloud =
        super::runtime::has_cloud_controller(settings).then(|| "--cloud-provider=external".into());
    level
        .into_iter()
        .chain(cloud)
        .chain(settings.value::<Vec<String>>(variable).into_iter().map(word))
        .collect()
}

fn is_plain_path(path: &str) -> bool {
    var::Kind::Path.normalise(&path.into()).is_ok_and(|normal| normal == path.trim_end_matches('/'))
}

pub fn kube_proxy(settings: Settings) -> Option<Map<String, Value>> {
    if !super::cni::has_kube_proxy(settings) {
        return None;
    }
    let mode = settings.text(&var::kube_proxy_mode);
    let mut config = json!({});
    for (path, value) in settings.routed(Sink::KubeProxy) {
        // IPVS has no masquerading settings of its own.
        let section =
            if mode == "ipvs" && path.contains("masquerade") { "iptables" } else { &mode };
        set(&mut config, &path.replace("MODE", section), value);
    }
    let gates = settings.gates(&var::kube_proxy_feature_gates);
    if !gates.is_empty() {
        config["featureGates"] = json!(gates);
    }
    overlay(&mut config, settings, &var::kube_proxy_config_extra_args);
    Some(fields(config))
}
