//! Inventories and facts in, a cluster or its problems out.

mod classes;
mod connection;
mod control_plane;
mod examples;
mod machines;
mod nodes;
mod preflight;
mod properties;
mod roles;
mod running;
mod runtime;
mod samples;
mod scenarios;
mod support;
mod systems;
