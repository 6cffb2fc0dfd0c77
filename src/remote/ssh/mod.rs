//! Connections to the nodes. See `docs/ssh.md`.
//!
//! A [`Target`] and ssh's `config` resolve to an `endpoint`. A `link` keeps one `session` to it
//! alive: `transport`, then `host_keys`, then `login`. A [`Connection`] runs each script on a
//! `channel` of its own, through the `launcher`.

mod channel;
mod config;
mod connection;
mod connector;
mod dialogue;
mod failure;
mod operator;
mod slots;
mod transcript;
mod witness;

mod endpoint;
mod environment;
mod error;
mod host_keys;
mod input;
mod keyring;
mod known_hosts;
mod launcher;
mod link;
mod login;
mod offers;
mod pattern;
mod process;
mod session;
mod settings;
mod terminal;
mod tokens;
mod transport;

use std::time::Duration;

pub use connection::Connection;
pub use connector::Connector;
pub(crate) use dialogue::Dialogue;
pub use environment::Environment;
pub use error::Error;
pub use terminal::Terminal;

pub use crate::model::ssh::{Arguments, Target};

/// The operator's choices for all connections.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub accept_new_host_keys: bool,
    /// Whether there is a terminal on which to ask about host keys and passphrases.
    pub interactive: bool,
    pub connect_timeout: Option<Duration>,
}

/// A script's exit status and output.
#[derive(Clone, Default)]
pub struct Output {
    pub status: u32,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

/// Shows no content: scripts print keys and tokens.
impl std::fmt::Debug for Output {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Output").field("status", &self.status).finish_non_exhaustive()
    }
}

/// Unpredictable bytes, for markers and salts.
pub(crate) fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system provides random numbers");
    bytes
}
