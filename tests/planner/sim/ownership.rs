//! What is on a machine before bootstrap, and a user's role that takes it over.

use super::{Machine, World};
use bootstrap::desired::Mode;
use bootstrap::model::record::found::original_of;
use bootstrap::plan::WipeSpec;
use bootstrap::state::Unit;

pub const MOTD: &str = "/etc/motd";
const GREETING: &str = "Property of the site.\n";
const VENDORS_UNIT: &str = "/usr/lib/systemd/system/ssh.service";

/// It is on while the variable `site_role` is.
pub const SITE_ROLE: &str = "
when: vars.site_role
vars: {site_role: false}
resources:
  - {file: /etc/motd, content: Ours now.}
  - {file: /etc/ssh/sshd_config.d/site.conf, content: MaxSessions 20}
  - {service: ssh, inputs: [/etc/ssh/sshd_config.d/site.conf], reload: true}
  - {file: /etc/systemd/system/beacon.service, content: '[Service]'}
  - {service: beacon}
";

impl World {
    pub(super) fn new_machine(&self) -> Machine {
        let (mut machine, now) = (Machine::default(), Some(self.now()));
        if self.is_furnished {
            machine.write(MOTD, 0o640, GREETING, self.now());
            machine.write(VENDORS_UNIT, 0o644, "[Service]", self.now());
            let ssh =
                Unit { active: true, enabled: true, started: now, loaded: now, ..Unit::default() };
            machine.units.insert("ssh".into(), ssh);
        }
        machine
    }

    pub fn reinstall(&mut self, name: &str) {
        *self.machine(name) =
            Machine { stacked: self.machines[name].stacked, ..self.new_machine() };
        self.wait();
    }

    pub(super) fn keep_original(&mut self, host: &str, path: &str) {
        let (now, machine) = (self.now(), self.machine(host));
        if let Some(text) = machine.text(path).map(String::from)
            && !machine.files.contains_key(&original_of(path))
        {
            machine.write(&original_of(path), 0o600, &text, now);
        }
    }

    /// All of bootstrap's goes. Of the rest, only what the wipe names.
    pub(super) fn wipe(&mut self, host: &str, belongings: &WipeSpec) {
        let old = std::mem::take(self.machine(host));
        let mut new = Machine { stacked: old.stacked, ..Machine::default() };
        let foreign = [MOTD, VENDORS_UNIT, "/root/.kube/config"];
        for path in foreign.into_iter().filter(|path| !belongings.files.contains(*path)) {
            let source =
                if belongings.borrowed.contains(path) { original_of(path) } else { path.into() };
            new.files.extend(old.files.get(&source).map(|file| (path.into(), file.clone())));
        }
        let ssh = old.units.get("ssh").filter(|_| !belongings.services.contains("ssh"));
        new.units.extend(ssh.map(|unit| ("ssh".into(), unit.clone())));
        *self.machine(host) = new;
    }

    /// At any moment.
    pub(super) fn assert_nothing_foreign_is_lost(&self, host: &str) {
        let machine = &self.machines[host];
        if self.is_furnished && !machine.off {
            assert!(
                machine.units.get("ssh").is_some_and(|it| it.active && it.enabled),
                "sshd on {host} is off"
            );
            let mut copies = [MOTD.into(), original_of(MOTD)].into_iter();
            assert!(
                copies.any(|path| machine.text(&path) == Some(GREETING)),
                "{MOTD} on {host} is lost"
            );
        }
    }

    /// Once no role asks for them.
    pub fn assert_as_found(&self, host: &str) {
        let machine = &self.machines[host];
        assert_eq!(machine.text(MOTD), Some(GREETING), "on {host}");
        assert_eq!(machine.files[MOTD].metadata.mode, Mode(0o640), "on {host}");
        assert!(machine.is_active("ssh") && !machine.is_active("beacon"), "on {host}");
        assert!(machine.files.keys().all(|it| !it.contains("site.conf") && !it.contains("beacon")));
    }
}
