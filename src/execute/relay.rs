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
        if !self.relay.is_shared(parcel) || !self.open_spool(host).await {
            return false;
        }
        loop {
            let source = self.relay.claim(host, parcel).await;
            let (result, is_last_resort) =
                (self.spool(host, &source, files).await, source == Source::Operator);
            if let Err(error) = &result {
                tracing::debug!("{host} could not spool from {source:?}: {error:#}");
            }
            self.relay.finish(host, parcel, source, result.is_ok());
            if result.is_ok() || is_last_resort {
                return result.is_ok();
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

    async fn open_spool(&self, host: &str) -> bool {
        let open = async || {
            let address = SocketAddr::new(self.context.cluster.nodes[host].address(), PORT);
            let opened =
                self.execute(host, library().call("open_relay", [address.to_string()])).await;
            opened.inspect_err(|error| tracing::debug!("{host} cannot relay: {error:#}")).is_ok()
        };
        *self.relay.spools[host].get_or_init(open).await
    }

    async fn spool(&self, host: &str, source: &Source, files: &[Cached]) -> Result<()> {
        let mut script = library();
        script.call("require_room", [files.iter().map(|it| it.size).sum::<u64>().to_string()]);
        let names = files.iter().map(|file| [file.digest.to_string(), file.size.to_string()]);
        let Source::Node(node) = source else {
            let mut receiver = Script::default();
            names.for_each(|words| _ = receiver.call("spool_input", words));
            return self.stream(host, &mut script, &receiver, files).await;
        };
        let peer =
            [self.context.cluster.nodes[node].access_address().to_string(), PORT.to_string()];
        script.call("require_peer", &peer);
        names.for_each(|words| _ = script.call("spool_from", peer.iter().chain(&words)));
        self.execute(host, &script).await.map(drop)
    }
}

pub(super) fn library() -> Script {
    let mut script = Script::default();
    script.code(scripts::RELAY);
    script
}
