//! Safety rules 2 and 8: data is replaced only with confirmation, once the whole cluster has
//! stopped, and it stops only once the old data is saved and the new is unpacked.

use super::{Act, Review, violation};
use crate::base::diagnostic::Diagnostics;
use crate::plan::{Operation, Recovery};

impl<'a> Review<'a> {
    pub(super) fn recovery(&self, findings: &mut Diagnostics) {
        let halts = self.recoveries(|it| matches!(it, Recovery::Halt));
        let unpacks = self.recoveries(|it| matches!(it, Recovery::Unpack(_)));
        let saves = self.recoveries(|it| matches!(it, Recovery::SaveSnapshot { .. }));
        let has_run = |acts: &[Act<'a>], host: &str, then| {
            acts.iter().any(|act| act.host == host && self.precedes(*act, then))
        };
        let (nodes, roles) = (&self.observed.nodes, |name: &str| self.cluster.nodes[name].roles);
        let can_save = nodes.values().any(|state| state.membership.is_some() && state.etcd_data);

        for &halt in &halts {
            let is_unready = |name: &&String| roles(name).etcd && !has_run(&unpacks, name, halt);
            if let Some(name) = nodes.keys().find(is_unready) {
                findings
                    .push(violation(halt.step, format!("may run before {name} has the new data")));
            }
            if can_save && !saves.iter().any(|save| self.precedes(*save, halt)) {
                findings.push(violation(halt.step, "stops the cluster without a snapshot"));
            }
        }
        for swap in self.recoveries(|it| matches!(it, Recovery::SwapData { .. })) {
            let may_run = |name: &&String| {
                (roles(name).etcd || roles(name).control_plane) && !has_run(&halts, name, swap)
            };
            if let Some(name) = nodes.keys().find(may_run) {
                findings
                    .push(violation(swap.step, format!("replaces data that {name} may be using")));
            }
            if swap.step.hazard.is_none() {
                findings.push(violation(swap.step, "replaces data without confirmation"));
            }
        }
    }

    fn recoveries(&self, wanted: fn(&Recovery) -> bool) -> Vec<Act<'a>> {
        let is_wanted =
            |act: &Act<'_>| matches!(act.operation, Operation::Recovery(it) if wanted(it));
        self.acts().filter(is_wanted).collect()
    }
}
