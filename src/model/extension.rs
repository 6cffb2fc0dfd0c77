//! Settings that `Cluster` and `Machine` have no field for.
//!
//! Both are released structs, which cannot gain one. So these settings are kept in their maps of
//! variables, under a key that no inventory variable can have.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::{Addons, Cluster, Machine};

pub(crate) trait Extension: Serialize + DeserializeOwned + Default + PartialEq {
    /// `Cluster` or `Machine`; `Addons` is the part of a cluster that holds them.
    type Of;
    const KEY: &str;

    fn load(variables: &Map<String, Value>) -> Self {
        variables.get(Self::KEY).and_then(|it| Self::deserialize(it).ok()).unwrap_or_default()
    }

    fn store(self, variables: &mut Map<String, Value>) {
        variables.extend((self != Self::default()).then(|| (Self::KEY.into(), json!(self))));
    }
}

impl Addons {
    pub(crate) fn get<T: Extension<Of = Cluster>>(&self) -> T {
        T::load(&self.variables)
    }
}

impl Cluster {
    pub(crate) fn get<T: Extension<Of = Self>>(&self) -> T {
        self.addons.get()
    }

    pub(crate) fn set(&mut self, settings: impl Extension<Of = Self>) {
        settings.store(&mut self.addons.variables);
    }
}

impl Machine {
    pub(crate) fn get<T: Extension<Of = Self>>(&self) -> T {
        T::load(&self.variables)
    }

    pub(crate) fn set(&mut self, settings: impl Extension<Of = Self>) {
        settings.store(&mut self.variables);
    }
}

macro_rules! extension {
    ($settings:ident of $owner:ident) => {
        impl $crate::model::extension::Extension for $settings {
            type Of = $crate::model::$owner;
            const KEY: &str = concat!("<", stringify!($settings), ">");
        }
    };
}
pub(super) use extension;
