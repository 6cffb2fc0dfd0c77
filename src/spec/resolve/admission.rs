//! The configuration of admission plugins.

use std::collections::BTreeMap;

use semver::Version;
use serde_json::{Map, Value, json};

use crate::model::{ComponentSettings, Paths};
use crate::spec::reader::Settings;
use crate::spec::variables as var;

pub fn add(api_server: &mut ComponentSettings, settings: Settings, paths: &Paths, kube: &Version) {
    let enabled: Vec<String> = settings.value(&var::kube_apiserver_enable_admission_plugins);
    let disabled: Vec<String> = settings.value(&var::kube_apiserver_disable_admission_plugins);
    if let Some(plugin) = disabled.iter().find(|plugin| enabled.contains(plugin)) {
        let place = settings.place(&var::kube_apiserver_enable_admission_plugins);
        let problem = format!("contains {plugin}, which is also enabled ({place})");
        settings.refuse(
            &var::kube_apiserver_disable_admission_plugins,
            problem,
            "remove it from one list",
        );
    }

    let configured = settings.is_on(&var::kube_apiserver_admission_control_config_file);
    let enables = |plugin: &str| enabled.iter().any(|name| name == plugin);
    if enables("EventRateLimit") && !(configured && event_rate_limit(settings).is_some()) {
        settings.warn(
            &var::kube_apiserver_enable_admission_plugins,
            "enables EventRateLimit without limits, so the API server will not start",
            "set `kube_apiserver_admission_control_config_file` and `kube_apiserver_admission_event_rate_limits`",
        );
    }
    if settings.is_on(&var::kube_pod_security_use_default)
        && !(configured && enables("PodSecurity"))
    {
        settings.warn(
            &var::kube_pod_security_use_default,
            "has no effect",
            "turn on `kube_apiserver_admission_control_config_file`, \
             and list PodSecurity in `kube_apiserver_enable_admission_plugins`",
        );
    }
    if !configured {
        return;
    }

    let plugin = |name: &String| {
        let configuration = match name.as_str() {
            "EventRateLimit" => event_rate_limit(settings),
            "PodSecurity" => pod_security(settings, kube),
            "PodNodeSelector" => pod_node_selector(settings),
            "ResourceQuota" => resource_quota(settings),
            _ => None,
        };
        Some(json!({"name": name, "configuration": configuration?}))
    };
    let document = json!({
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "AdmissionConfiguration",
        "plugins": enabled.iter().filter_map(plugin).collect::<Value>(),
    });
    let path = format!("{}/admission-controls/admission-controls.yaml", paths.config_dir);
    api_server.configure(
        "admission-control-config-file",
        "admission-control-configs",
        path,
        &document,
    );
}

fn event_rate_limit(settings: Settings) -> Option<Value> {
    let limits: BTreeMap<String, Map<String, Value>> =
        settings.value(&var::kube_apiserver_admission_event_rate_limits);
    let limit = |mut fields: Map<String, Value>| {
        if let Some(size) = fields.shift_remove("cache_size") {
            fields.insert("cacheSize".into(), size);
        }
        fields
    };
    let limits: Vec<_> = limits.into_values().map(limit).collect();
    let version = "eventratelimit.admission.k8s.io/v1alpha1";
    (!limits.is_empty())
        .then(|| json!({"apiVersion": version, "kind": "Configuration", "limits": limits}))
}

fn pod_security(settings: Settings, kube: &Version) -> Option<Value> {
    if !settings.is_on(&var::kube_pod_security_use_default) {
        return None;
    }
    let version =
        |variable| settings.get(variable).unwrap_or(format!("v{}.{}", kube.major, kube.minor));
    let list = |variable| settings.value::<Vec<String>>(variable);
    Some(json!({
        "apiVersion": "pod-security.admission.config.k8s.io/v1",
        "kind": "PodSecurityConfiguration",
        "defaults": {
            "enforce": settings.text(&var::kube_pod_security_default_enforce),
            "enforce-version": version(&var::kube_pod_security_default_enforce_version),
            "audit": settings.text(&var::kube_pod_security_default_audit),
            "audit-version": version(&var::kube_pod_security_default_audit_version),
            "warn": settings.text(&var::kube_pod_security_default_warn),
            "warn-version": version(&var::kube_pod_security_default_warn_version),
        },
        "exemptions": {
            "usernames": list(&var::kube_pod_security_exemptions_usernames),
            "runtimeClasses": list(&var::kube_pod_security_exemptions_runtime_class_names),
            "namespaces": list(&var::kube_pod_security_exemptions_namespaces),
        },
    }))
}

fn pod_node_selector(settings: Settings) -> Option<Value> {
    let selector: String = settings
        .get(&var::kube_apiserver_admission_plugins_podnodeselector_default_node_selector)?;
    Some(json!({"podNodeSelectorPluginConfig": {"clusterDefaultNodeSelector": selector}}))
}

fn resource_quota(settings: Settings) -> Option<Value> {
    let limited: Vec<Value> = settings.value(&var::kube_resource_quota_limited_resources);
    (!limited.is_empty()).then(|| {
        json!({
            "apiVersion": "apiserver.config.k8s.io/v1",
            "kind": "ResourceQuotaConfiguration",
            "limitedResources": limited,
        })
    })
}
