//! Inventories and facts in, a cluster or its problems out.

mod examples;
mod support;
