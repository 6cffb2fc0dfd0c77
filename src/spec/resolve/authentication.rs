//! How the API server authenticates: OIDC issuers, a token webhook, and anonymous requests.

use std::collections::{BTreeMap, BTreeSet};

use semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::webhook::Webhook;
use super::{documents, oidc};
use crate::model::{ComponentSettings, Paths};
use crate::spec::reader::Settings;
use crate::spec::variables as var;

const ANONYMOUS_FLAG: &str = "anonymous-auth";
/// What kubelet's probes and haproxy's checks ask for.
const HEALTH_PATHS: [&str; 2] = ["/livez", "/readyz"];
/// Off by default in Kubernetes 1.31, and on from 1.32.
const ANONYMOUS_PATHS_GATE: &str = "AnonymousAuthConfigurableEndpoints";

static TOKEN_WEBHOOK: Webhook = Webhook {
    switch: &var::kube_webhook_token_auth,
    url: &var::kube_webhook_token_auth_url,
    ca: &var::kube_webhook_token_auth_ca_data,
    skip_verify: &var::kube_webhook_token_auth_url_skip_tls_verify,
};

#[derive(Serialize, Deserialize)]
struct Anonymous {
    enabled: bool,
    #[serde(default)]
    conditions: Vec<Condition>,
}

#[derive(Serialize, Deserialize)]
struct Condition {
    path: String,
}

pub fn add(api_server: &mut ComponentSettings, settings: Settings, paths: &Paths, kube: &Version) {
    if settings.is_on(&var::kube_apiserver_use_authentication_config_file) {
        structured(api_server, settings, paths, kube);
    } else if settings.is_on(&var::kube_oidc_auth) {
        oidc::add(api_server, settings, paths);
    }
    if let Some(kubeconfig) = TOKEN_WEBHOOK.kubeconfig(settings) {
        let path = format!("{}/auth/token-webhook.conf", paths.config_dir);
        api_server.configure("authentication-token-webhook-config-file", "auth", path, &kubeconfig);
    }
}

/// Whether the health endpoints answer without credentials.
pub fn has_anonymous_health(api_server: &ComponentSettings, settings: Settings) -> bool {
    match anonymous(settings).filter(|it| !it.conditions.is_empty()) {
        Some(Anonymous { conditions, .. }) => {
            HEALTH_PATHS.iter().all(|path| conditions.iter().any(|it| it.path == *path))
        }
        None => {
            let flag = api_server.args.get(ANONYMOUS_FLAG).and_then(|values| values.last());
            flag.and_then(|value| var::boolean(value)).unwrap_or(true)
        }
    }
}

fn anonymous(settings: Settings) -> Option<Anonymous> {
    let is_in_use = settings.is_on(&var::kube_apiserver_use_authentication_config_file);
    is_in_use.then(|| settings.get(&var::kube_apiserver_authentication_config_anonymous))?
}

fn structured(
    api_server: &mut ComponentSettings,
    settings: Settings,
    paths: &Paths,
    kube: &Version,
) {
    let usual = if kube.minor < 34 { "v1beta1" } else { "v1" };
    let version_variable = &var::kube_apiserver_authentication_config_api_version;
    let version: String = settings.get(version_variable).unwrap_or(usual.into());
    if version == "v1" && usual != "v1" {
        settings.refuse(version_variable, "is v1, which needs Kubernetes 1.34", "remove it");
    }
    let mut document = json!({
        "apiVersion": format!("apiserver.config.k8s.io/{version}"),
        "kind": "AuthenticationConfiguration",
        "jwt": issuers(settings),
    });
    // Only a list of paths needs the file. The flag does the rest, on Kubernetes 1.31 too.
    match anonymous(settings) {
        None => {}
        Some(it) if it.conditions.is_empty() => {
            api_server.set(ANONYMOUS_FLAG, it.enabled.to_string())
        }
        Some(limited) => {
            check_anonymous_paths(settings, &limited, kube);
            api_server.args.remove(ANONYMOUS_FLAG);
            document["anonymous"] = json!(limited);
        }
    }
    let path = format!("{}/auth/authentication.yaml", paths.config_dir);
    api_server.configure("authentication-config", "auth", path, &document);
}

fn check_anonymous_paths(settings: Settings, anonymous: &Anonymous, kube: &Version) {
    let refuse = |problem: &str, hint: &str| {
        settings.refuse(&var::kube_apiserver_authentication_config_anonymous, problem, hint);
    };
    let extra: BTreeMap<String, Vec<String>> =
        settings.value(&var::kube_kubeadm_apiserver_extra_args);
    let gate =
        settings.gates(&var::kube_apiserver_feature_gates).get(ANONYMOUS_PATHS_GATE).copied();
    if !anonymous.enabled {
        refuse("has conditions, but is not enabled", "set `enabled: true`, or remove them");
    } else if extra.contains_key(ANONYMOUS_FLAG) {
        refuse("conflicts with the API server's extra arg `anonymous-auth`", "remove that arg");
    } else if !gate.unwrap_or(kube.minor >= 32) {
        refuse(
            "has conditions, whose feature gate is off",
            &format!("add {ANONYMOUS_PATHS_GATE}=true to `kube_apiserver_feature_gates`"),
        );
    }
}

fn issuers(settings: Settings) -> Vec<Value> {
    let variable = &var::kube_apiserver_authentication_config_jwt;
    let issuers: Vec<Value> = settings.value(variable);
    let mut urls = BTreeSet::new();
    for (index, entry) in issuers.iter().enumerate() {
        let url = entry["issuer"]["url"].as_str().unwrap_or_default();
        let repeat = (!urls.insert(url)).then_some(("repeats an issuer", "list each issuer once"));
        if let Some((problem, hint)) = fault(entry).or(repeat) {
            settings.refuse(variable, format!("{problem} in item {}", index + 1), hint);
        }
    }
    if settings.is_on(&var::kube_oidc_auth) && !urls.contains(&*settings.text(&var::kube_oidc_url))
    {
        settings.warn(
            &var::kube_oidc_auth,
            "has no effect beside an AuthenticationConfiguration",
            format!("add its issuer to `{}`", variable.name),
        );
    }
    issuers
}

/// The usual mistakes for which the API server would not start, each with its remedy.
fn fault(entry: &Value) -> Option<(&'static str, &'static str)> {
    let (issuer, username) = (&entry["issuer"], &entry["claimMappings"]["username"]);
    let audiences = issuer["audiences"].as_array().map_or(0, Vec::len);
    let ca = issuer["certificateAuthority"].as_str().filter(|text| !text.is_empty());
    let has_username = username["expression"].is_string()
        || username["claim"].is_string() && username["prefix"].is_string();
    let faults = [
        (
            !issuer["url"].as_str().is_some_and(|url| url.starts_with("https://")),
            ("has no HTTPS issuer", "set `issuer.url` to an https:// URL"),
        ),
        (audiences == 0, ("has no audience", "list the client ID in `issuer.audiences`")),
        (
            audiences > 1 && issuer["audienceMatchPolicy"] != "MatchAny",
            ("has several audiences", "set `issuer.audienceMatchPolicy: MatchAny`"),
        ),
        (
            ca.is_some_and(|text| !documents::is_certificate(text)),
            ("has a `certificateAuthority` that is not PEM", "give the certificate, not its path"),
        ),
        (
            !has_username,
            ("maps no username", "give `claimMappings.username` a `claim` and a `prefix`"),
        ),
    ];
    faults.into_iter().find_map(|(is_found, fault)| is_found.then_some(fault))
}
