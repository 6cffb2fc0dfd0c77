//! The program as a user meets it, with hosts that are closed ports on this machine.

mod commands;
mod operator;
mod starting;
mod watch;
