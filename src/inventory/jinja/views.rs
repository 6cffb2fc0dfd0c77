//! The lazy maps through which a template sees variables.

use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Enumerator, Object};

use super::scope::Scope;
use crate::inventory::graph::HostId;

pub fn is_lazy(value: &Value) -> bool {
    value.downcast_object_ref::<Names>().is_some()
        || value.downcast_object_ref::<HostVars>().is_some()
        || value.downcast_object_ref::<FactPlaceholder>().is_some()
}

/// One host's variables. They are rendered as they are asked for, and cannot be listed.
#[derive(Debug)]
pub struct Names {
    pub scope: Arc<Scope>,
    pub host: HostId,
    /// False through `hostvars`, which in Ansible does not expose role defaults either.
    pub sees_defaults: bool,
}

impl Object for Names {
    fn get_value(self: &Arc<Self>, name: &Value) -> Option<Value> {
        self.scope.lookup(self.host, name.as_str()?, self.sees_defaults)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::NonEnumerable
    }
}

#[derive(Debug)]
pub struct HostVars(pub Arc<Scope>);

impl Object for HostVars {
    fn get_value(self: &Arc<Self>, name: &Value) -> Option<Value> {
        let host = self.0.engine.inventory.graph.hosts.get_index_of(name.as_str()?)?;
        Some(Value::from_object(Names { scope: self.0.clone(), host, sees_defaults: false }))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.0.engine.inventory.hosts().map(Value::from).collect())
    }
}

/// Stands in for a fact that is not gathered yet. It has every key, and cannot be printed.
#[derive(Debug)]
pub struct FactPlaceholder;

impl Object for FactPlaceholder {
    fn get_value(self: &Arc<Self>, _: &Value) -> Option<Value> {
        Some(Value::from_dyn_object(self.clone()))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::NonEnumerable
    }
}
