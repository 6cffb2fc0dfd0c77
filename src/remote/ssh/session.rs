//! One verified and authenticated SSH connection.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use russh::client::DisconnectReason;
use russh::keys::Algorithm;
use russh::keys::ssh_encoding::Error::CharacterEncoding;
use russh::{Preferred, cipher, client, kex};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::process::Child;
use tokio::task::JoinHandle;

use super::Error;
use super::endpoint::Endpoint;
use super::failure::{Failure, timed_out};
use super::host_keys::Expected;
use super::login::log_in;
use super::operator::Operator;
use super::slots::Slots;
use super::witness::{Handle, Witness};

/// AES-GCM is the fastest wherever the processor helps, which is nearly everywhere.
const CIPHERS: &[cipher::Name] = &[
    cipher::AES_128_GCM,
    cipher::AES_256_GCM,
    cipher::CHACHA20_POLY1305,
    cipher::AES_256_CTR,
    cipher::AES_192_CTR,
    cipher::AES_128_CTR,
];

pub struct Session {
    pub handle: Handle,
    pub slots: Slots,
    _carrier: Carrier,
}

pub trait Duplex: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Duplex for T {}

pub type Stream = Box<dyn Duplex>;

/// What must live as long as the stream.
pub enum Carrier {
    Socket,
    Jump { _session: Arc<Session> },
    Command { _child: Child, stderr_tail: JoinHandle<String> },
}

impl Carrier {
    /// The last line of stderr from a `ProxyCommand` that has exited.
    pub async fn stderr_tail(self) -> String {
        let Carrier::Command { _child, stderr_tail } = self else { return String::new() };
        let words = tokio::time::timeout(Duration::from_secs(1), stderr_tail).await;
        words.ok().and_then(Result::ok).unwrap_or_default()
    }
}

impl Session {
    pub async fn establish(
        (stream, carrier): (Stream, Carrier),
        endpoint: &Endpoint,
        operator: &Operator,
    ) -> Result<Session, Failure> {
        let expected = operator.host_keys.expected(endpoint)?;
        let (shown, end) = (Arc::new(OnceLock::new()), Arc::new(OnceLock::new()));
        let witness = Witness { shown: Arc::clone(&shown), end: Arc::clone(&end) };
        let config = Arc::new(client_config(endpoint, &expected));
        let exchange = client::connect_stream(config, stream, witness);
        let protocol = |cause| Error::Protocol { node: endpoint.name.clone(), cause };
        let mut handle = match tokio::time::timeout(endpoint.connect_timeout, exchange).await {
            Ok(Ok(handle)) => handle,
            Ok(Err(russh::Error::IO(_) | russh::Error::Disconnect | russh::Error::HUP)) => {
                return Err(Failure::HungUp(match carrier.stderr_tail().await.as_str() {
                    "" => "before the login; see sshd's log, and its MaxStartups".into(),
                    words => format!("({words})"),
                }));
            }
            Ok(Err(russh::Error::InactivityTimeout)) | Err(_) => {
                return Err(timed_out(endpoint).into());
            }
            Ok(Err(error)) => return Err(protocol(error.to_string()).into()),
        };
        let shown = shown.get().ok_or_else(|| protocol("it presented no host key".to_owned()))?;
        operator.host_keys.verify(endpoint, &expected, shown, &operator.prompter).await?;
        match log_in(&mut handle, endpoint, operator).await {
            Ok(()) => Ok(Session { handle, slots: Slots::default(), _carrier: carrier }),
            Err(Failure::HungUp(_)) => {
                // The login can fail before the handler has recorded the disconnect reason.
                _ = tokio::time::timeout(Duration::from_secs(1), handle).await;
                Err(broken_login(endpoint, end.get()))
            }
            Err(failure) => Err(failure),
        }
    }
}

/// `MaxStartups` is never the cause here: sshd applies it before the key exchange.
fn broken_login(endpoint: &Endpoint, end: Option<&DisconnectReason<russh::Error>>) -> Failure {
    match end {
        // russh disconnects on non-UTF-8 text before any handler sees it.
        Some(DisconnectReason::Error(russh::Error::SshEncoding(CharacterEncoding))) => {
            let cause = "its login banner or prompt is not UTF-8; \
                 convert the file that `Banner` names in its sshd_config, as with `iconv -f latin1 -t utf-8`";
            endpoint.unreachable(cause).into()
        }
        Some(DisconnectReason::ReceivedDisconnect(info)) => {
            let words = info.message.replace(char::is_control, " ");
            Failure::HungUp(format!("during the login ({}); see sshd's log", words.trim()))
        }
        _ => Failure::HungUp("during the login; see sshd's log".into()),
    }
}

fn client_config(endpoint: &Endpoint, expected: &Expected) -> client::Config {
    let mut host_keys = Preferred::DEFAULT.key.into_owned();
    host_keys.retain(|algorithm| *algorithm != Algorithm::Rsa { hash: None });
    expected.sort(&mut host_keys);
    let certificates = if expected.has_ca() { host_keys.clone() } else { Vec::new() };

    // Servers in FIPS mode have no Curve25519, and the curves beat the big groups.
    let mut key_exchanges = Preferred::DEFAULT.kex.into_owned();
    let groups = key_exchanges.iter().position(|name| *name == kex::DH_GEX_SHA256).unwrap_or(0);
    key_exchanges.splice(groups..groups, [kex::ECDH_SHA2_NISTP256, kex::ECDH_SHA2_NISTP384]);

    client::Config {
        preferred: Preferred {
            kex: key_exchanges.into(),
            key: host_keys.into(),
            host_key_certificates: certificates.into(),
            cipher: CIPHERS.into(),
            ..Preferred::DEFAULT
        },
        // A full queue stalls the whole connection, which deadlocks a jump host with the sessions
        // tunnelled through it. Their windows bound the queue anyway.
        channel_buffer_size: 1 << 20,
        keepalive_interval: Some(endpoint.alive_interval),
        keepalive_max: endpoint.alive_count,
        // Keepalives stall with everything else when a write blocks; this does not.
        inactivity_timeout: Some(endpoint.alive_interval * (endpoint.alive_count as u32 + 2)),
        ..client::Config::default()
    }
}
