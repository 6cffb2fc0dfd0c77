//! Stands in for kubeadm: manifests with the configured flags, and the files that a pod needs.

use bootstrap::desired::Component::{self, *};
use bootstrap::desired::kubeadm::RenderInput;
use bootstrap::state::Manifests;
use serde_json::Value;

pub fn render(input: &RenderInput) -> Manifests {
    let (_, config) = input.files["config.yaml"].split_once("---\n").unwrap();
    let config: Value = serde_saphyr::from_str(config).unwrap();
    let components = Component::ALL.into_iter().filter(|it| input.with_etcd || *it != Etcd);
    components.map(|component| (component, manifest(component, &config))).collect()
}

fn manifest(component: Component, config: &Value) -> String {
    let (settings, files): (_, &[&str]) = match component {
        Etcd => (
            &config["etcd"]["local"],
            &["pki/etcd/ca.crt", "pki/etcd/server.crt", "pki/etcd/server.key", "pki/etcd/peer.crt"],
        ),
        ApiServer => (
            &config["apiServer"],
            &["pki/ca.crt", "pki/sa.key", "pki/apiserver.crt", "pki/apiserver-etcd-client.crt"],
        ),
        ControllerManager => {
            (&config["controllerManager"], &["controller-manager.conf", "pki/ca.key", "pki/sa.key"])
        }
        Scheduler => (&config["scheduler"], &["scheduler.conf"]),
    };
    let mut flags = Vec::new();
    for (number, file) in files.iter().enumerate() {
        flags.push(format!("input{number}-file=/etc/kubernetes/{file}"));
    }
    for argument in settings["extraArgs"].as_array().unwrap() {
        let text = |field: &str| argument[field].as_str().unwrap();
        flags.push(format!("{}={}", text("name"), text("value")));
    }
    match (component, &config["etcd"]["external"]["endpoints"]) {
        (Etcd, _) => flags.push("initial-cluster=itself=https://127.0.0.1:2380".into()),
        (ApiServer, servers @ Value::Array(_)) => flags.push(format!("etcd-servers={servers}")),
        _ => {}
    }
    let lines: String = flags.iter().map(|flag| format!("    - --{flag}\n")).collect();
    let tag = if component == Etcd { &settings["imageTag"] } else { &config["kubernetesVersion"] };
    let tag = tag.as_str().unwrap();
    format!(
        "spec:\n  containers:\n  - command:\n    - {component}\n{lines}    image: {component}:{tag}\n"
    )
}
