//! Safety rule 8 and the version skew policy: a snapshot comes before an upgrade stops anything,
//! and no kubelet is newer than an API server that it talks to.

use super::{Act, Review, violation};
use crate::base::diagnostic::Diagnostics;
use crate::desired::BuiltInRole;
use crate::desired::Component::{self, ApiServer, Etcd};
use crate::plan::Operation;
use crate::plan::effect::Effect;
use crate::plan::view::View;

impl<'a> Review<'a> {
    pub(super) fn upgrades(&self, findings: &mut Diagnostics) {
        let view = View::new(self.desired, self.observed);
        let (running, wanted) = (view.running(), view.wanted_release());
        if !running.is_behind(&wanted) {
            return;
        }

        let manifest_writes = |component: Component| {
            let path = component.manifest_path(self.cluster);
            Vec::from_iter(self.acts().filter(
                |act| matches!(act.operation, Operation::WriteFile { path: it, .. } if *it == path),
            ))
        };
        let servers = manifest_writes(ApiServer);
        let installs = |name: &'static str| {
            self.acts().filter(move |act| matches!(act.operation.effect(), Effect::Installs(it) if it.name == name))
        };

        let snapshots =
            Vec::from_iter(self.acts().filter(|it| it.operation.effect() == Effect::SavesSnapshot));
        let is_restore = self.acts().any(|act| act.operation.effect() == Effect::Halts);
        let members = installs("etcd")
            .filter(|act| self.desired.setups[act.host].built_in(BuiltInRole::Etcd).is_some());
        let is_saved = |act: &Act<'_>| snapshots.iter().any(|it| self.precedes(*it, *act));
        if !is_restore && !view.has_snapshot_of_upgrade() {
            let changes = servers.iter().copied().chain(manifest_writes(Etcd)).chain(members);
            let unsaved = changes.filter(|act| !is_saved(act)).take(1);
            findings.extend(unsaved.map(|act| violation(act.step, "upgrades without a snapshot")));
        }

        for act in installs("kubelet") {
            let Some(node) = view.node(act.host) else { continue };
            let is_upgraded =
                |name: &&str| servers.iter().any(|it| it.host == *name && self.precedes(*it, act));
            if let Some(name) =
                view.servers_to_await(node, &running).into_iter().find(|it| !is_upgraded(it))
            {
                let fault =
                    format!("installs a kubelet that is newer than the API server on {name}");
                findings.push(violation(act.step, fault));
            }
        }
    }
}
