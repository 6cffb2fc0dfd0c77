//! What the actions share. A `project` is opened in a `session`, and changed by a `run`.

pub(crate) mod consent;
pub(crate) mod event;
pub(crate) mod interrupt;
pub(crate) mod outcome;
pub(crate) mod printable;
pub(crate) mod private_file;
pub(crate) mod project;
pub(crate) mod roles;
pub(crate) mod run;
pub(crate) mod saved_plan;
pub(crate) mod selection;
pub(crate) mod session;
pub(crate) mod tally;
pub(crate) mod ui;
