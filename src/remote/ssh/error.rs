//! SSH errors, each with its cause and fix.

use std::time::Duration;

/// A failure to reach a machine or to run a script on it. `node` is the machine's name.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// A problem in the local SSH files or settings.
    #[error("{0}")]
    Config(String),

    #[error("cannot reach {node} at {address}: {cause}{}", usual_remedy(cause))]
    Unreachable { node: String, address: String, cause: String },

    #[error("lost the connection to {node}; the command may still be running there")]
    ConnectionLost { node: String },

    #[error("cannot reach {node} through its jump host: {cause}")]
    Jump { node: String, cause: Box<Error> },

    #[error("SSH protocol error on {node}: {cause}")]
    Protocol { node: String, cause: String },

    #[error(
        "the host key of {node} ({key}) is not known; \
         add it to known_hosts, or pass --accept-new-host-keys"
    )]
    UnknownHostKey { node: String, key: String },

    #[error(
        "the host key of {node} has changed: it presents {key}, but {recorded_at} has another. \
         Somebody may be intercepting the connection; \
         if the machine was reinstalled, run `{remedy}`"
    )]
    ChangedHostKey { node: String, key: String, recorded_at: String, remedy: String },

    #[error("the host key of {node} ({key}) is revoked at {recorded_at}; give it a new key")]
    RevokedHostKey { node: String, key: String, recorded_at: String },

    #[error(
        "{node} refused the login of {user} ({attempts}); \
         check ansible_user, and ansible_ssh_private_key_file or ansible_password"
    )]
    LoginRefused { node: String, user: String, attempts: String },

    #[error("sudo on {node} requires a password; pass -K, or set ansible_become_password")]
    SudoPasswordNeeded { node: String },

    #[error("sudo on {node} refused the password; check -K or ansible_become_password")]
    SudoPasswordWrong { node: String },

    #[error(
        "cannot start a root shell on {node}: {cause}; \
         log in as root, or as a user who may run sh with sudo and without a terminal"
    )]
    NoRootShell { node: String, cause: String },

    #[error("a command on {node} was interrupted{}", quoted(last_words))]
    Interrupted { node: String, last_words: String },

    #[error(
        "a command on {node} did not finish within {}{}",
        humantime::format_duration(*deadline),
        quoted(last_words)
    )]
    Deadline { node: String, deadline: Duration, last_words: String },

    #[error("cannot read the data to send to {node}: {cause}")]
    Input { node: String, cause: String },
}

impl Error {
    /// Whether this is network trouble, as opposed to a refused key, login or sudo.
    pub fn is_unreachable(&self) -> bool {
        match self {
            Error::Unreachable { .. } | Error::ConnectionLost { .. } => true,
            Error::Jump { cause, .. } => cause.is_unreachable(),
            _ => false,
        }
    }
}

/// The default hint, for a cause that has none of its own after a semicolon.
fn usual_remedy(cause: &str) -> &'static str {
    if cause.contains("; ") { "" } else { "; check its address and that sshd is running" }
}

fn quoted(last_words: &str) -> String {
    if last_words.is_empty() { String::new() } else { format!(":\n{last_words}") }
}
