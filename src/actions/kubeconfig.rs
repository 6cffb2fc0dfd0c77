//! `bootstrap kubeconfig`

use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use secrecy::{ExposeSecret, SecretString};

use super::common::event::{Event, Notice};
use super::common::outcome::Outcome;
use super::common::private_file::write_private;
use super::common::project::Project;
use super::common::session::Session;
use super::common::ui::Ui;
use crate::k8s::kubeconfig::Kubeconfig;
use crate::k8s::pki::{Certificate, CertificateAuthority, Pair, Profile};
use crate::model::SigningKey;
use crate::plan;
use crate::state::Survey;

/// Its members bypass RBAC, so nothing could take their rights away again.
const MASTERS: &str = "system:masters";

/// The identity in a client certificate, and how long it holds.
#[derive(Clone, Debug)]
pub struct User {
    name: String,
    group: Option<String>,
    ttl: Duration,
}

impl User {
    /// Refuses the group `system:masters`, an empty name and a TTL of less than a second.
    pub fn new(name: &str, group: Option<&str>, ttl: Duration) -> Result<Self> {
        for text in [name].into_iter().chain(group) {
            let is_plain =
                !text.is_empty() && text.trim() == text && !text.contains(char::is_control);
            ensure!(is_plain, "{text:?} is empty, padded with spaces, or has a control character");
            ensure!(
                text != MASTERS,
                "{MASTERS} bypasses RBAC, and a certificate cannot be revoked; \
                 use another group, and bind it to the ClusterRole cluster-admin"
            );
        }
        ensure!(ttl.as_secs() > 0, "the TTL must be at least a second");
        Ok(Self { name: name.into(), group: group.map(Into::into), ttl })
    }
}

/// Fetches an admin kubeconfig whose server address works from outside the nodes. No worker is
/// contacted.
pub async fn kubeconfig(project: &Project, ui: &dyn Ui) -> Result<(SecretString, Outcome)> {
    let survey = Session::open_to_control_plane(project, ui).await?.survey_data().await?;
    Ok((survey.admin_kubeconfig()?, Outcome::of(&survey)))
}

/// Issues a kubeconfig with only that identity. It has no rights until RBAC grants it some.
pub async fn kubeconfig_for(
    project: &Project,
    user: &User,
    ui: &dyn Ui,
) -> Result<(SecretString, Outcome)> {
    let survey = Session::open_to_control_plane(project, ui).await?.survey_data().await?;
    let now = SystemTime::now();
    let config = issue(&survey, user, now)?;
    ui.report(Event::Notice(Notice::CertificateIssued { user: &user.name, until: now + user.ttl }));
    Ok((config, Outcome::of(&survey)))
}

fn issue(survey: &Survey, user: &User, now: SystemTime) -> Result<SecretString> {
    let cluster = &survey.desired.cluster;
    let server = survey.outside_admin_kubeconfig()?.server;
    let (ca, key) = plan::held_root(&survey.desired, &survey.observed, SigningKey::Kubernetes)?;
    let now = now.duration_since(SystemTime::UNIX_EPOCH)?.as_secs() as i64;
    let left = u64::try_from(Certificate::parse(ca)?.not_after - now).unwrap_or(0);
    ensure!(
        user.ttl.as_secs() <= left,
        "the cluster CA expires in {} days, before the certificate would; choose a shorter TTL",
        left / (24 * 3600)
    );
    let profile = Profile {
        common_name: user.name.clone(),
        organization: user.group.clone(),
        names: Default::default(),
        server: false,
        client: true,
    };
    let issuer = CertificateAuthority::load(Pair { certificate: ca.into(), key: key.into() })?;
    let client = issuer.issue(&profile, cluster.certificates.algorithm, now, user.ttl)?;
    Ok(Kubeconfig { server, authority: ca.into(), client }.render(&cluster.name, &user.name).into())
}

pub(crate) fn save(config: &SecretString, path: &Path, ui: &dyn Ui) -> Result<()> {
    if write_private(path, config.expose_secret())? {
        ui.report(Event::Notice(Notice::KubeconfigWritten(path)));
    }
    Ok(())
}
