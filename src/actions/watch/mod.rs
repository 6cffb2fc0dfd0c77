//! `bootstrap watch`: checks for drift in rounds, and may repair it. See `docs/watch.md`.

mod policy;
pub(crate) mod round;
pub(crate) mod sample;
