//! `bootstrap completions` and `bootstrap man`: shell completions and man pages.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Command;
use clap_complete::Shell;

use super::output;

#[derive(clap::Args)]
pub struct CompletionsArgs {
    /// The shell to generate completions for
    shell: Shell,
}

#[derive(clap::Args)]
pub struct ManArgs {
    /// Write a page for every command into this directory, such as /usr/local/share/man/man1
    #[arg(short, long, value_name = "DIRECTORY")]
    out: Option<PathBuf>,
}

pub fn completions(CompletionsArgs { shell }: CompletionsArgs, mut command: Command) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "bootstrap", &mut script);
    output::print(&String::from_utf8(script)?)
}

pub fn man(ManArgs { out }: ManArgs, command: Command) -> Result<()> {
    let Some(directory) = out else {
        let mut page = Vec::new();
        clap_mangen::Man::new(command).render(&mut page)?;
        return output::print(&String::from_utf8(page)?);
    };
    fs::create_dir_all(&directory)
        .and_then(|()| clap_mangen::generate_to(command, &directory))
        .with_context(|| format!("cannot write to {}", directory.display()))
}
