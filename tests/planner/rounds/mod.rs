//! Any command with any fault, round after round on one cluster.
//!
//! The simulation asserts after each operation that quorum stands, that the control plane's nodes take
//! turns, that all stored objects can be read by the version that runs, and that nothing is lost that
//! is not bootstrap's. Each round then ends with the faults gone and the operator doing what the
//! messages say, after which the cluster must be whole and the plan empty.

mod commands;
mod faults;

use bootstrap::desired::Component;
use bootstrap::plan::Scope;
use serde_json::json;

use self::commands::{Command, Ending};
use crate::blueprint::Blueprint;
use crate::properties::{Story, for_seeds};
use crate::sim::Survey;

const ROUNDS_A_SEED: usize = 25;
const VERSIONS: [&str; 3] = ["1.33.4", "1.34.3", "1.35.0"];

#[test]
fn a_few_hundred_rounds() {
    for_seeds(0..8, play);
}

#[test]
#[ignore = "a part of the slower suite"]
fn ten_thousand_rounds() {
    for_seeds(0..(10_000 / ROUNDS_A_SEED) as u64, play);
}

struct Round<'s> {
    story: &'s mut Story,
    inventory: Blueprint,
}

fn play(story: &mut Story) {
    story.world.is_furnished = true;
    let mut inventory = story.inventory(None).with("kube_version", json!(VERSIONS[0]));
    if story.random.one_in(16) {
        inventory.workers = 20;
    }
    let mut round = Round { story, inventory };
    round.converge();
    for number in 0..ROUNDS_A_SEED {
        round.tell(format!("ROUND {number}"));
        round.play();
    }
}

impl Round<'_> {
    fn tell(&mut self, line: String) {
        self.story.told.push(line);
    }

    fn play(&mut self) {
        let before = self.inventory.clone();
        let command = self.choose_command();
        self.strike(&command);
        let mut ending = self.attempt(&command, true);
        self.heal();
        // These say "run it again". An apply is no way to finish them.
        if ending == Ending::Unfinished && command.must_be_repeated() {
            ending = (0..3)
                .map(|_| self.attempt(&command, false))
                .find(|it| *it != Ending::Unfinished)
                .expect("it never ends");
        }
        match command {
            _ if ending == Ending::Refused && command.must_be_repeated() && self.runs(&before) => {
                self.inventory = before
            }
            Command::Remove { names, smaller } if ending == Ending::Done => {
                // The runbook has the operator wipe a machine that was removed in its absence.
                names.iter().for_each(|name| self.story.world.reinstall(name));
                self.inventory = smaller
            }
            _ => {}
        }
        self.converge();
    }

    /// Whether the data is still that of this inventory's version.
    fn runs(&self, inventory: &Blueprint) -> bool {
        let version = self.story.world.api.written_by.as_ref();
        version.is_none_or(|it| it.to_string() == inventory.variables["all"]["kube_version"])
    }

    fn survey(&mut self) -> Survey {
        self.story.world.survey(&self.inventory.yaml()).unwrap_or_else(|it| panic!("{it}"))
    }

    /// A repair may have to wait for another one, so this takes a few applies at most.
    fn converge(&mut self) {
        for _ in 0..6 {
            let survey = self.survey();
            match survey.plan(&Scope::default()) {
                Ok(plan) if plan.steps().next().is_none() && !plan.held_back => {
                    return self.assert_whole(&survey);
                }
                Ok(plan) if !self.follow(&plan.notices.join("\n")) => {
                    self.story
                        .told
                        .extend(plan.notices.iter().filter(|it| it.starts_with("Held")).cloned());
                    self.story.run(&survey, &plan, None);
                }
                Ok(_) => {}
                Err(refusal) => {
                    assert!(self.follow(&refusal.to_string()), "there is no way on from: {refusal}")
                }
            }
        }
        panic!("it does not converge");
    }

    /// Does what the message advises, if it advises anything.
    fn follow(&mut self, message: &str) -> bool {
        let names = Vec::from_iter(self.story.world.machines.keys().cloned());
        let named = |words: &str| {
            names.iter().find(|it| message.contains(&words.replace("NODE", it))).cloned()
        };
        let survivor = names.iter().find(|it| {
            let machine = &self.story.world.machines[*it];
            machine.etcd_data.is_some() && !machine.is_corrupt
        });
        if let Some(name) = named("`bootstrap replace-member NODE`") {
            self.attempt(&Command::Replace(name), false);
        } else if let Some(name) = named("`bootstrap remove-node NODE`") {
            let smaller = self.inventory.clone();
            self.attempt(&Command::Remove { names: vec![name], smaller }, false);
        } else if let Some(name) = named("NODE was offline during the restore") {
            self.story.world.lose_etcd_data(&name);
        } else if message.contains("revert the inventory to the running versions") {
            let running = self.story.world.api.written_by.as_ref().expect("nothing runs");
            self.inventory = self.inventory.with("kube_version", json!(running.to_string()));
        } else if message.contains("`bootstrap restore")
            && !self.story.world.has_quorum()
            && self.is_beyond_apply()
        {
            self.attempt(&Command::Survivor(survivor.expect("all data is lost").clone()), false);
        } else {
            return false;
        }
        self.tell(format!("  followed: {message}"));
        true
    }

    fn is_beyond_apply(&self) -> bool {
        let world = &self.story.world;
        let has_data =
            |id| world.machines.values().any(|it| it.etcd_data == Some(id) && !it.is_corrupt);
        2 * world.voters().filter(|voter| has_data(voter.id)).count() <= world.voters().count()
    }

    /// An empty plan alone would not show a planner that overlooks something.
    fn assert_whole(&self, survey: &Survey) {
        let (cluster, world) = (&survey.desired.cluster, &self.story.world);
        assert_eq!(world.members().len(), cluster.etcd_nodes().count());
        assert_eq!(world.healthy(Component::Etcd).len(), cluster.etcd_nodes().count());
        for component in &Component::ALL[1..] {
            assert_eq!(
                world.healthy(*component).len(),
                self.inventory.control_plane,
                "{component}"
            );
        }
        assert_eq!(world.api.written_by.as_ref(), Some(&cluster.kube_version));
        for node in cluster.kubernetes_nodes() {
            assert!(
                world.api.nodes[&node.name].ready && !world.api.nodes[&node.name].drained,
                "{}",
                node.name
            );
        }
        if !self.inventory.variables["all"].contains_key("site_role") {
            cluster.nodes.keys().for_each(|name| world.assert_as_found(name));
        }
    }
}
