//! The results of probing all nodes.

use std::collections::BTreeMap;

use super::Observed;
use crate::desired::Desired;

/// Each node's result, and the reason for each node that is set aside.
pub struct Answers<T> {
    pub nodes: BTreeMap<String, T>,
    pub unreachable: BTreeMap<String, String>,
}

/// The desired and the observed state: the input of every planner.
pub struct Survey {
    pub desired: Desired,
    pub observed: Observed,
}
