//! `bootstrap backup`: one file from which the cluster can be built again.

use std::path::PathBuf;

use anyhow::Result;
use indicatif::HumanBytes;
use secrecy::SecretString;

use super::access::{self, AccessArgs};
use super::exit::Exit;
use super::interrupt::Interrupt;
use super::output::{self, Page, Tone};
use super::project::Project;
use super::session::{self, Session};
use super::source::SourceArgs;
use crate::actions::backup;

#[derive(clap::Args)]
pub struct Args {
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    out: PathBuf,

    #[command(flatten)]
    password: PasswordArgs,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    access: AccessArgs,
}

#[derive(clap::Args)]
pub struct PasswordArgs {
    /// A file that holds the password with which the backup is encrypted
    #[arg(long, value_name = "PATH")]
    password_file: Option<PathBuf>,
}

impl PasswordArgs {
    pub fn read(&self) -> Result<Option<SecretString>> {
        access::read_password("backup", false, &self.password_file)
    }
}

pub async fn run(args: Args) -> Result<Exit> {
    let password = args.password.read()?;
    let project = Project::open(&args.source)?;
    let session = Session::open_to_control_plane("backup", project, &args.access).await?;
    let take = async {
        let survey = session.survey_data().await?;
        anyhow::Ok((backup::take_unlocked(&survey, &session.fleet()).await?, survey))
    };
    let (backup, survey) = Interrupt::listen()?.or_abandon(take).await??;
    backup.write(&args.out, password.as_ref())?;
    let index = &backup.index;
    let line = format!(
        "Wrote {}: {} of data from etcd {}, and the keys of Kubernetes {}.",
        args.out.display(),
        HumanBytes(index.snapshot.size),
        index.etcd_version,
        index.kube_version,
    );
    output::say(&Page::of(Tone::Good, line));
    if password.is_none() {
        let text = "It is not encrypted, and holds every key and Secret; see --password-file.";
        output::say(&Page::of(Tone::Caution, text));
    }
    Ok(session::reach(&survey))
}
