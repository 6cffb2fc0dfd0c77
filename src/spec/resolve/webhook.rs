//! The kubeconfigs through which the API server reaches its webhooks.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

use super::documents;
use crate::spec::reader::Settings;
use crate::spec::variables::Variable;

/// The variables of an authentication or authorization webhook.
pub struct Webhook {
    pub switch: &'static Variable,
    pub url: &'static Variable,
    pub ca: &'static Variable,
    pub skip_verify: &'static Variable,
}

impl Webhook {
    /// `None` if the webhook is off.
    pub fn kubeconfig(&self, settings: Settings) -> Option<Value> {
        if !settings.is_on(self.switch) {
            return None;
        }
        let mut tls = Map::new();
        if let Some(pem) = documents::ca_certificate(settings, self.ca) {
            tls.insert("certificate-authority-data".into(), BASE64_STANDARD.encode(pem).into());
        }
        if settings.is_on(self.skip_verify) {
            if !tls.is_empty() {
                let problem = format!("conflicts with `{}`", self.ca.name);
                settings.refuse(self.skip_verify, problem, "remove one of them");
            }
            tls.insert("insecure-skip-tls-verify".into(), true.into());
        }
        Some(kubeconfig(settings, self.switch, self.url, tls))
    }
}

/// `cluster` has the fields of the kubeconfig's cluster, apart from its server.
pub fn kubeconfig(
    settings: Settings,
    switch: &'static Variable,
    url: &'static Variable,
    mut cluster: Map<String, Value>,
) -> Value {
    let server = settings.text(url);
    if !settings.is_set(url) {
        settings.refuse(switch, format!("needs `{}`", url.name), "set it");
    } else if server.starts_with("file:") {
        settings.refuse(url, "is not a server's URL", "start it with https://");
    }
    cluster.insert("server".into(), server.into());
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{ "name": "webhook", "cluster": cluster }],
        "users": [{ "name": "kube-apiserver", "user": {} }],
        "contexts": [{ "name": "webhook", "context": { "cluster": "webhook", "user": "kube-apiserver" } }],
        "current-context": "webhook",
    })
}
