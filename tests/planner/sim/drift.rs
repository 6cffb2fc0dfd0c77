//! What people and faults do to a cluster between two runs.

use super::{BROKEN, ENCRYPTION, MOTD, World, manifest_path};
use crate::random::Random;
use bootstrap::desired::{Component, Mode};
use bootstrap::model::record::{RECORD_PATH, STATE_DIR};

impl World {
    /// Does one kind of damage that the other nodes can make good, and says which.
    pub fn drift(&mut self, random: &mut Random) -> String {
        let set_up = self.machines.iter().filter(|(_, it)| it.files.contains_key(RECORD_PATH));
        let name = random.pick(&Vec::from_iter(set_up.map(|(name, _)| name.clone())));
        let machine = &self.machines[&name];
        let is_replaceable = |path: &&String| {
            let is_root =
                ["ca.crt", "ca.key", "sa.key", "sa.pub"].iter().any(|it| path.ends_with(it));
            let has_twin = || {
                let mut others = self.machines.iter().filter(|(other, _)| **other != name);
                let key = path.replace(".crt", ".key").replace(".pub", ".key");
                others.any(|(_, it)| it.text(path) == machine.text(path) && it.is_usable(&key))
            };
            let is_record = path.starts_with(STATE_DIR) || path.ends_with("etcd-initial.env");
            machine.text(path).is_some()
                && !is_record
                && !["/etc/hosts", MOTD].contains(&path.as_str())
                && !path.starts_with("/usr/lib/systemd")
                && (!(is_root || *path == ENCRYPTION) || has_twin())
        };
        let paths: Vec<_> = machine.files.keys().filter(is_replaceable).cloned().collect();
        let units: Vec<_> = machine.units.keys().filter(|it| *it != "ssh").cloned().collect();
        let (path, manifest) = (random.pick(&paths), manifest_path(random.pick(&Component::ALL)));
        let is_whole = self.voters().count() >= 3 && self.all_voters_are_connected();

        let what = match random.below(12) {
            0 | 1 => {
                self.delete(&name, &path);
                format!("delete {path}")
            }
            2 | 3 if !path.contains("/manifests/") => {
                self.write(&name, &path, BROKEN);
                format!("overwrite {path}")
            }
            4 => {
                self.machine(&name).files.get_mut(&path).unwrap().metadata.mode = Mode(0o666);
                format!("open {path} to all")
            }
            5 if machine.files.contains_key(&manifest) => {
                let value = random.pick(&["mine", BROKEN]);
                let text = format!("{}    - --edited={value}\n", machine.text(&manifest).unwrap());
                self.write(&name, &manifest, &text);
                format!("add a flag that is {value} to {manifest}")
            }
            6 if !units.is_empty() => {
                let unit = random.pick(&units);
                self.machine(&name).stop(&unit);
                format!("stop {unit}")
            }
            7 => {
                let receipts = self.machine(&name).receipts.values_mut();
                let mut programs: Vec<_> = receipts.flat_map(|it| &mut it.programs).collect();
                let (path, program) = programs.swap_remove(random.below(programs.len()));
                program.intact = false;
                format!("replace {path}")
            }
            8 if is_whole && machine.etcd_data.is_some() => {
                self.lose_etcd_data(&name);
                "delete etcd's data".into()
            }
            9 => {
                self.api.nodes.remove(&name);
                "delete the Node".into()
            }
            10 => {
                let id = random.pick(&Vec::from_iter(self.api.objects.keys().cloned()));
                self.api.objects.remove(&id);
                format!("delete {id}")
            }
            _ => {
                self.power_off(&name);
                self.power_on(&name);
                "reboot".into()
            }
        };
        self.wait();
        format!("{name}: {what}")
    }
}
