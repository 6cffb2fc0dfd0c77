//! Builds and maintains Kubernetes clusters over SSH. See `docs/architecture.md`.

pub mod artifacts;
pub mod cli;
pub mod diagnostic;
pub mod digest;
pub mod inventory;
pub mod lock;
pub mod observe;
pub mod patch;
pub mod pki;
pub mod record;
pub mod shell;
pub mod spec;
pub mod ssh;
