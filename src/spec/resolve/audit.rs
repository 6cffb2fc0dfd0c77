//! The audit policy, and the log and webhook that its events go to.

use serde_json::{Map, Value, json};

use super::paths::dir_of;
use super::webhook;
use crate::model::{ComponentSettings, Paths, Volume};
use crate::spec::reader::Settings;
use crate::spec::variables::{self as var, Kind, Sink, Variable};

const LEVELS: [&str; 4] = ["None", "Metadata", "Request", "RequestResponse"];

pub fn add(api_server: &mut ComponentSettings, settings: Settings, paths: &Paths) {
    let has_log = settings.is_on(&var::kubernetes_audit);
    let has_webhook = settings.is_on(&var::kubernetes_audit_webhook);
    if !has_log && !has_webhook {
        return;
    }
    let policy =
        json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules(settings)});
    if let Some(path) = mountable(settings, &var::audit_policy_file, paths) {
        api_server.configure("audit-policy-file", "audit-policy", path, &policy);
    }
    if has_log {
        add_log(api_server, settings);
    }
    if has_webhook {
        add_webhook(api_server, settings, paths);
    }
}

/// The path of a file whose directory is mounted into the API server's pod.
fn mountable(settings: Settings, variable: &'static Variable, paths: &Paths) -> Option<String> {
    let path: String = settings.get(variable)?;
    let shared = ["", "/etc", &paths.config_dir, &paths.cert_dir, &paths.manifest_dir];
    if shared.contains(&dir_of(&path)) {
        let hint = "its directory is mounted into the API server pod: use a dedicated one";
        settings.refuse(variable, "is in a shared directory", hint);
    }
    Some(path)
}

fn add_webhook(api_server: &mut ComponentSettings, settings: Settings, paths: &Paths) {
    let mut cluster: Map<String, Value> = settings.value(&var::audit_webhook_server_extra_args);
    // kubespray's users may have quoted the boolean.
    if let Some(flag) = cluster.get_mut("insecure-skip-tls-verify")
        && let Some(is_on) = flag.as_str().and_then(var::boolean)
    {
        *flag = is_on.into();
    }
    let (switch, url) = (&var::kubernetes_audit_webhook, &var::audit_webhook_server_url);
    let kubeconfig = webhook::kubeconfig(settings, switch, url, cluster);
    if let Some(path) = mountable(settings, &var::audit_webhook_config_file, paths) {
        api_server.configure("audit-webhook-config-file", "audit-webhook", path, &kubeconfig);
    }
    let mode = settings.text(&var::audit_webhook_mode);
    if mode == "batch" {
        let size: u32 = settings.value(&var::audit_webhook_batch_max_size);
        let wait = settings.text(&var::audit_webhook_batch_max_wait);
        api_server.set("audit-webhook-batch-max-size", size.to_string());
        api_server.set("audit-webhook-batch-max-wait", wait);
    }
    api_server.set("audit-webhook-mode", mode);
}

fn add_log(api_server: &mut ComponentSettings, settings: Settings) {
    for (flag, value) in settings.flags(Sink::AuditLog) {
        api_server.set(flag, value);
    }

    let Some(log) = settings.get::<String>(&var::audit_log_path).filter(|log| log != "-") else {
        return;
    };
    let dir = dir_of(&log);
    if Kind::Path.normalise(&dir.into()).is_err() {
        let hint =
            "write an absolute path such as /var/log/audit/api.log, or `-` for standard output";
        settings.refuse(&var::audit_log_path, "is not a valid file path", hint);
    }
    api_server.volumes.push(Volume {
        name: "audit-logs".into(),
        host_path: settings.text(&var::audit_log_hostpath),
        mount_path: dir.into(),
        read_only: false,
        path_type: Some("DirectoryOrCreate".into()),
    });
}

fn rules(settings: Settings) -> Value {
    let variable = &var::audit_policy_custom_rules;
    let rules = match settings.get(variable) {
        None => return default_rules(),
        Some(Value::String(text)) => serde_saphyr::from_str(&text).unwrap_or_default(),
        Some(rules) => rules,
    };
    let has_level = |rule: &Value| LEVELS.iter().any(|level| rule["level"] == *level);
    if !rules.as_array().is_some_and(|rules| !rules.is_empty() && rules.iter().all(has_level)) {
        let hint = format!("each rule needs a `level`: one of {}", LEVELS.join(", "));
        settings.refuse(variable, "is not a list of audit rules", hint);
    }
    rules
}

/// Skips health checks, events and leases, and logs only metadata where a body may hold secrets.
fn default_rules() -> Value {
    let reads = ["get", "list", "watch"];
    let omit = ["RequestReceived"];
    json!([
        {"level": "None", "nonResourceURLs": ["/healthz*", "/livez*", "/readyz*", "/version"]},
        {"level": "None", "resources": [
            {"group": "", "resources": ["events"]},
            {"group": "events.k8s.io"},
            {"group": "coordination.k8s.io", "resources": ["leases"]},
        ]},
        {"level": "Metadata", "omitStages": omit, "resources": [
            {"group": "", "resources": ["secrets", "configmaps", "serviceaccounts/token"]},
            {"group": "authentication.k8s.io", "resources": ["tokenreviews"]},
        ]},
        {"level": "Metadata", "omitStages": omit, "verbs": reads},
        {"level": "Request", "omitStages": omit},
    ])
}
