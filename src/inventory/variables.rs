//! The value that a variable has for a host.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::jinja::Engine;
use super::resolved::{EvalError, Resolved};
use super::{Inventory, Raw};
use crate::base::diagnostic::Origin;

/// Lazy, memoised evaluation: a variable that is never read cannot fail. Never writes to disk.
#[derive(Clone)]
pub struct Variables(Arc<Engine>);

impl Variables {
    /// `defaults` have the lowest precedence and may contain Jinja. `facts` are each host's
    /// `ansible_*` facts.
    pub fn new(
        inventory: &Arc<Inventory>,
        defaults: Map<String, Value>,
        facts: BTreeMap<String, Map<String, Value>>,
    ) -> Self {
        Self(Arc::new(Engine::new(inventory.clone(), defaults, facts)))
    }

    /// `None` if nothing sets the variable, or if it is set to `omit`.
    pub fn get(&self, host: &str, name: &str) -> Result<Option<Resolved>, EvalError> {
        self.0.resolve(self.0.inventory.host_id(host).map_err(EvalError::Invalid)?, name)
    }

    /// A number that is equal for hosts whose values are one and the same, so that work on a large
    /// value can be done once. `None` says nothing.
    pub(crate) fn value_id(&self, host: &str, name: &str) -> Option<u64> {
        self.0.rendering_id(self.0.inventory.graph.hosts.get_index_of(host)?, name)
    }

    /// The value as it is written for this host.
    pub(crate) fn raw(&self, host: &str, name: &str) -> Option<&Raw> {
        let inventory = &self.0.inventory;
        Some(inventory.winner(inventory.graph.hosts.get_index_of(host)?, name)?.raw)
    }

    /// Where the inventory or `-e` sets the variable for this host, without rendering it.
    pub fn origin(&self, host: &str, name: &str) -> Option<Origin> {
        let inventory = &self.0.inventory;
        Some(inventory.winner(inventory.graph.hosts.get_index_of(host)?, name)?.origin.clone())
    }
}
