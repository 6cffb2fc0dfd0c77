//! The CNI plugins. Each built-in one has a static [`Description`] in a file of its own, which
//! validation, switching, wiping and the OS roles read.

mod bridge;
mod calico;
mod cilium;
mod description;
mod flannel;
mod mode;

use std::fmt;

use serde::{Deserialize, Serialize};

pub(crate) use self::description::{Description, Leftover, PortNumber};
pub use self::mode::NetworkMode;

/// A CNI plugin and its mode. Only `bootstrap cni switch` changes it on a running cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cni {
    pub plugin: NetworkPlugin,
    /// `None` for a plugin that is not built in.
    pub mode: Option<NetworkMode>,
}

impl fmt::Display for Cni {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.mode {
            Some(mode) => write!(f, "{}-{}", self.plugin.name(), mode.name()),
            None => f.write_str(self.plugin.name()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NetworkPlugin {
    Bridge,
    Calico,
    Cilium,
    Flannel,
    CustomCni,
    /// The operator installs one.
    None,
}

impl NetworkPlugin {
    /// NetworkManager's configuration on the nodes lists links in this order, so keep it.
    const ALL: &[Self] =
        &[Self::Bridge, Self::Flannel, Self::Calico, Self::Cilium, Self::CustomCni, Self::None];

    pub(crate) fn description(self) -> &'static Description {
        match self {
            Self::Bridge => &bridge::BRIDGE,
            Self::Calico => &calico::CALICO,
            Self::Cilium => &cilium::CILIUM,
            Self::Flannel => &flannel::FLANNEL,
            Self::CustomCni => const { &Description::external("custom_cni") },
            Self::None => const { &Description::external("none") },
        }
    }

    pub(crate) fn all() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied()
    }

    /// In alphabetical order.
    pub(crate) fn built_in() -> Vec<Self> {
        let mut plugins = Vec::from_iter(Self::all().filter(|plugin| plugin.is_built_in()));
        plugins.sort_by_key(|plugin| plugin.name());
        plugins
    }

    /// For messages: "bridge, calico, cilium or flannel".
    pub(crate) fn list_built_in(conjunction: &str) -> String {
        let mut names = Vec::from_iter(Self::built_in().into_iter().map(Self::name));
        let last = names.pop().unwrap_or_default();
        format!("{} {conjunction} {last}", names.join(", "))
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::all().find(|plugin| plugin.name() == name)
    }

    /// Whether bootstrap can configure it, and remove it from a node.
    pub(crate) fn is_built_in(self) -> bool {
        !self.modes().is_empty()
    }

    /// Whether a file in `roles/addons` installs it. The bridge is an OS role.
    pub(crate) fn is_addon(self) -> bool {
        !matches!(self, Self::Bridge | Self::None)
    }

    pub fn name(self) -> &'static str {
        self.description().name
    }

    /// The plugin's modes, each with the inventory lines that select it.
    pub fn modes(self) -> &'static [(NetworkMode, &'static [&'static str])] {
        self.description().modes
    }

    pub fn enforces_policies(self) -> bool {
        self.description().enforces_policies
    }
}
