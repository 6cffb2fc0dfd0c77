//! The SSH and sudo options, named as in Ansible.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use secrecy::SecretString;

use super::output;
use crate::actions::Access;
use crate::base::encoding::{self, NotText};
use crate::remote::ssh;
use crate::spec::Login;

#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct AccessArgs {
    /// SSH user, unless the inventory sets one
    #[arg(short, long, value_name = "NAME")]
    pub user: Option<String>,

    /// SSH private key, unless the inventory sets one
    #[arg(long, alias = "key-file", value_name = "PATH")]
    private_key: Option<PathBuf>,

    /// Ask for the SSH password
    #[arg(short = 'k', long)]
    ask_pass: bool,

    /// Read the SSH password from this file
    #[arg(long, alias = "conn-pass-file", conflicts_with = "ask_pass", value_name = "PATH")]
    connection_password_file: Option<PathBuf>,

    /// Ignored, for Ansible compatibility: a user other than root always uses sudo
    #[arg(short = 'b', long = "become")]
    _become: bool,

    /// Ask for the sudo password
    #[arg(short = 'K', long)]
    ask_become_pass: bool,

    /// Read the sudo password from this file
    #[arg(long, alias = "become-pass-file", conflicts_with = "ask_become_pass")]
    #[arg(value_name = "PATH")]
    become_password_file: Option<PathBuf>,

    /// SSH connection timeout
    #[arg(short = 'T', long, value_name = "SECONDS")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=86_400))]
    timeout: Option<u64>,

    /// Extra ssh arguments, for hosts that have none in the inventory
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    #[arg(value_parser = ssh::Arguments::parse)]
    ssh_common_args: Option<ssh::Arguments>,

    /// Trust and record unknown SSH host keys; a changed key is still refused
    #[arg(long)]
    accept_new_host_keys: bool,
}

impl AccessArgs {
    pub fn resolve(&self) -> Result<Access> {
        let password = read_password("SSH", self.ask_pass, &self.connection_password_file)?;
        let mut sudo = read_password("sudo", self.ask_become_pass, &self.become_password_file)?;
        if self.ask_become_pass {
            // As in Ansible, an empty answer means the SSH password.
            sudo = sudo.or_else(|| password.clone());
        }
        let unchecked = env::var("ANSIBLE_HOST_KEY_CHECKING").is_ok_and(|flag| {
            ["false", "no", "off", "0", "n", "f"].contains(&flag.trim().to_lowercase().as_str())
        });
        Ok(Access {
            login: Login {
                user: self.user.clone(),
                private_key: self.private_key.clone(),
                password,
                sudo_password: sudo,
            },
            options: ssh::Options {
                accept_new_host_keys: self.accept_new_host_keys || unchecked,
                interactive: output::is_attended(),
                connect_timeout: self.timeout.map(Duration::from_secs),
            },
            arguments: self.ssh_common_args.clone().unwrap_or_default(),
        })
    }
}

pub fn read_password(
    kind: &str,
    prompt: bool,
    file: &Option<PathBuf>,
) -> Result<Option<SecretString>> {
    let password = match file {
        Some(path) => from_file(path)
            .with_context(|| format!("cannot read the {kind} password from {}", path.display()))?,
        None if prompt => {
            ask(kind).with_context(|| format!("cannot ask for the {kind} password"))?
        }
        None => return Ok(None),
    };
    Ok((!password.is_empty()).then(|| password.into()))
}

fn from_file(path: &Path) -> Result<String> {
    let (text, has_invalid_bytes) = encoding::decode_lossy(&fs::read(path)?);
    let password = text.lines().next().unwrap_or_default();
    // Not `decode`, which would take a password that starts with `#` for a comment and alter it.
    let is_altered = has_invalid_bytes && password.contains(char::REPLACEMENT_CHARACTER);
    ensure!(!is_altered, NotText { line: 1 });
    ensure!(!password.is_empty(), "its first line is empty");
    Ok(password.to_owned())
}

fn ask(kind: &str) -> Result<String> {
    if !io::stdin().is_terminal() {
        let line = io::stdin().lines().next();
        return Ok(line.context("there is no terminal, and standard input is empty")??);
    }
    let terminals = [console::Term::stderr(), console::Term::stdout()];
    let terminal = terminals.into_iter().find(console::Term::is_term);
    let terminal = terminal.context("no output goes to the terminal; use a password file")?;
    terminal.write_str(&format!("{kind} password: "))?;
    Ok(terminal.read_secure_line()?)
}
