//! Validates hosts that have the same settings only once.

use std::rc::Rc;

use super::{Reader, Reading};
use crate::model::Roles;
use crate::spec::hosts::Host;
use crate::spec::variables::Variable;

/// How many kinds of host are remembered. Each further one is validated on its own.
const KINDS: usize = 32;

/// The per-host variables that were read for one host.
pub(super) type Log = Vec<(&'static Variable, Rc<Reading>)>;

#[derive(Default)]
pub(super) struct Validated {
    kinds: Vec<Rc<(Roles, Log)>>,
    /// Set while a host is being validated.
    pub current: Option<Log>,
}

impl<'a> Reader<'a> {
    /// Runs `validate`, unless it has run for a host with the same roles and values.
    pub fn once_for_equal_hosts(&self, host: &'a Host, validate: impl FnOnce()) {
        let is_same = |(variable, seen): &(&'static Variable, Rc<Reading>)| {
            let own = self.read(Some(host), variable);
            Rc::ptr_eq(&own, seen) || own.value == seen.value && own.origin == seen.origin
        };
        let kinds = self.validated.borrow().kinds.clone();
        if kinds.iter().any(|kind| kind.0 == host.roles && kind.1.iter().all(is_same)) {
            return;
        }
        self.validated.borrow_mut().current = Some(Log::new());
        validate();
        let mut validated = self.validated.borrow_mut();
        if let Some(log) = validated.current.take().filter(|_| kinds.len() < KINDS) {
            validated.kinds.push(Rc::new((host.roles, log)));
        }
    }
}
