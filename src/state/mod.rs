//! What was observed, as plain data. `observe` fills it in, and `plan` reads it.

mod ailment;
mod dry_run;
mod evictions;
mod handover;
mod observed;
mod snapshot;
mod survey;
mod upgrade;
mod workloads;

pub use ailment::*;
pub use dry_run::*;
pub(crate) use evictions::*;
pub use handover::*;
pub use observed::*;
pub use snapshot::*;
pub use survey::*;
pub(crate) use upgrade::*;
pub use workloads::*;
