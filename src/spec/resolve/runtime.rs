//! Registry credentials, additional runtimes, accounts and the cloud provider.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::model::{Accounts, Admin, Runtime, Runtimes};
use crate::spec::reader::Settings;
use crate::spec::variables as var;

#[derive(Deserialize)]
struct Declared {
    name: String,
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(default)]
    options: Map<String, Value>,
}

pub fn runtimes(settings: Settings) -> Runtimes {
    let mut extra = BTreeMap::new();
    for Declared { name, kind, options } in
        settings.value::<Vec<Declared>>(&var::containerd_additional_runtimes)
    {
        // kubespray pastes values into TOML, so people write `"true"`, and strings with their quotes.
        let unpasted = |value: Value| {
            value.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(value)
        };
        let options = options.into_iter().map(|(key, value)| (key, unpasted(value))).collect();
        let runtime = Runtime { kind: kind.unwrap_or("io.containerd.runc.v2".into()), options };
        if name == "runc" || extra.insert(name.clone(), runtime).is_some() {
            settings.refuse(
                &var::containerd_additional_runtimes,
                format!("defines the runtime {name} twice"),
                "rename it",
            );
        }
    }
    let default = settings.text(&var::containerd_default_runtime);
    if !["runc", ""].contains(&default.as_str()) && !extra.contains_key(&default) {
        let hint = "add it to `containerd_additional_runtimes`";
        settings.refuse(
            &var::containerd_default_runtime,
            format!("is {default}, which is not a defined runtime"),
            hint,
        );
    }
    Runtimes {
        default,
        extra,
        credentials: credentials(settings),
        metrics_address: settings.get(&var::containerd_metrics_address),
    }
}

fn credentials(settings: Settings) -> BTreeMap<String, BTreeMap<String, String>> {
    let mut all = BTreeMap::new();
    for mut fields in
        settings.value::<Vec<BTreeMap<String, String>>>(&var::containerd_registry_auth)
    {
        let registry = fields.remove("registry").unwrap_or_default();
        let keys: Vec<_> = fields.keys().map(String::as_str).collect();
        if !matches!(keys[..], ["auth"] | ["password", "username"]) {
            let hint = "give `username` and `password`, or `auth`";
            settings.refuse(
                &var::containerd_registry_auth,
                format!("has no usable credentials for {registry}"),
                hint,
            );
        }
        all.insert(registry, fields);
    }
    // containerd looks credentials up by the host that it connects to, not by image name.
    for alias in ["docker.io", "index.docker.io"] {
        if let Some(fields) = all.remove(alias) {
            all.entry("registry-1.docker.io".into()).or_insert(fields);
        }
    }
    all
}

/// The keys of the CRI's runtime table that have a variable of their own.
pub fn switches(settings: Settings) -> Map<String, Value> {
    let variables = [
        &var::containerd_disable_apparmor,
        &var::containerd_enable_selinux,
        &var::containerd_enable_unprivileged_icmp,
        &var::containerd_enable_unprivileged_ports,
        &var::enable_cdi,
    ];
    let switch = |variable: &'static var::Variable| {
        Some((
            variable.name.trim_start_matches("containerd_").to_owned(),
            json!(settings.get::<bool>(variable)?),
        ))
    };
    variables.into_iter().filter_map(switch).collect()
}

pub fn accounts(settings: Settings) -> Accounts {
    let admin =
        settings.get::<String>(&var::kube_admin_user).filter(|user| user != "root").map(|user| {
            Admin {
                home: settings
                    .get(&var::kube_admin_home)
                    .unwrap_or_else(|| format!("/home/{user}")),
                user,
            }
        });
    Accounts {
        etcd: settings.text(&var::etcd_owner),
        admin,
        kubectl_alias: settings.get(&var::kubectl_alias),
    }
}

pub fn has_cloud_controller(settings: Settings) -> bool {
    let provider = settings.text(&var::cloud_provider);
    if !["", "external"].contains(&provider.as_str()) {
        let problem =
            format!("is {provider:?}, but Kubernetes no longer has in-tree cloud providers");
        settings.refuse(&var::cloud_provider, problem, "set `cloud_provider: external`");
    }
    provider == "external"
}
