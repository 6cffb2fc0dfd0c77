//! Registry credentials, additional runtimes, accounts and the cloud provider.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::documents::{fields, set};
use super::oci_specs;
use crate::model::{Accounts, Admin, ContainerdExtras, Runtime, Runtimes};
use crate::spec::reader::Settings;
use crate::spec::variables::{self as var, Sink};

#[derive(Deserialize)]
struct Declared {
    name: String,
    #[serde(rename = "type")]
    kind: Option<String>,
    base_runtime_spec: Option<String>,
    #[serde(default)]
    options: Map<String, Value>,
}

impl Declared {
    /// kubespray pastes values into TOML, so people write `"true"`, and strings with their quotes.
    fn options(&self) -> Map<String, Value> {
        let unpasted = |value: &Value| {
            value.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(value.clone())
        };
        self.options.iter().map(|(key, value)| (key.clone(), unpasted(value))).collect()
    }
}

pub fn extras(settings: Settings) -> ContainerdExtras {
    let variable = &var::containerd_runc_runtime;
    let runc = settings.get::<Declared>(variable);
    if let Some(Declared { name, .. }) = runc.as_ref().filter(|it| it.name != "runc") {
        let hint = "list it in `containerd_additional_runtimes`, and name it in `containerd_default_runtime`";
        settings.refuse(variable, format!("is named {name}, not runc"), hint);
    }
    let mut runc_options = runc.as_ref().map(Declared::options).unwrap_or_default();
    runc_options.retain(|_, value| value != "");
    if runc_options.shift_remove("SystemdCgroup").is_some_and(|it| it == false) {
        settings.refuse(
            variable,
            "turns the systemd cgroup driver off, which kubelet uses",
            "remove `SystemdCgroup`",
        );
    }
    // Older inventories spell it so, and containerd ignores case.
    runc_options.shift_remove("systemdCgroup");

    let additional = settings.value::<Vec<Declared>>(&var::containerd_additional_runtimes);
    let named = additional.iter().chain(&runc);
    let mut base_specs: BTreeMap<_, _> =
        named.filter_map(|it| Some((it.name.clone(), it.base_runtime_spec.clone()?))).collect();
    if oci_specs::are_customised(settings) {
        base_specs.entry("runc".into()).or_insert(oci_specs::DEFAULT_FILE.into());
    }
    let mut tables = json!({ "grpc": {}, "debug": {}, "metrics": {}, "images": {} });
    settings.routed(Sink::Containerd).for_each(|(path, value)| set(&mut tables, path, value));
    ContainerdExtras {
        tables: fields(tables),
        nri: settings.get(&var::nri_enabled),
        runc_type: runc.and_then(|it| it.kind),
        runc_options,
        spec_files: oci_specs::read(settings, base_specs.values()),
        base_specs,
    }
}

pub fn runtimes(settings: Settings) -> Runtimes {
    let mut extra = BTreeMap::new();
    for declared in settings.value::<Vec<Declared>>(&var::containerd_additional_runtimes) {
        let (options, Declared { name, kind, .. }) = (declared.options(), declared);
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
    let vendor = settings.text(&var::external_cloud_provider);
    if !["", "manual"].contains(&vendor.as_str()) {
        let variable = &var::external_cloud_provider;
        match provider == "external" {
            true => settings.warn(
                variable,
                format!("is {vendor}: the kubelets will wait for its cloud controller manager, which is yours to install"),
                "install it, for example as an add-on of your own; then write `manual`",
            ),
            false => settings.warn(variable, "has no effect", "set `cloud_provider: external`"),
        }
    }
    provider == "external"
}
