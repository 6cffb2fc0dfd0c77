//! The planner, tested against a simulated cluster.

mod blueprint;
mod changes;
mod failures;
mod gates;
mod lint;
mod properties;
mod random;
mod record;
mod sim;
mod support;
mod switch;
