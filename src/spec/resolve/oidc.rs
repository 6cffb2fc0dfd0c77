//! One OIDC issuer, by the API server's flags.

use super::documents;
use super::paths::dir_of;
use crate::model::{ComponentSettings, Paths};
use crate::spec::reader::Settings;
use crate::spec::variables::{self as var, Sink};

pub fn add(api_server: &mut ComponentSettings, settings: Settings, paths: &Paths) {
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

    let certificate = documents::ca_certificate(settings, &var::kube_oidc_ca_cert);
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
