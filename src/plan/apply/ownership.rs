//! Preserves what was on a node before bootstrap. A file's or unit's original state is recorded
//! when bootstrap first claims it, and restored when the inventory no longer requires it.

use std::collections::BTreeSet;

use super::roles::LateRoles;
use crate::base::diagnostic::Diagnostic;
use crate::base::shell::quote;
use crate::desired::Mode;
use crate::model::BuiltInUnit;
use crate::model::record::Owned;
use crate::model::record::found::{self, FOUND_PATH, Found, FoundFile, FoundUnit, MANAGED_MARKER};
use crate::plan::builder::{Builder, Pace, PendingStep};
use crate::plan::safety::Service;
use crate::plan::topic::Topic;
use crate::plan::view::{NodeView, View};
use crate::plan::{
    Action, Class, Detail, Disruption, Edge, Kind, Operation, Recovery, ServiceAction, Step,
    WipeSpec,
};

/// Proof that the clean-up is planned, after which no step restarts anything.
pub struct Released(());

impl NodeView<'_> {
    pub(in crate::plan) fn found(&self) -> Result<Found, Diagnostic> {
        let parsed = self.state.text(FOUND_PATH).map(Found::parse).transpose();
        Ok(parsed
            .map_err(|cause| Diagnostic::error(format!("{}: {cause}", self.name)))?
            .unwrap_or_default())
    }

    fn foreign_file(&self, path: &str, content_at: &str) -> Option<FoundFile> {
        self.state.text(content_at).filter(|text| !text.contains(MANAGED_MARKER))?;
        let metadata = &self.state.files.get(path).or(self.state.files.get(content_at))?.metadata;
        Some(FoundFile { mode: metadata.mode.0, owner: metadata.owner })
    }
}

/// The record of original states, extended to newly `wanted` and newly obsolete files and units.
pub fn found_with(view: View<'_>, node: NodeView<'_>, wanted: &Owned) -> Result<Found, Diagnostic> {
    let (mut found, nothing) = (node.found()?, Owned::default());
    let record = node.state.record.as_ref();
    let owned = record.map_or(&nothing, |record| &record.owned);
    for path in wanted.files.difference(&owned.files) {
        found.files.entry(path.clone()).or_insert_with(|| node.foreign_file(path, path));
    }
    // After `adopt`, the record lists what the first apply must remove rather than restore.
    let is_adopted = record.is_some_and(|it| !it.is_applied())
        && node.state.is_active(BuiltInUnit::Kubelet.name());
    for path in owned.files.difference(&wanted.files) {
        let original =
            || node.foreign_file(path, &found::original_of(path)).filter(|_| !is_adopted);
        found.files.entry(path.clone()).or_insert_with(original);
    }
    for name in owned.services.difference(&wanted.services).filter(|_| is_adopted) {
        found.units.entry(name.clone()).or_default();
    }
    for service in node.setup.services().filter(|it| !found::is_clusters_own(&it.name)) {
        if !owned.services.contains(&service.name) {
            let definition = node.state.text(&found::deciding_file(view.cluster, &service.name));
            let unit = node.state.units.get(&service.name);
            let unit =
                unit.filter(|_| !definition.is_some_and(|text| text.contains(MANAGED_MARKER)));
            let (enabled, active) = unit.map(|it| (it.enabled, it.active)).unwrap_or_default();
            found.units.entry(service.name.clone()).or_insert(FoundUnit {
                enabled,
                active,
                ..FoundUnit::default()
            });
        }
        if let Some(unit) = found.units.get_mut(&service.name) {
            (unit.inputs, unit.reload) = (service.inputs.clone(), service.reload);
        }
    }
    Ok(found)
}

/// The unit's state before bootstrap; `None` if unknown.
fn unit_as_found(
    view: View<'_>,
    node: NodeView<'_>,
    found: &Found,
    name: &str,
) -> Option<FoundUnit> {
    let owned = &node.state.record.as_ref()?.owned.files;
    let was_there =
        |path: &String| node.state.text(path).is_some_and(|text| !text.contains(MANAGED_MARKER));
    let is_ours = found::is_clusters_own(name)
        || owned.contains(&found::deciding_file(view.cluster, name))
            && !found::evidence_of(view.cluster, name).iter().any(was_there);
    found.units.get(name).cloned().or_else(|| is_ours.then(FoundUnit::default))
}

/// Runs after the other changes, so replacements are in place. Stops and restarts go in batches.
pub fn release_leftovers(
    view: View<'_>,
    builder: &mut Builder,
    is_switching: bool,
    _: LateRoles,
) -> Result<Released, Diagnostic> {
    let mut pending_steps = Vec::new();
    for node in view.nodes(|node| !(is_switching && node.roles.kubernetes())) {
        let step = leftovers_step(view, builder, node)?;
        let own = builder.changes_to(node.name).into_iter().map(|id| (id, Edge::Needs));
        pending_steps.extend((!step.is_empty()).then(|| PendingStep {
            node,
            step,
            after: own.collect(),
        }));
    }
    if pending_steps.is_empty() {
        return Ok(Released(()));
    }
    let (mut paced, quiet): (Vec<_>, Vec<_>) =
        pending_steps.into_iter().partition(|it| !it.is_repair());
    for mut pending in quiet {
        pending.wait_for(builder.rollout_tail(), Edge::After);
        builder.add_pending(pending);
    }
    if !paced.is_empty() {
        builder.extend_rollout(builder.steps_where(|step| step.kind == Kind::Change));
        paced.sort_by_key(|pending| pending.node.is_vital());
        builder.roll(paced, Pace::Batches);
    }
    Ok(Released(()))
}

/// Removes or restores the files and units in the record that the inventory no longer requires.
pub fn leftovers_step(
    view: View<'_>,
    builder: &mut Builder,
    node: NodeView<'_>,
) -> Result<Step, Diagnostic> {
    let mut step = Step::on(node.name, Topic::Cleanup.name(), "remove obsolete files and units")
        .because("the inventory no longer requires them");
    let Some(record) = &node.state.record else { return Ok(step) };
    let wanted = view.owned(node);
    let mut files = BTreeSet::from_iter(record.owned.files.difference(&wanted.files));
    files.retain(|path| node.setup.files().all(|kept| kept.path != **path));
    let units = Vec::from_iter(record.owned.services.difference(&wanted.services));
    if files.is_empty() && units.is_empty() {
        return Ok(step);
    }
    let found = found_with(view, node, &wanted)?;
    let (mut restarts, mut is_disruptive) = (Vec::new(), false);
    for name in units {
        let Some(unit) = unit_as_found(view, node, &found, name) else {
            builder.notice(format!(
                "The original state of the unit {name} was not recorded, so it is left unchanged."
            ));
            continue;
        };
        let rereads = unit.active && unit.inputs.iter().any(|input| files.contains(input));
        is_disruptive |= rereads || !unit.active;
        step.operations.extend(unit.restore_operations(name));
        let target = format!("service {name}");
        match (unit.active, unit.enabled) {
            (false, _) => step.change(Action::Stop, &target, Detail::None),
            (true, false) => {
                step.change(Action::Update, &target, Detail::Notes(vec!["disable".into()]))
            }
            (true, true) => {}
        }
        restarts.extend(rereads.then_some((name, target, unit)));
    }
    for path in &files {
        step.restore_original(node, path, found.files[*path]);
    }
    let defines_units = files.iter().any(|path| path.starts_with(&view.cluster.paths.unit_dir));
    step.operations.extend((defines_units && !step.is_empty()).then_some(Operation::ReloadSystemd));
    for (name, target, unit) in restarts {
        step.change(
            if unit.reload { Action::Reload } else { Action::Restart },
            target,
            Detail::None,
        );
        step.operations.extend(unit.reload_operations(name));
    }
    step.disruption = is_disruptive.then_some(Disruption { class: Class::Service, repair: false });
    Ok(step)
}

/// Excludes pre-existing files and units from a wipe. Returns the operations that restore them,
/// which run first because the wipe deletes the originals, and the reloads, which run last.
pub fn spare_what_was_found(
    view: View<'_>,
    node: NodeView<'_>,
    found: &Found,
    wipe: &mut WipeSpec,
) -> (Vec<Operation>, Vec<Operation>) {
    let (mut first, mut afterwards) = (Vec::new(), Vec::new());
    for (path, file) in &found.files {
        match file {
            // There was no file before, so any saved original is stale.
            None if wipe.borrowed.remove(path) => _ = wipe.files.insert(path.clone()),
            Some(file) if wipe.borrowed.contains(path) => {
                let original = found::original_of(path);
                let kept = node.state.text(&original);
                // A file that an earlier bootstrap cluster left behind is not an original.
                if kept.is_some_and(|text| text.contains(MANAGED_MARKER)) {
                    continue;
                }
                wipe.borrowed.remove(path);
                if node.state.files.contains_key(&original) {
                    first.push(Recovery::CopyFile { path: original, to: path.into() }.into());
                    first.extend(file.metadata(path));
                }
            }
            _ => {}
        }
    }
    wipe.services.retain(|name| {
        let unit = unit_as_found(view, node, found, name);
        // A load balancer that kept running would hold on to the VIP.
        let is_balancer = Service::BALANCER_UNITS.contains(&name.as_str());
        let Some(unit) = unit.filter(|it| it.active || it.enabled) else {
            return is_balancer || unit_as_found(view, node, found, name).is_some();
        };
        first.extend(unit.restore_operations(name));
        afterwards.extend(
            unit.reload_operations(name)
                .into_iter()
                .filter(|_| unit.active && !unit.inputs.is_empty()),
        );
        false
    });
    (first, afterwards)
}

impl Step {
    fn restore_original(&mut self, node: NodeView<'_>, path: &str, found: Option<FoundFile>) {
        let original = found::original_of(path);
        let is_kept = node.state.files.contains_key(&original);
        match found {
            None if node.state.text(path).is_some() => self.remove(path),
            Some(file) if is_kept => {
                self.change(
                    Action::Update,
                    path,
                    Detail::Notes(vec!["as it was before bootstrap".into()]),
                );
                self.operations
                    .push(Recovery::CopyFile { path: original.clone(), to: path.into() }.into());
                self.operations.extend(file.metadata(path));
            }
            // Already removed or restored.
            _ => {}
        }
        self.operations.extend(is_kept.then_some(Operation::Remove { path: original }));
    }
}

impl FoundFile {
    fn metadata(&self, path: &str) -> impl Iterator<Item = Operation> + use<> {
        let (mode, (user, group)) = (Mode(self.mode), self.owner);
        // A change of owner clears the set-ID bits.
        let owner = format!("chown {user}:{group} {0} && chmod 0{mode} {0}", quote(path));
        let owner = (self.owner != (0, 0)).then_some(Operation::Run(owner));
        [Operation::SetMode { path: path.into(), mode }].into_iter().chain(owner)
    }
}

impl FoundUnit {
    /// Returns the unit from running and enabled, as bootstrap keeps it, to its original state.
    fn restore_operations(&self, name: &str) -> Vec<Operation> {
        let act = |action| Operation::Service { name: name.into(), action };
        match (self.active, self.enabled) {
            (false, false) => vec![act(ServiceAction::Retire)],
            (false, true) => vec![act(ServiceAction::Retire), act(ServiceAction::Enable)],
            (true, false) => {
                vec![Operation::Run(format!("systemctl --quiet disable {}", quote(name)))]
            }
            (true, true) => Vec::new(),
        }
    }

    fn reload_operations(&self, name: &str) -> [Operation; 2] {
        let action = if self.reload { ServiceAction::Reload } else { ServiceAction::Restart };
        let wait = Operation::AwaitService { name: name.into(), check: None, settle: true };
        [Operation::Service { name: name.into(), action }, wait]
    }
}
