//! Exit codes.

use std::process::ExitCode;

use crate::actions::Outcome;
use crate::actions::common::session::NoHostReachable;
use crate::remote::lock::LockError;
use crate::remote::ssh;

pub const HELP: &str = "Exit codes: 0 success, 1 error, 2 changes pending (only with \
                        --detailed-exitcode), 3 unhealthy (only status --detailed-exitcode), \
                        4 some hosts set aside (unreachable, or failing a check).";

/// Ordered by precedence, not by code: if several apply, the greatest wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    #[default]
    Success,
    Pending,
    Unreachable,
    Unhealthy,
    Error,
}

impl Exit {
    pub fn of_error(error: &anyhow::Error) -> Self {
        let is_unreachable = match error.downcast_ref() {
            Some(LockError::Ssh(error)) => error.is_unreachable(),
            _ => error.downcast_ref().is_some_and(ssh::Error::is_unreachable),
        };
        if is_unreachable || error.is::<NoHostReachable>() {
            Self::Unreachable
        } else {
            Self::Error
        }
    }

    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::Success }
    }

    pub fn code(self) -> u8 {
        match self {
            Self::Success => 0,
            Self::Error => 1,
            Self::Pending => 2,
            Self::Unhealthy => 3,
            Self::Unreachable => 4,
        }
    }
}

impl From<Outcome> for Exit {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Success => Self::Success,
            Outcome::Unreachable => Self::Unreachable,
            Outcome::Failed => Self::Error,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        exit.code().into()
    }
}
