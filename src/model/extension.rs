//! Settings that `Cluster` and `Machine` have no field for.
//!
//! Both are released structs, which cannot gain one. So these settings are kept in their maps of
//! variables, under a key that no inventory variable can have.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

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

macro_rules! extension {
    ($settings:ident of $owner:ident) => {
        impl $crate::model::extension::Extension for $settings {
            type Of = $crate::model::$owner;
            const KEY: &str = concat!("<", stringify!($settings), ">");
        }
    };
}
pub(super) use extension;
