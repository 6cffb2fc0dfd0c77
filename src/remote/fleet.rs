//! One SSH connection per reachable node.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, bail};
use futures::future::join_all;

use super::ssh::{self, Connection, Connector, Target};
use super::waiting;

#[derive(Clone, Default)]
pub struct Fleet {
    pub connections: BTreeMap<String, Connection>,
    /// The nodes that are set aside, each with the cause.
    pub unreachable: BTreeMap<String, String>,
}

impl Fleet {
    /// Connects to all targets concurrently. A failure is handled by its kind:
    ///
    /// - Unreachable: the node is set aside.
    /// - Rejected login, sudo or host key: the node is set aside, but it is an error if none is left.
    /// - Invalid local SSH configuration: always an error.
    pub async fn connect(connector: &Connector, targets: &[Target]) -> Result<Self> {
        let pending = Mutex::new(BTreeSet::from_iter(targets.iter().map(|target| &target.name)));
        let pending = || pending.lock().unwrap_or_else(PoisonError::into_inner);
        let connect = async |target: &Target| {
            let attempt = connector.connect(target).await;
            pending().remove(&target.name);
            attempt
        };
        let what = || format!("the login to {}", waiting::some_of(pending().iter()));
        let attempts = waiting::announced(what, join_all(targets.iter().map(connect))).await;

        let (mut fleet, mut refusals, mut is_our_fault) = (Self::default(), Vec::new(), false);
        for (target, attempt) in targets.iter().zip(attempts) {
            match attempt {
                Ok(connection) => _ = fleet.connections.insert(target.name.clone(), connection),
                Err(error) => {
                    is_our_fault |= matches!(error, ssh::Error::Config(_));
                    refusals.extend((!error.is_unreachable()).then(|| error.to_string()));
                    fleet.unreachable.insert(target.name.clone(), error.to_string());
                }
            }
        }
        if is_our_fault || fleet.connections.is_empty() && !refusals.is_empty() {
            bail!(refusals.join("\n"));
        }
        Ok(fleet)
    }

    pub(crate) fn set_aside(&mut self, causes: impl IntoIterator<Item = (String, String)>) {
        for (node, cause) in causes {
            self.connections.remove(&node);
            self.unreachable.insert(node, cause);
        }
    }
}
