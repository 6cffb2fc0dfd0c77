//! What all logins share: host keys, private keys and the terminal.

use tokio::sync::Semaphore;

use super::host_keys::HostKeys;
use super::keyring::Keyring;
use super::terminal::Prompter;

/// The operator's side of every login.
pub(super) struct Operator {
    pub host_keys: HostKeys,
    pub keyring: Keyring,
    pub prompter: Prompter,
    pub proxy_startups: Semaphore,
}
