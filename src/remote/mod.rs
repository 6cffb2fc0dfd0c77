//! Access to the nodes: SSH, the lock, and every shell script that runs on them.

pub mod fleet;
pub mod lock;
mod script;
pub(crate) mod scripts;
pub mod ssh;
pub(crate) mod waiting;

pub(crate) use script::succeeded;
pub use script::{Script, decode, decode_text, lines, sysctl_path};
