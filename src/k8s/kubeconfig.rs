//! Kubeconfigs with embedded certificates.

use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::pki::Pair;

pub struct Kubeconfig {
    pub server: String,
    /// The CA certificate, in PEM.
    pub authority: String,
    pub client: Pair,
}

impl Kubeconfig {
    /// Reads the current context and ignores any others.
    pub fn parse(text: &str) -> Option<Self> {
        let document: Value = serde_saphyr::from_str(text).ok()?;
        let entry = |kind: &str, name: &Value| {
            let entries = document[format!("{kind}s")].as_array()?;
            Some(&entries.iter().find(|entry| entry["name"] == *name)?[kind])
        };
        let decode =
            |value: &Value| String::from_utf8(BASE64_STANDARD.decode(value.as_str()?).ok()?).ok();
        let context = entry("context", &document["current-context"])?;
        let (cluster, user) =
            (entry("cluster", &context["cluster"])?, entry("user", &context["user"])?);
        Some(Self {
            server: cluster["server"].as_str()?.into(),
            authority: decode(&cluster["certificate-authority-data"])?,
            client: Pair {
                certificate: decode(&user["client-certificate-data"])?,
                key: decode(&user["client-key-data"])?.into(),
            },
        })
    }

    pub fn render(&self, cluster_name: &str, user_name: &str) -> String {
        let cluster = json!({
            "server": self.server,
            "certificate-authority-data": BASE64_STANDARD.encode(&self.authority),
        });
        let user = json!({
            "client-certificate-data": BASE64_STANDARD.encode(&self.client.certificate),
            "client-key-data": BASE64_STANDARD.encode(self.client.key.expose_secret()),
        });
        document(cluster_name, cluster, user_name, user)
    }
}

/// A kubeconfig of one cluster and one user.
pub fn document(cluster_name: &str, cluster: Value, user_name: &str, user: Value) -> String {
    let context = format!("{user_name}@{cluster_name}");
    super::yaml::to_string(&json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{ "name": cluster_name, "cluster": cluster }],
        "users": [{ "name": user_name, "user": user }],
        "contexts": [{ "name": context, "context": { "cluster": cluster_name, "user": user_name } }],
        "current-context": context,
    }))
}
