//! Duplicate machine IDs, UUIDs and MAC addresses: cloned VMs, or one machine listed twice.

use std::collections::BTreeMap;

use super::{Finding, Subject};
use crate::model::Check;

pub(super) fn check(subjects: &[Subject<'_>]) -> Vec<Finding> {
    let mut holders: BTreeMap<(&str, &str), Vec<Subject<'_>>> = BTreeMap::new();
    for &subject in subjects {
        let system = &subject.facts.system;
        let own = system.identities.iter().map(|(kind, value)| (kind.as_str(), value));
        // Other interfaces may be on a NAT of their own, as in Vagrant.
        let mac = system.macs.get(&subject.machine.interface).map(|mac| ("MAC address", mac));
        for (kind, value) in own.chain(mac).filter(|(_, value)| !value.is_empty()) {
            holders.entry((kind, value)).or_default().push(subject);
        }
    }
    let mut findings = Vec::new();
    for ((kind, value), mut holders) in holders {
        // Blame the new machines, not one that is already set up.
        holders.sort_by_key(|holder| holder.facts.record.is_none());
        let remedy = match kind {
            "machine ID" => "empty /etc/machine-id, remove /var/lib/dbus/machine-id and reboot",
            _ => "assign it a unique one",
        };
        for clone in &holders[1..] {
            let problem = format!("has the same {kind} as {}: {value}", holders[0].node.name);
            findings.push(clone.finding(Check::Identity, problem, remedy));
        }
    }
    findings
}
