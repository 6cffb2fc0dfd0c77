//! Downloads, registries and bundles, against servers on loopback.

mod bundles;
mod plans;
mod registries;
mod releases;
mod server;
mod support;
