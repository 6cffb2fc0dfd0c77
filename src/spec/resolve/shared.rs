//! The cluster-wide settings that reading a node depends on.

use super::live::Live;
use super::network::Ranges;
use super::versions::Versions;
use crate::model::{Dns, Paths};

/// Resolved before any node is.
pub struct Shared<'a> {
    pub live: &'a Live<'a>,
    pub versions: &'a Versions,
    pub ranges: &'a Ranges,
    pub paths: &'a Paths,
    pub dns: &'a Dns,
}
