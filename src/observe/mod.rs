//! Asks the nodes what they are and what is there. Changes nothing.

mod facts;

pub use facts::Facts;
