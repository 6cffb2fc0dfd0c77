//! The results of asking all nodes.

use std::collections::BTreeMap;

use super::Observed;
use crate::desired::Desired;

/// What each node answered, and why each of the others is set aside.
pub struct Answers<T> {
    pub nodes: BTreeMap<String, T>,
    pub unreachable: BTreeMap<String, String>,
}

/// What should be, beside what is: the input of every planner.
pub struct Survey {
    pub desired: Desired,
    pub observed: Observed,
}
