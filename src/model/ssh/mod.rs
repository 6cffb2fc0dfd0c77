//! How to reach a machine over SSH, as plain data. `remote::ssh` connects to it.

pub mod arguments;
pub mod directive;

use std::path::PathBuf;
use std::time::Duration;

use secrecy::SecretString;

pub use self::arguments::Arguments;

/// Connection settings for one host. Unset fields fall back to `arguments`, then to `ssh_config`.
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
