//! Why a session could not be established, and whether to try again.

use super::Error;
use super::endpoint::Endpoint;

/// Why there is no session.
pub enum Failure {
    /// Retryable: this is how sshd enforces `MaxStartups`. The text says when, and why if known.
    HungUp(String),
    Final(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::Final(error)
    }
}

pub fn timed_out(endpoint: &Endpoint) -> Error {
    let timeout = humantime::format_duration(endpoint.connect_timeout);
    endpoint.unreachable(format!("no answer within {timeout}"))
}
