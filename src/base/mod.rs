//! Utilities for every layer. Nothing here is specific to Kubernetes.

pub(crate) mod archive;
pub mod diagnostic;
pub mod digest;
pub(crate) mod encoding;
pub(crate) mod secret;
pub mod shell;
pub mod text;

pub(crate) use indicatif::HumanBytes;
