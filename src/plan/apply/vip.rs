//! Keeps the VIP on its holder while keepalived's VRRP settings change: a move resets connections.
//!
//! A standby that got its new settings first would no longer hear the holder, and take the VIP. So
//! its keepalived stops, the holder changes, and only then does it start again.

use std::net::IpAddr;

use super::role;
use super::role_steps::RoleSteps;
use crate::base::diagnostic::Diagnostic;
use crate::desired::{BuiltInRole, Resource, Role, Service};
use crate::model::BuiltInUnit::Keepalived;
use crate::plan::builder::{Builder, PendingStep};
use crate::plan::safety::{self, Standing};
use crate::plan::view::{NodeView, View};
use crate::plan::{
    Action, Class, Detail, Disruption, Edge, Operation, ServiceAction, Step, StepId, Undo,
};

const CONFIG: &str = "/etc/keepalived/keepalived.conf";

pub struct VrrpChange<'a> {
    vip: IpAddr,
    holder: &'a str,
    /// The standbys that would not hear the holder as it runs now.
    deaf: Vec<(NodeView<'a>, &'a Role)>,
    /// Whether no standby is left to take the VIP while the holder reloads.
    is_alone: bool,
}

impl<'a> VrrpChange<'a> {
    /// `None` unless one healthy load balancer holds the VIP, and runs with other settings.
    pub fn find(view: View<'a>, members: &[(NodeView<'a>, &'a Role)]) -> Option<Self> {
        let balancers = members.iter().filter(|(_, role)| role.is(BuiltInRole::LoadBalancer));
        let (holders, standbys): (Vec<_>, Vec<_>) =
            balancers.copied().partition(|(node, _)| view.holds_vip(*node));
        let [(holder, role)] = holders[..] else { return None };
        let heard = running_config(holder);
        let is_up = safety::Service::LoadBalancer.standing(holder.state) == Standing::Up;
        if !is_up || heard == Some(wanted_config(role)?) {
            return None;
        }
        let is_deaf = |(node, role): &(NodeView<'a>, &Role)| {
            wanted_config(role).is_some_and(|wanted| {
                running_config(*node) != Some(wanted)
                    && !heard.is_some_and(|it| reaches(it, wanted))
            })
        };
        let deaf = Vec::from_iter(standbys.iter().copied().filter(is_deaf));
        let is_alone = deaf.len() == standbys.len();
        Some(Self { vip: view.cluster.endpoint.address()?, holder: holder.name, deaf, is_alone })
    }

    /// Like [`role::pending_step`], but it leaves a deaf standby's keepalived stopped.
    pub fn pending_step(
        &self,
        view: View<'a>,
        builder: &mut Builder,
        role_steps: &mut RoleSteps,
        node: NodeView<'a>,
        role: &Role,
    ) -> Result<PendingStep<'a>, Diagnostic> {
        let mut part = role.clone();
        part.resources.retain(|it| !self.is_deaf(node) || as_keepalived(it).is_none());
        let mut pending = role::pending_step(view, builder, role_steps, node, &part)?;
        if self.is_deaf(node) && node.state.is_active(Keepalived.name()) {
            self.stop_standby(&mut pending.step, role);
        } else if node.name == self.holder && self.is_alone {
            self.bridge_reload(&mut pending.step);
        }
        Ok(pending)
    }

    /// Under `--limit` too, the holder changes only after the standbys have stopped, and they start
    /// only after it has.
    pub fn start_standbys(
        &self,
        builder: &mut Builder,
        role_steps: &RoleSteps,
        restarts: &[(NodeView<'a>, StepId)],
    ) {
        let holder = restarts.iter().find(|(node, _)| node.name == self.holder).map(|it| it.1);
        let stops = restarts.iter().filter(|(node, _)| self.is_deaf(*node)).map(|it| it.1);
        holder.inspect(|holder| builder.link(stops, *holder, Edge::Needs));

        let mut starts = Vec::new();
        for &(node, role) in &self.deaf {
            let own = role_steps.after(node, &[BuiltInRole::LoadBalancer]);
            starts.push(builder.add(self.start_standby(node, role), own.into_iter().chain(holder)));
        }
        builder.extend_rollout(starts);
    }

    fn is_deaf(&self, node: NodeView<'_>) -> bool {
        self.deaf.iter().any(|(deaf, _)| deaf.name == node.name)
    }

    fn stop_standby(&self, step: &mut Step, role: &Role) {
        step.title = format!("reconfigure {}", role.name);
        step.reason(format!("keepalived would not hear {}, and take the VIP from it", self.holder));
        step.change(Action::Stop, "service keepalived", Detail::None);
        step.operations.extend(validation(role));
        step.operations.push(Operation::on_unit(Keepalived, ServiceAction::Retire));
        step.disruption.get_or_insert(Disruption { class: Class::LoadBalancer, repair: false });
        let paths = step.written().map(String::from).collect();
        let undo = Some(Undo { paths, ..Undo::default() }).filter(|it| !it.paths.is_empty());
        step.undo = step.undo.take().or(undo);
    }

    fn bridge_reload(&self, step: &mut Step) {
        let reload = Operation::on_unit(Keepalived, ServiceAction::Reload);
        let Some(place) = step.operations.iter().position(|it| *it == reload) else { return };
        step.operations.insert(place, Operation::Run(format!("pin_vip {}", self.vip)));
        step.operations.push(Operation::Run(format!("unpin_vip {}", self.vip)));
    }

    fn start_standby(&self, node: NodeView<'_>, role: &Role) -> Step {
        let mut step = Step::on(node.name, &role.name, "start keepalived")
            .because(format!("it must first be able to hear {}, which holds the VIP", self.holder));
        step.change(Action::Start, "service keepalived", Detail::None);
        step.operations.extend(validation(role));
        let check = role.resources.iter().find_map(as_keepalived).and_then(|it| it.check.clone());
        step.doing(Operation::on_unit(Keepalived, ServiceAction::Enable))
            .doing(Operation::on_unit(Keepalived, ServiceAction::Reload))
            .doing(Operation::AwaitService { name: Keepalived.name().into(), check, settle: true })
    }
}

fn as_keepalived(resource: &Resource) -> Option<&Service> {
    let Resource::Service(service) = resource else { return None };
    (service.name == Keepalived.name()).then_some(service)
}

fn validation(role: &Role) -> Option<Operation> {
    role.resources.iter().find_map(as_keepalived)?.validate.clone().map(Operation::Run)
}

fn wanted_config(role: &Role) -> Option<&str> {
    role.resources.iter().find_map(|resource| match resource {
        Resource::File(file) if file.path == CONFIG => Some(&*file.content),
        _ => None,
    })
}

/// `None` if keepalived is stopped, or has not read the file as it is now.
fn running_config(node: NodeView<'_>) -> Option<&str> {
    let unit = node.state.units.get(Keepalived.name()).filter(|unit| unit.active)?;
    let is_unread = unit.loaded.is_some_and(|at| node.state.is_newer(CONFIG, at));
    node.state.text(CONFIG).filter(|_| !is_unread)
}

/// Whether a keepalived with the `standby` configuration accepts the `holder`'s advertisements.
fn reaches(holder: &str, standby: &str) -> bool {
    let agree = |keyword| setting(holder, keyword) == setting(standby, keyword);
    let mut peers = holder
        .split_whitespace()
        .skip_while(|it| *it != "unicast_peer")
        .take_while(|it| *it != "}");
    agree("vrrp_version")
        && agree("virtual_router_id")
        && setting(standby, "unicast_src_ip").is_some_and(|own| peers.any(|peer| peer == own))
}

fn setting<'c>(config: &'c str, keyword: &str) -> Option<&'c str> {
    config.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        words.next().filter(|first| *first == keyword).and(words.next())
    })
}
