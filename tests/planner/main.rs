//! The planner, tested against a simulated cluster.

mod blueprint;
mod certificates;
mod changes;
mod failures;
mod gates;
mod lint;
mod properties;
mod random;
mod record;
mod removal;
mod restore;
mod sim;
mod support;
mod switch;
mod upgrades;
