//! The result of evaluating a variable.

use serde_json::Value;

use crate::base::diagnostic::{Diagnostic, Origin};

#[derive(Clone, Debug, PartialEq)]
pub struct Resolved {
    pub value: Value,
    /// `None` for a default or a fact.
    pub origin: Option<Origin>,
    /// A number's source text, so that `1.30` is never taken as 1.3.
    pub written: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EvalError {
    /// The value depends on an `ansible_*` fact that the host does not have (yet).
    #[error(transparent)]
    NeedsFacts(Diagnostic),
    #[error(transparent)]
    Invalid(Diagnostic),
}
