//! Connections to the nodes. See `docs/ssh.md`.

mod arguments;
mod directive;
mod error;

use std::path::PathBuf;
use std::time::Duration;

use secrecy::SecretString;

pub use arguments::Arguments;
pub use error::Error;

/// How to reach one machine. What is left open comes from the arguments, then from ssh's config.
#[derive(Clone, Debug, Default)]
pub struct Target {
    /// The node's name, for messages.
    pub name: String,
    pub host: String,
    pub port: Option<u16>,
    pub user: Option<String>,
    pub private_key: Option<PathBuf>,
    pub password: Option<SecretString>,
    pub sudo_password: Option<SecretString>,
    pub arguments: Arguments,
    pub bastion: Option<Box<Target>>,
    pub connect_timeout: Option<Duration>,
}

/// The operator's choices for all connections.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub accept_new_host_keys: bool,
    /// Whether there is a terminal on which to ask about host keys and passphrases.
    pub interactive: bool,
    pub connect_timeout: Option<Duration>,
}

/// What a script left behind.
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

pub struct Connector;

impl Connector {
    pub fn new(_options: Options) -> Result<Connector, Error> {
        Ok(Connector)
    }

    pub async fn connect(&self, _target: &Target) -> Result<Connection, Error> {
        Err(Error::Config("SSH is not built yet".into()))
    }
}

#[derive(Clone)]
pub struct Connection;

impl Connection {
    pub async fn run(&self, _script: &str, _deadline: Duration) -> Result<Output, Error> {
        Err(Error::Config("SSH is not built yet".into()))
    }

    pub async fn run_with_input(
        &self,
        script: &str,
        _input: impl tokio::io::AsyncRead + Unpin + Send,
        deadline: Duration,
    ) -> Result<Output, Error> {
        self.run(script, deadline).await
    }
}
