//! Keeps secrets out of output, logs and saved files: `names` detects them, `flow` tracks them
//! through templates, and `redact` masks them.

mod flow;
mod names;
pub mod redact;

pub use flow::{Decoys, learn_differences, render};
pub use names::{collect_named, is_secret_name};
pub use redact::learn;
