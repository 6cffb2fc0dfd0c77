//! What goes wrong before and during a command.

use super::{Command, Round};
use crate::sim::{Blur, Cut, Interruption};
use bootstrap::desired::Component::{ApiServer, Etcd};
use bootstrap::model::record::RECORD_PATH;
use bootstrap::plan::Plan;

impl Round<'_> {
    /// At most one fault of the machines, which the others can make good, and one of the look.
    pub fn strike(&mut self, command: &Command) {
        let (world, random) = (&mut self.story.world, &mut self.story.random);
        let set_up = world.machines.iter().filter(|(_, it)| it.files.contains_key(RECORD_PATH));
        let names = Vec::from_iter(set_up.map(|(name, _)| name.clone()));
        let members = Vec::from_iter(world.healthy(Etcd).into_iter().map(String::from));
        let (name, member) = (random.pick(&names), random.pick(&members));
        let has_spares = members.len() >= 3;
        let fault = match (command, random.below(10)) {
            (Command::Survivor(survivor), _) => {
                members.iter().filter(|it| *it != survivor).for_each(|it| world.lose_etcd_data(it));
                "all other members lose their data".into()
            }
            (_, 0..3) => world.drift(random),
            (_, 3) => {
                world.power_off(&name);
                world.wait();
                format!("{name} is off")
            }
            (_, 4) if has_spares => {
                world.corrupt_etcd_data(&member);
                format!("the data on {member} is corrupt")
            }
            (_, 5) if has_spares || !members.contains(&name) && !name.starts_with("cp") => {
                let is_last_server = world.healthy(ApiServer) == [&name];
                (!is_last_server).then(|| world.reinstall(&name));
                format!("{name} is reinstalled: {}", !is_last_server)
            }
            _ => "the machines are well".into(),
        };
        // The machines that a restore cannot see must not be running: nothing could stop them.
        let may_hide = !command.replaces_data();
        let misses = |names: &[String], component| {
            Vec::from_iter(names.iter().map(|it| Blur::Misses(it.clone(), component)))
        };
        world.blurs = match random.below(12) {
            0 | 1 if may_hide => vec![Blur::Sick(random.pick(&names))],
            2 => misses(&[member], Etcd),
            3 | 4 => misses(&members, Etcd),
            5 => misses(&[random.pick(&names)], ApiServer),
            6 => [misses(&names, ApiServer), vec![Blur::SlowApi]].concat(),
            7 => vec![Blur::SlowApi],
            8 => vec![Blur::WebhookOutage],
            _ => Vec::new(),
        };
        let line = format!("{fault}; {:?}", world.blurs);
        self.tell(line);
    }

    pub fn interruption(&mut self, plan: &Plan) -> Option<Interruption> {
        let random = &mut self.story.random;
        let operations: usize = plan.steps().map(|(_, step)| step.operations.len()).sum();
        let cut = random.pick(&[Cut::Operator, Cut::Scripts, Cut::Power]);
        Some(Interruption { after: random.below(operations + 1), cut }).filter(|_| random.one_in(3))
    }

    pub fn heal(&mut self) {
        let world = &mut self.story.world;
        world.blurs.clear();
        let off = world.machines.iter().filter(|(_, it)| it.off);
        Vec::from_iter(off.map(|(name, _)| name.clone())).iter().for_each(|it| world.power_on(it));
        world.wait();
    }
}
