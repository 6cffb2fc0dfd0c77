//! `bootstrap kubeconfig`: an admin's credentials. The one output that is not redacted.

use std::path::{Path, PathBuf};

use anyhow::Result;
use secrecy::{ExposeSecret, SecretString};

use super::access::AccessArgs;
use super::exit::Exit;
use super::output::{self, Page, Tone};
use super::project::Project;
use super::session::{self, Session};
use super::source::SourceArgs;

#[derive(clap::Args)]
pub struct Args {
    /// Replace this file, with mode 0600, instead of printing
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,

    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    access: AccessArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let project = Project::open(&args.source)?;
    let session = Session::open_to_control_plane("kubeconfig", project, &args.access).await?;
    let survey = session.survey_data().await?;
    let config = survey.admin_kubeconfig()?;
    match &args.out {
        Some(path) => save(&config, path)?,
        None => output::print(config.expose_secret())?,
    }
    Ok(session::reach(&survey))
}

pub fn save(config: &SecretString, path: &Path) -> Result<()> {
    if output::write_private(path, config.expose_secret())? {
        output::say(&Page::of(Tone::Plain, format!("Wrote a kubeconfig to {}.", path.display())));
    }
    Ok(())
}
