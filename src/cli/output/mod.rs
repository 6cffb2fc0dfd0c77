//! All output: standard output, standard error, the log and files.

pub mod log;
mod page;
mod streams;
mod tracer;
pub mod words;

pub use log::say;
pub use page::{Page, Tone};
pub use streams::{BARS, HAS_BOARD, is_attended, print, print_to_reader, show};
pub use tracer::trace;

pub(crate) use crate::actions::common::printable::{clean, json};
pub(crate) use crate::actions::common::private_file::write_private;
pub(crate) use crate::base::secret::redact;
