//! `bootstrap backup`

use std::path::PathBuf;

use anyhow::Result;
use indicatif::HumanBytes;
use secrecy::SecretString;

use super::access;
use super::exit::Exit;
use super::options::ClusterArgs;
use super::output::{self, Page, Tone};
use crate::actions;

#[derive(clap::Args)]
pub struct Args {
    /// The backup file to write
    #[arg(short, long, value_name = "FILE")]
    out: PathBuf,

    #[command(flatten)]
    password: PasswordArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
}

#[derive(clap::Args)]
pub struct PasswordArgs {
    /// Read the backup's encryption password from this file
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
    let (project, terminal) = args.cluster.open("backup", None)?;
    let (backup, outcome) =
        actions::backup(&project, &args.out, password.as_ref(), &terminal).await?;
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
    Ok(outcome.into())
}
