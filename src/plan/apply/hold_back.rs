//! Holds back changes, with a notice, when part of the cluster is unhealthy or unknown.

use std::borrow::Cow;

use crate::base::diagnostic::Diagnostic;
use crate::desired::Component;
use crate::plan::builder::{Builder, Draft};
use crate::plan::effect::Effect;
use crate::plan::lint::{self, Stop};
use crate::plan::safety::{Service, Standing, Verdict};
use crate::plan::view::View;
use crate::plan::{Kind, StepId};
use crate::state::{Observed, Part};

/// An apply cannot repair a corrupt etcd member and would time out waiting for it, so its node is
/// treated as unreachable. Returns the remaining state, and a notice for each such node.
pub fn without_corrupt_members<'o>(
    view: View<'o>,
) -> Result<(Cow<'o, Observed>, Vec<String>), Diagnostic> {
    let observed = view.observed;
    let (mut rest, mut notices) = (Cow::Borrowed(observed), Vec::new());
    for node in view.all_nodes() {
        let Some(cause) = node.state.cause_of(&Part::EtcdData) else { continue };
        let (name, problem) =
            (node.name, format!("etcd's data on {} is corrupt: {cause}", node.name));
        if observed.membership().is_none() {
            return Err(Diagnostic::error(problem).hint(
                "no member has quorum: bring the others back, or recover with `bootstrap restore`",
            ));
        }
        notices.push(format!(
            "{problem}. {name} is set aside; run `bootstrap replace-member {name}`."
        ));
        rest.to_mut().nodes.remove(name);
        rest.to_mut().unreachable.insert(name.into(), problem);
    }
    Ok((rest, notices))
}

pub fn explain_unhealthy(view: View<'_>, builder: &mut Builder) {
    for node in view.nodes(|node| node.roles.control_plane || node.roles.etcd) {
        for problem in node.state.ailments() {
            let (name, cause) = (node.name, problem.cause);
            match problem.part {
                Part::Component(it) if node.state.record.is_some() && !view.first_install => {
                    builder.notice(format!("{it} on {name} is not healthy: {cause}"))
                }
                _ => {}
            }
        }
    }
}

/// Holds back changes to API objects while the API cannot be read. The exception is a plan that may
/// repair a fully down API: it applies all objects afterwards, a no-op for those already correct.
pub fn blind_changes(view: View<'_>, draft: &mut Draft) {
    if view.observed.api.is_some() || view.first_install {
        return;
    }
    let changes = || draft.plan().steps().filter(|(_, step)| step.kind == Kind::Change);
    let (of_api, of_nodes): (Vec<_>, Vec<_>) =
        changes().partition(|(_, step)| step.has_effect(|it| it == Effect::ChangesObjects));
    let is_vital = |name: &String| view.cluster.nodes[name].roles.is_vital();
    let repairs = of_nodes.iter().any(|(_, step)| step.host.as_ref().is_some_and(is_vital));
    let servers = view.control_plane();
    if repairs && !servers.iter().any(|node| node.is_healthy(Component::ApiServer)) {
        return;
    }
    let cause = servers
        .iter()
        .find_map(|it| Some(format!(" ({}: {})", it.name, it.state.cause_of(&Part::Api)?)));
    let of_api = Vec::from_iter(of_api.into_iter().map(|(id, _)| id));
    draft.hold(
        of_api,
        format!(
            "The API cannot be read{}, so its objects are unknown and are left as they are.",
            cause.unwrap_or_default()
        ),
    );
}

/// Holds back steps that would stop an instance unsafely. This repeats until none is left, because
/// a step that is held back may be the repair that made a later stop safe.
pub fn unsafe_stops(view: View<'_>, draft: &mut Draft) {
    let is_fully_up = |it| view.census(it).instances.values().all(|it| *it == Standing::Up);
    if view.first_install || Service::ALL.into_iter().all(is_fully_up) {
        return;
    }
    loop {
        let stops = lint::stops(draft.plan(), view.desired, view.observed, &draft.left_out());
        let Some((step, why)) = stops.into_iter().find_map(objection) else { return };
        draft.hold_back(step, &why);
    }
}

fn objection(Stop { step, census, verdict }: Stop) -> Option<(StepId, String)> {
    let Verdict::Unsafe(others) = verdict else { return None };
    let instance = match census.service {
        Service::Etcd => "member".into(),
        other => other.to_string(),
    };
    Some((step, format!("the {instance} on {} may be down already", others.join(", "))))
}
