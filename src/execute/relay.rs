//! Gets files that several nodes need over the operator's link only once.
//!
//! The first node to need a parcel gets it from the operator, and each node that has it passes it on.
//! Only binaries and images go this way: the stream between nodes is not encrypted, and a node
//! accepts it by its digest.

use std::net::SocketAddr;

use anyhow::Result;
use futures::future::join_all;

use super::runner::Runner;
use super::spread::Source;
use crate::artifacts::Cached;
use crate::base::digest::Digest;
use crate::remote::{Script, scripts};

const PORT: u16 = 10240;

impl Runner<'_> {
    /// Returns whether the files are now in the node's spool. If not, it needs a stream of its own.
    pub(super) async fn relay(&self, host: &str, parcel: Digest, files: &[Cached]) -> bool {
        self.relay.is_shared(parcel)
            && self.open_spool(host).await
            && self.spread(host, parcel, async |it| self.spool(host, it, files).await).await.is_ok()
    }

    /// Tries one source after another, and the origin last.
    pub(super) async fn spread(
        &self,
        host: &str,
        parcel: Digest,
        get: impl AsyncFn(&Source) -> Result<()>,
    ) -> Result<()> {
        loop {
            let source = self.relay.claim(host, parcel).await;
            let (result, is_last_resort) = (get(&source).await, source == Source::Origin);
            if let Err(error) = &result {
                tracing::debug!("{host} could not spool from {source:?}: {error:#}");
            }
            self.relay.finish(host, parcel, source, result.is_ok());
            if result.is_ok() || is_last_resort {
                return result;
            }
        }
    }

    /// Best effort: each node also does this by itself once the lock is released.
    pub(super) async fn close_relay(&self) {
        let open = self.relay.spools.iter().filter(|(_, it)| it.get() == Some(&true));
        join_all(open.map(async |(host, _)| {
            let node = &self.context.fleet.connections[host];
            let script = self.context.lock.guard(library().code("close_relay").as_str());
            tokio::time::timeout(node.answer_timeout(), node.run(&script, node.answer_timeout()))
                .await
        }))
        .await;
    }

    pub(super) async fn open_spool(&self, host: &str) -> bool {
        let open = async || {
            let address = SocketAddr::new(self.context.cluster.nodes[host].address(), PORT);
            let opened =
                self.execute(host, library().call("open_relay", [address.to_string()])).await;
            opened.inspect_err(|error| tracing::debug!("{host} cannot relay: {error:#}")).is_ok()
        };
        let Some(spool) = self.relay.spools.get(host) else { return false };
        *spool.get_or_init(open).await
    }

    async fn spool(&self, host: &str, source: &Source, files: &[Cached]) -> Result<()> {
        let mut script = library();
        script.call("require_room", [files.iter().map(|it| it.size).sum::<u64>().to_string()]);
        let Some(peer) = source.node() else {
            let mut receiver = Script::default();
            for file in files {
                receiver.call("spool_input", [file.digest.to_string(), file.size.to_string()]);
            }
            return self.stream(host, &mut script, &receiver, files).await;
        };
        self.spool_from(&mut script, peer, files.iter().map(|file| (file.digest, file.size)));
        self.execute(host, &script).await.map(drop)
    }

    /// `files` are digests with their sizes.
    pub(super) fn spool_from(
        &self,
        script: &mut Script,
        peer: &str,
        files: impl IntoIterator<Item = (Digest, u64)>,
    ) {
        let peer =
            [self.context.cluster.nodes[peer].access_address().to_string(), PORT.to_string()];
        script.call("require_peer", &peer);
        for (digest, size) in files {
            script.call("spool_from", peer.iter().chain(&[digest.to_string(), size.to_string()]));
        }
    }
}

pub(super) fn library() -> Script {
    let mut script = Script::default();
    script.code(scripts::RELAY);
    script
}
