//! One verified and authenticated SSH connection.

use std::sync::{Arc, OnceLock};

use russh::keys::{Algorithm, PublicKeyOrCertificate};
use russh::{Preferred, cipher, client, kex};

use super::Error;
use super::channel::Slots;
use super::connector::Operator;
use super::endpoint::Endpoint;
use super::host_keys::{Expected, Shown};
use super::login::log_in;
use super::transport::{Carrier, Stream};

/// AES-GCM is the fastest wherever the processor helps, which is nearly everywhere.
const CIPHERS: &[cipher::Name] = &[
    cipher::AES_128_GCM,
    cipher::AES_256_GCM,
    cipher::CHACHA20_POLY1305,
    cipher::AES_256_CTR,
    cipher::AES_192_CTR,
    cipher::AES_128_CTR,
];

pub type Handle = client::Handle<KeyWitness>;

pub struct Session {
    pub handle: Handle,
    pub slots: Slots,
    _carrier: Carrier,
}

/// Why there is no session.
pub enum Failure {
    /// Worth another try: this is how sshd enforces `MaxStartups`. Holds any parting words.
    HungUp(String),
    Final(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::Final(error)
    }
}

/// Notes the key that the host proved to own. It is judged after the key exchange, where a
/// question to the operator runs into no time-out, and before anything is sent about the user.
pub struct KeyWitness(Arc<OnceLock<Shown>>);

impl client::Handler for KeyWitness {
    type Error = russh::Error;

    async fn check_server_key(
        &mut self,
        key: &PublicKeyOrCertificate,
    ) -> Result<bool, Self::Error> {
        Ok(self.0.get_or_init(|| key.into()).key == Shown::from(key).key)
    }
}

impl Session {
    pub async fn establish(
        (stream, carrier): (Stream, Carrier),
        endpoint: &Endpoint,
        operator: &Operator,
    ) -> Result<Session, Failure> {
        let expected = operator.host_keys.expected(endpoint)?;
        let shown = Arc::new(OnceLock::new());
        let config = Arc::new(client_config(endpoint, &expected));
        let exchange = client::connect_stream(config, stream, KeyWitness(Arc::clone(&shown)));
        let protocol = |cause| Error::Protocol { node: endpoint.name.clone(), cause };
        let mut handle = match tokio::time::timeout(endpoint.connect_timeout, exchange).await {
            Ok(Ok(handle)) => handle,
            Ok(Err(russh::Error::IO(_) | russh::Error::Disconnect | russh::Error::HUP)) => {
                return Err(Failure::HungUp(carrier.last_words().await));
            }
            Ok(Err(russh::Error::InactivityTimeout)) | Err(_) => {
                return Err(timed_out(endpoint).into());
            }
            Ok(Err(error)) => return Err(protocol(error.to_string()).into()),
        };
        let shown = shown.get().ok_or_else(|| protocol("it showed no host key".to_owned()))?;
        operator.host_keys.verify(endpoint, &expected, shown, &operator.prompter).await?;
        log_in(&mut handle, endpoint, operator).await?;
        Ok(Session { handle, slots: Slots::default(), _carrier: carrier })
    }
}

pub fn timed_out(endpoint: &Endpoint) -> Error {
    let timeout = humantime::format_duration(endpoint.connect_timeout);
    endpoint.unreachable(format!("no answer within {timeout}"))
}

fn client_config(endpoint: &Endpoint, expected: &Expected) -> client::Config {
    let mut host_keys = Preferred::DEFAULT.key.into_owned();
    host_keys.retain(|algorithm| *algorithm != Algorithm::Rsa { hash: None });
    expected.sort(&mut host_keys);
    let certificates = if expected.has_authority() { host_keys.clone() } else { Vec::new() };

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
        // A full queue stalls the whole connection, which deadlocks a jump host's with those that run
        // through it. What can queue up is bounded by their windows anyway.
        channel_buffer_size: 1 << 20,
        keepalive_interval: Some(endpoint.alive_interval),
        keepalive_max: endpoint.alive_count,
        // Keepalives stall with everything else when a write blocks; this does not.
        inactivity_timeout: Some(endpoint.alive_interval * (endpoint.alive_count as u32 + 2)),
        ..client::Config::default()
    }
}
