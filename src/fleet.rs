//! One connection to each node that answers.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use futures::future::join_all;

use crate::ssh::{Connection, Connector, Target};

#[derive(Clone, Default)]
pub struct Fleet {
    pub connections: BTreeMap<String, Connection>,
    /// Why each of the other nodes did not answer.
    pub unreachable: BTreeMap<String, String>,
}

impl Fleet {
    /// A node that answers but refuses us is an error: waiting would not mend it.
    pub async fn connect(connector: &Connector, targets: &[Target]) -> Result<Self> {
        let attempts = join_all(targets.iter().map(|target| connector.connect(target))).await;
        let (mut fleet, mut refusals) = (Self::default(), Vec::new());
        for (target, attempt) in targets.iter().zip(attempts) {
            match attempt {
                Ok(connection) => _ = fleet.connections.insert(target.name.clone(), connection),
                Err(error) if error.is_unreachable() => {
                    _ = fleet.unreachable.insert(target.name.clone(), error.to_string())
                }
                Err(error) => refusals.push(error.to_string()),
            }
        }
        if !refusals.is_empty() {
            bail!(refusals.join("\n"));
        }
        Ok(fleet)
    }
}
