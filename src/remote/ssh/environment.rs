//! The local environment that SSH settings depend on.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::{env, fs, io};

use super::{Error, Terminal};
use crate::base::encoding;

#[derive(Clone)]
pub struct Environment {
    pub home: Option<PathBuf>,
    /// The directory of `ssh_config` and `ssh_known_hosts`.
    pub system_folder: PathBuf,
    pub agent_socket: Option<PathBuf>,
    pub local_user: String,
    pub terminal: Arc<dyn Terminal>,
}

impl Environment {
    pub fn of_this_process() -> Environment {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        Environment {
            home: env::home_dir().filter(|home| home.is_absolute()),
            system_folder: "/etc/ssh".into(),
            agent_socket: variable("SSH_AUTH_SOCK").map(PathBuf::from),
            local_user: variable("USER").or_else(|| printed_by("id", "-un")).unwrap_or_default(),
            terminal: Arc::new(console::Term::stderr()),
        }
    }

    /// Who runs this process, as `user@machine`.
    pub fn operator() -> String {
        let machine = printed_by("uname", "-n").unwrap_or_default();
        format!("{}@{machine}", Environment::of_this_process().local_user)
    }

    /// `~/.ssh/NAME`
    pub(super) fn user_file(&self, name: &str) -> Option<PathBuf> {
        Some(self.home.as_ref()?.join(".ssh").join(name))
    }

    /// Returns `None` for a path in a home directory that does not exist.
    pub(super) fn expand_tilde(&self, path: &Path) -> Option<PathBuf> {
        let own_home = format!("~{}", self.local_user);
        match path.strip_prefix("~").or_else(|_| path.strip_prefix(own_home)) {
            Ok(rest) => Some(self.home.as_ref()?.join(rest)),
            Err(_) => Some(path.to_owned()),
        }
    }
}

pub(super) fn printed_by(program: &str, flag: &str) -> Option<String> {
    let output = Command::new(program).arg(flag).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// Reads a text file that need not exist. OpenSSH accepts any bytes in its files, as in the comment
/// after a key, so they are no error here either.
pub(super) fn read_optional(path: &Path) -> Result<Option<String>, Error> {
    Ok(read_optional_bytes(path)?.map(|bytes| encoding::decode_lossy(&bytes).0))
}

pub(super) fn read_optional_bytes(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    use io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
    match fs::read(path) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        // HOME names somebody else's directory, as in many containers.
        Err(error) if error.kind() == PermissionDenied && !path.exists() => Ok(None),
        Err(error) => Err(Error::Config(format!("cannot read {}: {error}", path.display()))),
    }
}
