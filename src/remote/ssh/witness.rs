//! russh's callbacks during a session.

use std::sync::{Arc, OnceLock};

use russh::client::{self, DisconnectReason};
use russh::keys::PublicKeyOrCertificate;

use super::host_keys::Shown;

pub type Handle = client::Handle<Witness>;

/// Notes the key that the host proved to own. It is judged after the key exchange, where a
/// question to the operator runs into no time-out, and before anything is sent about the user.
/// Also notes why the connection ended, which russh tells nobody else.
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
