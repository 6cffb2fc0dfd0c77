//! The inventory and Ansible Vault options.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};

use super::output::{self, Page};
use crate::actions::Project;
use crate::base::encoding;
use crate::inventory::{Sources, VaultPasswords, expand_home};

#[derive(clap::Args)]
#[command(next_help_heading = "Inventory")]
pub struct SourceArgs {
    /// Inventory file or directory; repeatable [default: $ANSIBLE_INVENTORY]
    #[arg(short, long, alias = "inventory-file", value_name = "PATH")]
    pub inventory: Vec<PathBuf>,

    /// Variables that override all others: KEY=VALUE, JSON, YAML or @FILE; repeatable
    #[arg(short, long, value_name = "VARS")]
    pub extra_vars: Vec<String>,

    /// Ask for the vault password
    #[arg(short = 'J', long, alias = "ask-vault-password")]
    ask_vault_pass: bool,

    /// Vault password file, or an executable that prints the password; repeatable
    #[arg(long, alias = "vault-pass-file", value_name = "PATH")]
    vault_password_file: Vec<String>,

    /// Vault identity: [LABEL@]PATH or [LABEL@]prompt; repeatable
    #[arg(long, value_name = "ID")]
    vault_id: Vec<String>,
}

impl SourceArgs {
    /// Loads the project and prints its warnings, which are returned for the log file.
    pub fn load(&self) -> Result<(Project, Page)> {
        let project = Project::load(&self.sources()?)?;
        let warnings = Page::of_diagnostics(project.warnings().iter());
        output::say(&warnings);
        Ok((project, warnings))
    }

    /// Each call prompts for the vault passwords again.
    pub fn sources(&self) -> Result<Sources> {
        let mut paths = self.inventory.clone();
        if paths.is_empty() {
            paths.extend(list_from_env("ANSIBLE_INVENTORY").iter().map(|path| expand_home(path)));
        }
        ensure!(!paths.is_empty(), "no inventory was given: pass a file or directory with -i");
        Ok(Sources { paths, extra_vars: self.extra_vars.clone(), vault: self.read_passwords()? })
    }

    fn read_passwords(&self) -> Result<VaultPasswords> {
        let ids = [list_from_env("ANSIBLE_VAULT_IDENTITY_LIST"), self.vault_id.clone()].concat();
        let default_file =
            env::var("ANSIBLE_VAULT_PASSWORD_FILE").ok().filter(|path| !path.is_empty());
        let must_prompt = self.ask_vault_pass
            || env::var("ANSIBLE_ASK_VAULT_PASS")
                .is_ok_and(|flag| ["1", "true", "yes", "on"].contains(&&*flag.to_lowercase()));

        let mut sources = indexmap::IndexSet::new();
        sources.extend(ids.iter().map(|id| id.split_once('@').unwrap_or(("default", id))));
        sources.extend(
            self.vault_password_file
                .iter()
                .chain(&default_file)
                .map(|path| ("default", path.as_str())),
        );
        sources.extend(must_prompt.then_some(("default", "prompt")));

        let mut passwords = VaultPasswords::default();
        for (label, source) in sources {
            let candidates = match source {
                "prompt" => vec![prompt(label).context("cannot ask for the vault password")?],
                path => from_file(label, &expand_home(path))
                    .with_context(|| format!("cannot get a vault password from {path}"))?,
            };
            for password in candidates {
                ensure!(!password.is_empty(), "the vault password from {source} is empty");
                passwords.push(password);
            }
        }
        Ok(passwords)
    }
}

fn list_from_env(name: &str) -> Vec<String> {
    let list = env::var(name).unwrap_or_default();
    list.split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

fn prompt(label: &str) -> Result<Vec<u8>> {
    let terminal = console::Term::stderr();
    let mut password = String::new();
    if io::IsTerminal::is_terminal(&io::stdin()) {
        ensure!(terminal.is_term(), "standard error is not a terminal; use --vault-password-file");
        terminal.write_str(&if label == "default" {
            "Vault password: ".to_owned()
        } else {
            format!("Vault password ({label}): ")
        })?;
        password = terminal.read_secure_line()?;
    } else {
        io::stdin().read_line(&mut password)?;
    }
    Ok(password.trim().into())
}

/// An executable file is run. One named `*-client` is told the label, as in Ansible.
fn from_file(label: &str, path: &Path) -> Result<Vec<Vec<u8>>> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() || metadata.permissions().mode() & 0o111 == 0 {
        return Ok(candidates_in(&fs::read(path)?));
    }
    let mut command = Command::new(std::path::absolute(path)?);
    if path.file_stem().is_some_and(|stem| stem.to_string_lossy().ends_with("-client")) {
        command.args(["--vault-id", label]);
    }
    let output = command.stdin(Stdio::inherit()).stderr(Stdio::inherit()).output();
    let mut output = output.context(
        "it is executable but does not run; if it holds the password, run `chmod -x` on it",
    )?;
    ensure!(output.status.success(), "the script failed with {}", output.status);
    while output.stdout.pop_if(|last| matches!(last, b'\r' | b'\n')).is_some() {}
    Ok(vec![output.stdout])
}

/// Ansible takes a password file's bytes as they are, and they may be random. A password that was
/// typed into ansible-vault and saved as UTF-16 matches only as text. So both are tried.
fn candidates_in(file: &[u8]) -> Vec<Vec<u8>> {
    let bytes = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file);
    let text = encoding::decode(file).ok().map(String::into_bytes);
    let both = [Some(bytes), text.as_deref()].into_iter().flatten();
    let mut candidates = Vec::from_iter(both.map(|password| password.trim_ascii().to_vec()));
    candidates.dedup();
    candidates
}
