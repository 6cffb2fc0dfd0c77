//! The flags, volumes, environment and files of the control plane's components.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use serde_json::{Value, json};

use super::paths::dir_of;
use super::versions::Versions;
use super::{admission, audit, authentication, authorization, documents, hardening, kubelet};
use crate::k8s::patch::Patch;
use crate::model::{ComponentSettings, ControlPlane, Encryption, Paths, Volume};
use crate::spec::reader::Settings;
use crate::spec::variables::{self as var, Sink, Variable};

/// The variables that every component has.
struct ComponentVars {
    sink: Sink,
    gates: &'static Variable,
    args: &'static Variable,
    volumes: &'static Variable,
    env: &'static Variable,
}

static API_SERVER: ComponentVars = ComponentVars {
    sink: Sink::ApiServer,
    gates: &var::kube_apiserver_feature_gates,
    args: &var::kube_kubeadm_apiserver_extra_args,
    volumes: &var::apiserver_extra_volumes,
    env: &var::apiserver_extra_env,
};
static CONTROLLER_MANAGER: ComponentVars = ComponentVars {
    sink: Sink::ControllerManager,
    gates: &var::kube_controller_feature_gates,
    args: &var::kube_kubeadm_controller_extra_args,
    volumes: &var::controller_manager_extra_volumes,
    env: &var::controller_manager_extra_env,
};
static SCHEDULER: ComponentVars = ComponentVars {
    sink: Sink::Scheduler,
    gates: &var::kube_scheduler_feature_gates,
    args: &var::kube_kubeadm_scheduler_extra_args,
    volumes: &var::scheduler_extra_volumes,
    env: &var::scheduler_extra_env,
};

/// The sink and the extra args of a component, by its name.
pub fn variables_of(component: &str) -> Option<(Sink, &'static Variable)> {
    let vars = match component {
        "kube-apiserver" => &API_SERVER,
        "kube-controller-manager" => &CONTROLLER_MANAGER,
        "kube-scheduler" => &SCHEDULER,
        _ => return None,
    };
    Some((vars.sink, vars.args))
}

pub fn is_managed(flag: &str) -> bool {
    MANAGED.iter().any(|(managed, _)| *managed == flag)
}

/// Flags that extra args may not override, each with the variable to set instead.
static MANAGED: &[(&str, &Variable)] = &[
    ("advertise-address", &var::ip),
    ("secure-port", &var::kube_apiserver_port),
    ("etcd-servers", &var::etcd_deployment_type),
    ("encryption-provider-config", &var::kube_encrypt_secret_data),
    ("service-cluster-ip-range", &var::kube_service_addresses),
    ("cluster-cidr", &var::kube_pods_subnet),
    ("allocate-node-cidrs", &var::kube_network_plugin),
    ("node-cidr-mask-size", &var::kube_network_node_prefix),
    ("node-cidr-mask-size-ipv4", &var::kube_network_node_prefix),
    ("node-cidr-mask-size-ipv6", &var::kube_network_node_prefix_ipv6),
];

pub fn read(settings: Settings, paths: &Paths, versions: &Versions) -> ControlPlane {
    let mut api_server = routed(settings, &API_SERVER);
    admission::add(&mut api_server, settings, paths, &versions.kube);
    audit::add(&mut api_server, settings, paths);
    authentication::add(&mut api_server, settings, paths, &versions.kube);
    authorization::add(&mut api_server, settings, paths, &versions.kube);
    hardening::verify_kubelets(&mut api_server, settings, paths);
    let api_server = complete(api_server, settings, &API_SERVER);
    let anonymous_auth = authentication::has_anonymous_health(&api_server, settings);
    let mut patches = patches(settings);
    if !anonymous_auth {
        use_tcp_probes(patches.entry("kube-apiserver".into()).or_default(), settings);
    }
    let config_patches = documents::patches(settings, &var::kubeadm_config_patches);
    let mut extra_names: Vec<String> = settings.value(&var::supplementary_addresses_in_ssl_keys);
    // kube-vip's VIP needs a SAN even if it is not the control-plane endpoint.
    extra_names.extend(super::kube_vip::api_address(settings).map(|it| it.to_string()));
    ControlPlane {
        api_port: settings.value(&var::kube_apiserver_port),
        extra_names,
        anonymous_auth,
        api_server,
        controller_manager: complete(controller_manager(settings), settings, &CONTROLLER_MANAGER),
        scheduler: complete(scheduler(settings, paths), settings, &SCHEDULER),
        encryption: encryption(settings),
        kubeadm_feature_gates: settings.value(&var::kubeadm_feature_gates),
        patches,
        config_patches: config_patches.into_iter().map(|(_, patch)| patch).collect(),
    }
}

/// Switches to TCP probes, unless the user patches the probes. Without anonymous auth, kubelet's
/// HTTP probes would get 401 and it would kill every API server.
fn use_tcp_probes(patches: &mut Vec<Patch>, settings: Settings) {
    if patches.iter().any(|patch| json!(patch).to_string().contains("Probe")) {
        return;
    }
    let port: u16 = settings.value(&var::kube_apiserver_port);
    let handler = json!({ "httpGet": null, "tcpSocket": { "port": port } });
    let container = json!({
        "name": "kube-apiserver",
        "livenessProbe": handler,
        "readinessProbe": handler,
        "startupProbe": handler,
    });
    let spec = ("spec".to_owned(), json!({ "containers": [container] }));
    patches.push(Patch::Strategic([spec].into_iter().collect()));
}

fn controller_manager(settings: Settings) -> ComponentSettings {
    let mut component = routed(settings, &CONTROLLER_MANAGER);
    if super::runtime::has_cloud_controller(settings) {
        component.set("cloud-provider", "external");
    }
    component
}

impl ComponentSettings {
    pub(super) fn set(&mut self, flag: impl Into<String>, value: impl Into<String>) {
        self.args.insert(flag.into(), vec![value.into()]);
    }

    /// Mounts a file's directory, read-only and at the same path. A mounted file would go stale
    /// when it is replaced.
    pub(super) fn mount_dir_of(&mut self, name: &str, file: &str) {
        let dir = dir_of(file);
        if self.volumes.iter().all(|volume| volume.mount_path != dir) {
            self.volumes.push(Volume {
                name: name.into(),
                host_path: dir.into(),
                mount_path: dir.into(),
                read_only: true,
                path_type: Some("DirectoryOrCreate".into()),
            });
        }
    }

    /// A configuration file, with its volume and the flag that names it.
    pub(super) fn configure(&mut self, flag: &str, volume: &str, path: String, document: &Value) {
        self.mount_dir_of(volume, &path);
        self.set(flag, &path);
        self.files.insert(path, documents::yaml(document));
    }
}

/// The flags that variables set directly.
fn routed(settings: Settings, vars: &ComponentVars) -> ComponentSettings {
    let args = settings.flags(vars.sink).map(|(flag, value)| (flag, vec![value])).collect();
    ComponentSettings { args, ..ComponentSettings::default() }
}

/// Adds what all components share, and then the user's extra args, environment and volumes.
fn complete(
    mut component: ComponentSettings,
    settings: Settings,
    vars: &ComponentVars,
) -> ComponentSettings {
    component.set("profiling", settings.is_on(&var::kube_profiling).to_string());
    let gates = settings.gates(vars.gates);
    let gates: Vec<_> = gates.iter().map(|(name, on)| format!("{name}={on}")).collect();
    let lists = [
        ("feature-gates", gates.join(",")),
        ("tls-min-version", settings.text(&var::tls_min_version)),
        ("tls-cipher-suites", settings.value::<Vec<String>>(&var::tls_cipher_suites).join(",")),
    ];
    for (flag, value) in lists.into_iter().filter(|(_, value)| !value.is_empty()) {
        component.set(flag, value);
    }

    let extra: BTreeMap<String, Vec<String>> = settings.value(vars.args);
    for (flag, instead) in MANAGED.iter().filter(|(flag, _)| extra.contains_key(*flag)) {
        let hint = format!("remove it: it is derived from `{}`", instead.name);
        settings.refuse(vars.args, format!("sets the managed flag `{flag}`"), hint);
    }
    component.args.extend(extra);
    component.args.retain(|_, values| !values.is_empty());
    component.env = settings.value(vars.env);
    add_volumes(&mut component, settings, vars.volumes);
    component
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DeclaredVolume {
    name: String,
    host_path: String,
    mount_path: String,
    read_only: Option<bool>,
    #[serde(default)]
    writable: bool,
    path_type: Option<String>,
}

fn add_volumes(component: &mut ComponentSettings, settings: Settings, variable: &'static Variable) {
    for declared in settings.value::<Vec<DeclaredVolume>>(variable) {
        let DeclaredVolume { name, host_path, mount_path, read_only, writable, path_type } =
            declared;
        let read_only = read_only.unwrap_or(!writable);
        component.volumes.push(Volume { name, host_path, mount_path, read_only, path_type });
    }
    let mut seen = HashSet::new();
    let mut keys = component.volumes.iter().flat_map(|volume| [&volume.name, &volume.mount_path]);
    if let Some(key) = keys.find(|key| !seen.insert(*key)) {
        let hint = "give each volume its own name and mount path";
        settings.refuse(variable, format!("has a duplicate volume name or path, {key}"), hint);
    }
}

fn scheduler(settings: Settings, paths: &Paths) -> ComponentSettings {
    let mut fields = Value::Object(settings.value(&var::kube_scheduler_config_extra_opts));
    for (key, variable) in
        [("profiles", &var::kube_scheduler_profiles), ("extenders", &var::kube_scheduler_extenders)]
    {
        let items: Vec<Value> = settings.value(variable);
        if !items.is_empty() {
            fields[key] = items.into();
        }
    }
    let mut scheduler = routed(settings, &SCHEDULER);
    if fields != json!({}) {
        let mut config = json!({
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": format!("{}/scheduler.conf", paths.config_dir)},
        });
        json_patch::merge(&mut config, &fields);
        let path = format!("{}/scheduler/config.yaml", paths.config_dir);
        scheduler.configure("config", "scheduler-config", path, &config);
    }
    scheduler
}

fn encryption(settings: Settings) -> Option<Encryption> {
    if !settings.is_on(&var::kube_encrypt_secret_data) {
        return None;
    }
    let resources = settings.get::<Vec<String>>(&var::kube_encryption_resources)?;
    if resources.is_empty() {
        settings.refuse(
            &var::kube_encryption_resources,
            "is empty",
            "remove it to encrypt Secrets",
        );
    }
    Some(Encryption { provider: settings.text(&var::kube_encryption_algorithm), resources })
}

/// The kubelet's patches may differ from host to host, and are applied to its configuration.
fn patches(settings: Settings) -> BTreeMap<String, Vec<Patch>> {
    let reader = settings.reader;
    let hosts = reader.hosts.iter().filter(|host| host.roles.control_plane);
    let mut each = hosts.map(|host| {
        let mut by_target = BTreeMap::<_, Vec<_>>::new();
        for (target, patch) in documents::patches(reader.host(host), &var::kubeadm_patches) {
            by_target.entry(target).or_default().push(patch);
        }
        by_target.remove(kubelet::PATCH_TARGET);
        (host, by_target)
    });
    let Some((first, patches)) = each.next() else { return BTreeMap::new() };
    if let Some((other, _)) = each.find(|(_, others)| *others != patches) {
        let place = reader.host(first).place(&var::kubeadm_patches);
        reader.host(other).refuse(
            &var::kubeadm_patches,
            format!(
                "has different control-plane patches on {} and {} ({place})",
                other.name, first.name
            ),
            "only patches of `kubeletconfiguration` may differ between control-plane nodes",
        );
    }
    patches
}
