//! The API server's authorizers: by its flag, or in an AuthorizationConfiguration.

use semver::Version;
use serde_json::{Value, json};

use super::webhook::Webhook;
use crate::model::{ComponentSettings, Paths};
use crate::spec::reader::Settings;
use crate::spec::variables::{self as var, Variable};

static WEBHOOK: Webhook = Webhook {
    switch: &var::kube_webhook_authorization,
    url: &var::kube_webhook_authorization_url,
    ca: &var::kube_webhook_authorization_ca_data,
    skip_verify: &var::kube_webhook_authorization_url_skip_tls_verify,
};

pub fn add(api_server: &mut ComponentSettings, settings: Settings, paths: &Paths, kube: &Version) {
    let path = format!("{}/auth/authorization-webhook.conf", paths.config_dir);
    let webhook = WEBHOOK.kubeconfig(settings);
    if settings.is_on(&var::kube_apiserver_use_authorization_config_file) {
        structured(api_server, settings, paths, kube, &path);
        api_server.files.extend(webhook.map(|it| (path, super::documents::yaml(&it))));
        return;
    }
    let Some(modes) = settings.get::<Vec<String>>(&var::authorization_modes) else { return };
    require_node_and_rbac(settings, &var::authorization_modes, |mode| {
        modes.iter().any(|it| it == mode)
    });
    let Some(kubeconfig) = webhook else { return };
    if !modes.iter().any(|mode| mode == "Webhook") {
        let hint = "set `authorization_modes: [Node, RBAC, Webhook]`";
        settings.refuse(WEBHOOK.switch, "needs the Webhook mode", hint);
    }
    api_server.configure("authorization-webhook-config-file", "auth", path, &kubeconfig);
}

fn require_node_and_rbac(
    settings: Settings,
    variable: &'static Variable,
    has: impl Fn(&str) -> bool,
) {
    if !(has("AlwaysAllow") || has("Node") && has("RBAC")) {
        let hint = "kubelets and kubeadm depend on both: add them, or remove the variable";
        settings.refuse(variable, "must include Node and RBAC", hint);
    }
}

fn structured(
    api_server: &mut ComponentSettings,
    settings: Settings,
    paths: &Paths,
    kube: &Version,
    webhook_path: &str,
) {
    let variable = &var::kube_apiserver_authorization_config_authorizers;
    let Some(mut authorizers) = settings.get::<Vec<Value>>(variable) else { return };
    require_node_and_rbac(settings, variable, |kind| {
        authorizers.iter().any(|it| it["type"] == kind)
    });

    // Inventories name the webhook's kubeconfig by kubespray's path. The API server sees only
    // mounted directories, so the file is in one.
    let kubesprays_path = format!("{}/webhook-authorization-config.yaml", paths.config_dir);
    let named = authorizers
        .iter_mut()
        .filter_map(|it| it.pointer_mut("/webhook/connectionInfo/kubeConfigFile"));
    for path in named.filter(|path| **path == kubesprays_path) {
        *path = webhook_path.into();
        if !settings.is_on(WEBHOOK.switch) {
            let hint = "set `kube_webhook_authorization: true` and its URL";
            settings.refuse(
                variable,
                format!("names {kubesprays_path}, which is not written"),
                hint,
            );
        }
    }

    let usual = if kube.minor < 32 { "v1beta1" } else { "v1" };
    let version_variable = &var::kube_apiserver_authorization_config_api_version;
    let version: String = settings.get(version_variable).unwrap_or(usual.into());
    if version == "v1" && usual != "v1" {
        settings.refuse(version_variable, "is v1, which needs Kubernetes 1.32", "remove it");
    }
    let document = json!({
        "apiVersion": format!("apiserver.config.k8s.io/{version}"),
        "kind": "AuthorizationConfiguration",
        "authorizers": authorizers,
    });
    api_server.args.remove("authorization-mode");
    let path = format!("{}/auth/authorization.yaml", paths.config_dir);
    api_server.configure("authorization-config", "auth", path, &document);
}
