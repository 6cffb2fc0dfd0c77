//! Tests against OpenSSH's sshd, which each test starts on loopback in namespaces of its own.

/// Starts an sshd with further lines of `sshd_config`, or skips the test.
macro_rules! sshd {
    ($($line:expr),*) => {
        match crate::sshd::Sshd::start(&[$(&$line[..]),*]) {
            Some(sshd) => sshd,
            None => return,
        }
    };
}

mod benchmark;
mod host_keys;
mod local;
mod lock;
mod login;
mod operator;
mod relay;
mod routes;
mod scripts;
mod sshd;
