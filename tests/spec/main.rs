//! Inventories and facts in, a cluster or its problems out.

mod access;
mod addons;
mod cilium;
mod classes;
mod connection;
mod containerd;
mod control_plane;
mod examples;
mod hardening;
mod kube_vip;
mod machines;
mod networks;
mod nodes;
mod paths;
mod preflight;
mod properties;
mod roles;
mod running;
mod runtime;
mod samples;
mod scenarios;
mod support;
mod systems;
mod versions;
