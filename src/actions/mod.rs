//! The procedures behind the commands.

pub mod backup;
pub mod survey;
