//! A node's container runtime and registry mirrors.

use std::collections::BTreeMap;

use semver::Version;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::model::Containerd;
use crate::spec::reader::Settings;
use crate::spec::variables::{self as var, Sink};

#[derive(Deserialize)]
struct Registry {
    prefix: String,
    server: Option<String>,
    mirrors: Vec<Mirror>,
}

#[derive(Deserialize)]
struct Mirror {
    host: String,
    capabilities: Option<Vec<String>>,
    #[serde(default)]
    header: BTreeMap<String, Vec<String>>,
    /// Options that have the same name in `hosts.toml` as in the inventory.
    #[serde(flatten)]
    options: BTreeMap<String, Value>,
}

pub fn check_manager(settings: Settings) {
    if let Some(other) =
        settings.get::<String>(&var::container_manager).filter(|name| name != "containerd")
    {
        let problem = format!("is {other:?}, which is not supported");
        let hint =
            "move to containerd, which runs the same images: set `container_manager: containerd`";
        settings.refuse(&var::container_manager, problem, hint);
    }
}

pub fn read(settings: Settings, version: Version) -> Containerd {
    if !matches!((version.major, version.minor), (1, 7) | (2, _)) {
        let problem = format!("is {version}, and only 1.7 and 2.x are supported");
        settings.refuse(&var::containerd_version, problem, "remove it to get the default");
    }
    let mut extra_runtime_args = super::runtime::switches(settings);
    extra_runtime_args.extend(settings.value::<Map<_, _>>(&var::containerd_extra_runtime_args));
    if let Some((key, _)) = extra_runtime_args.iter().find(|(_, value)| value.is_null()) {
        settings.refuse(
            &var::containerd_extra_runtime_args,
            format!("has no value for `{key}`"),
            "set a value, or remove the key",
        );
    }
    Containerd {
        version,
        snapshotter: settings.text(&var::containerd_snapshotter),
        log_level: settings.text(&var::containerd_debug_level),
        oom_score: settings.value(&var::containerd_oom_score),
        extra_runtime_args,
        extra_config: settings.text(&var::containerd_extra_args),
        limits: settings.flags(Sink::ContainerdUnit).collect(),
        registries: registries(settings),
    }
}

fn registries(settings: Settings) -> BTreeMap<String, String> {
    let variable = &var::containerd_registries_mirrors;
    let mut files = BTreeMap::new();
    for registry in settings.value::<Vec<Registry>>(variable) {
        let mut hosts: Vec<_> = registry.mirrors.iter().map(|mirror| &mirror.host).collect();
        hosts.sort();
        let repeats = hosts.windows(2).any(|pair| pair[0] == pair[1]);
        if files.insert(registry.prefix.clone(), hosts_toml(&registry)).is_some() || repeats {
            let problem = format!("lists {} or one of its mirrors twice", registry.prefix);
            settings.refuse(variable, problem, "list each once");
        }
    }
    files
}

/// Values are written as JSON, whose strings, booleans and arrays are also valid TOML.
fn hosts_toml(registry: &Registry) -> String {
    let upstream = match registry.prefix.as_str() {
        "_default" => None,
        "docker.io" => Some("https://registry-1.docker.io".into()),
        prefix => Some(format!("https://{prefix}")),
    };
    let server = registry.server.clone().or(upstream);
    let mut lines: Vec<_> =
        server.map(|server| format!("server = {}", json!(server))).into_iter().collect();
    for mirror in &registry.mirrors {
        let table = format!("host.{}", json!(mirror.host));
        let capabilities =
            mirror.capabilities.as_ref().map_or(json!(["pull", "resolve"]), |set| json!(set));
        lines.push(format!("\n[{table}]\n  capabilities = {capabilities}"));
        lines.extend(mirror.options.iter().map(|(key, value)| format!("  {key} = {value}")));
        if !mirror.header.is_empty() {
            lines.push(format!("  [{table}.header]"));
            lines.extend(
                mirror
                    .header
                    .iter()
                    .map(|(key, values)| format!("    {} = {}", json!(key), json!(values))),
            );
        }
    }
    lines.join("\n") + "\n"
}
