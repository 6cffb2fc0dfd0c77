//! `bootstrap kubeconfig`

use std::path::Path;

use anyhow::Result;
use secrecy::{ExposeSecret, SecretString};

use super::common::event::{Event, Notice};
use super::common::outcome::Outcome;
use super::common::private_file::write_private;
use super::common::project::Project;
use super::common::session::Session;
use super::common::ui::Ui;

/// Fetches an admin kubeconfig whose server address works from outside the nodes. No worker is
/// contacted.
pub async fn kubeconfig(project: &Project, ui: &dyn Ui) -> Result<(SecretString, Outcome)> {
    let survey = Session::open_to_control_plane(project, ui).await?.survey_data().await?;
    Ok((survey.admin_kubeconfig()?, Outcome::of(&survey)))
}

pub(crate) fn save(config: &SecretString, path: &Path, ui: &dyn Ui) -> Result<()> {
    if write_private(path, config.expose_secret())? {
        ui.report(Event::Notice(Notice::KubeconfigWritten(path)));
    }
    Ok(())
}
