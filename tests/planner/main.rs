//! The planner, tested against a simulated cluster.

mod blueprint;
mod certificates;
mod changes;
mod failures;
mod gates;
mod hardening;
mod lint;
mod ownership;
mod properties;
mod random;
mod record;
mod removal;
mod restore;
mod rotation;
mod rounds;
mod safety;
mod sim;
mod support;
mod switch;
mod unknown;
mod upgrades;
mod vip;
