//! API server authentication (OIDC) and authorization modes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::paths::dir_of;
use crate::model::{ComponentSettings, Paths};
use crate::spec::reader::Settings;
use crate::spec::variables::{self as var, Sink};

pub fn add(api_server: &mut ComponentSettings, settings: Settings, paths: &Paths) {
    if let Some(modes) = settings.get::<Vec<String>>(&var::authorization_modes) {
        let has = |mode: &str| modes.iter().any(|listed| listed == mode);
        if !(has("AlwaysAllow") || has("Node") && has("RBAC")) {
            let hint =
                "kubelets and kubeadm depend on both: set `authorization_modes: [Node, RBAC]`";
            settings.refuse(&var::authorization_modes, "must include Node and RBAC", hint);
        }
    }
    if settings.is_on(&var::kube_oidc_auth) {
        oidc(api_server, settings, paths);
    }
}

fn oidc(api_server: &mut ComponentSettings, settings: Settings, paths: &Paths) {
    for needed in [&var::kube_oidc_url, &var::kube_oidc_client_id] {
        if !settings.is_set(needed) {
            settings.refuse(&var::kube_oidc_auth, format!("needs `{}`", needed.name), "set it");
        }
    }
    if settings.get(&var::kube_oidc_url).is_some_and(|url: String| !url.starts_with("https://")) {
        settings.refuse(
            &var::kube_oidc_url,
            "must start with https://",
            "the API server requires an HTTPS issuer",
        );
    }
    for (flag, value) in settings.flags(Sink::Oidc) {
        api_server.set(flag, value);
    }

    let certificate = ca_certificate(settings);
    let own_file = || certificate.as_ref().map(|_| format!("{}/oidc/ca.pem", paths.config_dir));
    let Some(file) = settings.get(&var::kube_oidc_ca_file).or_else(own_file) else { return };
    let dir = dir_of(&file);
    let mounted_by_kubeadm = [&paths.cert_dir, "/etc/ssl/certs"].iter().any(|mounted| {
        dir.strip_prefix(mounted).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    });
    if ["", "/etc", &paths.config_dir].contains(&dir) {
        let hint = "its directory is mounted into the API server pod: \
                    use `kube_cert_dir` or a dedicated one";
        settings.refuse(&var::kube_oidc_ca_file, "is in a shared directory", hint);
    } else if certificate.is_some() && file == format!("{}/ca.crt", paths.cert_dir) {
        let hint = "choose another name, or remove `kube_oidc_ca_cert`";
        settings.refuse(&var::kube_oidc_ca_file, "would overwrite the cluster's CA", hint);
    } else if !mounted_by_kubeadm {
        api_server.mount_dir_of("oidc-ca", &file);
    }
    api_server.set("oidc-ca-file", &file);
    api_server.files.extend(certificate.map(|certificate| (file, certificate)));
}

fn ca_certificate(settings: Settings) -> Option<String> {
    let text: String = settings.get(&var::kube_oidc_ca_cert)?;
    let decoded = STANDARD.decode(text.split_whitespace().collect::<String>()).ok();
    let text = decoded.and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or(text);
    let blocks = pem::parse_many(&text).unwrap_or_default();
    if blocks.is_empty() || blocks.iter().any(|block| block.tag() != "CERTIFICATE") {
        let hint = "give the provider's CA certificate as PEM, or as PEM in base64";
        settings.refuse(&var::kube_oidc_ca_cert, "is not a certificate", hint);
    }
    Some(text)
}
