//! Variables that must have one value for the whole cluster.

use std::rc::Rc;

use super::{Reader, Reading};
use crate::base::diagnostic::Diagnostic;
use crate::spec::hosts::Host;
use crate::spec::variables::{Scope, Variable};

impl<'a> Reader<'a> {
    /// The value shared by the hosts in the variable's scope. Reports an error if they disagree.
    pub(super) fn agree(&self, variable: &'static Variable) -> Rc<Reading> {
        let mut agreed: Option<(&Host, Rc<Reading>)> = None;
        let mut waiting = None;
        for host in self.hosts_in_scope(variable) {
            let reading = self.evaluate(host, variable);
            match &agreed {
                _ if reading.waits.is_some() => waiting = Some(reading),
                None => agreed = Some((host, reading)),
                Some((first, expected)) if differ(expected, &reading) => {
                    self.report(disagreement(variable, [(first, expected), (host, &reading)]));
                    return Reading { origin: reading.origin.clone(), ..Reading::default() }.into();
                }
                Some((_, expected)) if expected.origin.is_none() && reading.origin.is_some() => {
                    agreed = Some((host, reading));
                }
                Some(_) => {}
            }
        }
        agreed
            .map(|(_, reading)| reading)
            .or(waiting)
            .unwrap_or_else(|| self.default(variable).into())
    }

    fn hosts_in_scope(&self, variable: &Variable) -> Vec<&'a Host> {
        let sets = |host: &Host| self.variables.origin(&host.name, variable.name).is_some();
        let those =
            |test: &dyn Fn(&Host) -> bool| self.hosts.iter().filter(|host| test(host)).collect();
        let control_plane = |host: &Host| host.roles.control_plane;
        match variable.scope {
            Scope::Kubernetes => those(&|host| host.roles.kubernetes()),
            Scope::Everywhere => those(&|host| host.roles.kubernetes() || sets(host)),
            Scope::Host | Scope::ControlPlane => those(&control_plane),
            Scope::Balancers => those(&|host| host.roles.load_balancer),
            Scope::Etcd => {
                let set_on = |test: &dyn Fn(&Host) -> bool| {
                    self.hosts.iter().any(|host| test(host) && sets(host))
                };
                let member = |host: &Host| host.roles.etcd;
                let fall_back = !set_on(&member) && set_on(&control_plane);
                if fall_back { those(&control_plane) } else { those(&member) }
            }
        }
    }
}

/// An invalid value has been reported already, so it does not also count as a conflict.
fn differ(a: &Reading, b: &Reading) -> bool {
    let invalid = |reading: &Reading| reading.value.is_none() && reading.origin.is_some();
    !std::ptr::eq(a, b) && !invalid(a) && !invalid(b) && a.value != b.value
}

fn disagreement(variable: &Variable, sides: [(&Host, &Reading); 2]) -> Diagnostic {
    let [one, other] = sides.map(|(host, reading)| {
        let shown = reading.value.as_ref().filter(|value| variable.kind.may_show(value));
        match (shown, &reading.origin) {
            (Some(value), Some(origin)) => format!("{} has {value} ({origin})", host.name),
            (None, Some(origin)) => format!("{} has the value at {origin}", host.name),
            (Some(value), None) => format!("{} has the default, {value}", host.name),
            (None, None) => format!("{} does not set it", host.name),
        }
    });
    let audience = variable.scope.audience();
    Diagnostic::error(format!(
        "`{}` must be the same on {audience}: {one}, and {other}",
        variable.name
    ))
    .at(sides[1].1.origin.clone().or_else(|| sides[0].1.origin.clone()))
    .hint("set it once, for a group that contains them all")
}
