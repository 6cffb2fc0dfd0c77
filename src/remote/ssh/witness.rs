//! russh's callbacks during a session.

use std::sync::{Arc, OnceLock};

use russh::client::{self, DisconnectReason};
use russh::keys::PublicKeyOrCertificate;

use super::host_keys::Shown;

pub type Handle = client::Handle<Witness>;

/// Records the host key. It is verified after the key exchange, so that a prompt cannot hit the
/// connect timeout, but before any credentials are sent. Also records the disconnect reason, which
/// russh reports only to the handler.
pub struct Witness {
    pub shown: Arc<OnceLock<Shown>>,
    pub end: Arc<OnceLock<DisconnectReason<russh::Error>>>,
}

impl client::Handler for Witness {
    type Error = russh::Error;

    async fn check_server_key(
        &mut self,
        key: &PublicKeyOrCertificate,
    ) -> Result<bool, Self::Error> {
        Ok(self.shown.get_or_init(|| key.into()).key == Shown::from(key).key)
    }

    async fn disconnected(
        &mut self,
        reason: DisconnectReason<Self::Error>,
    ) -> Result<(), Self::Error> {
        _ = self.end.set(reason);
        Ok(())
    }
}
