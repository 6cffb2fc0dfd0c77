//! Kubernetes' own formats, with no knowledge of a particular cluster.

pub mod encryption;
pub mod flags;
pub mod image;
pub mod kubeconfig;
pub mod object;
pub mod patch;
pub mod pki;
pub(crate) mod selector;
pub mod yaml;
