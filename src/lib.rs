//! Builds and maintains Kubernetes clusters over SSH. See `docs/architecture.md`.

pub mod artifacts;
pub mod bundle;
pub mod cli;
pub mod desired;
pub mod diagnostic;
pub mod digest;
pub mod encryption;
pub mod execute;
pub mod fleet;
pub mod inventory;
pub mod kubeconfig;
pub mod lock;
pub mod object;
pub mod observe;
pub mod patch;
pub mod pki;
pub mod plan;
pub mod preflight;
pub mod record;
pub mod remote;
pub mod shell;
pub mod spec;
pub mod ssh;
pub mod survey;
pub mod switch;
pub mod yaml;
