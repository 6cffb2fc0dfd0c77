//! Builds and maintains Kubernetes clusters over SSH. Start at [`actions`].
//!
//! The modules are layers: each imports only from those listed before it. See
//! `docs/architecture.md`.

pub mod base;

pub mod k8s;

pub mod inventory;

pub mod model;

pub mod spec;

pub mod desired;

pub mod state;

pub mod plan;

pub mod remote;

pub mod artifacts;

pub mod observe;

pub mod execute;

pub mod actions;

pub mod cli;

mod compat;

#[doc(hidden)]
pub use compat::root::*;
