//! Keeps secrets out of all that is printed, logged or saved: `names` finds them, `flow` follows them
//! through templates, and `redact` hides them.

mod flow;
mod names;
pub mod redact;

pub use flow::{Decoys, learn_differences, render};
pub use names::{collect_named, is_secret_name};
pub use redact::learn;
