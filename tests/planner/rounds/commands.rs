//! Every command that changes a cluster, as the command line carries it out.

use std::time::Duration;

use serde_json::json;

use super::{Round, VERSIONS};
use crate::blueprint::{Blueprint, Topology};
use crate::sim::Survey;
use crate::support::{limit, tags};
use bootstrap::base::diagnostic::{Diagnostic, Diagnostics};
use bootstrap::desired::Component::Etcd;
use bootstrap::k8s::object::ObjectId;
use bootstrap::model::SigningKey;
use bootstrap::plan::{self, Operation, Origin, Plan, Reboot, Recovery, Scope};

const SNAPSHOT: &str = "/var/backups/etcd.db";

#[derive(Debug)]
pub enum Command {
    Apply(Scope),
    RenewCertificates,
    RotateEncryptionKey,
    /// The next plan of a rotation, so that other commands come between its passes.
    Rotate,
    Reboot(Option<String>),
    Defrag,
    Replace(String),
    Remove {
        names: Vec<String>,
        smaller: Blueprint,
    },
    Reset,
    /// A backup, and a snapshot on this node.
    Save(String),
    Backup,
    Snapshot(String),
    Survivor(String),
    Rollback,
}

#[derive(Debug, PartialEq)]
pub enum Ending {
    Refused,
    Unfinished,
    Done,
}

impl Command {
    pub fn replaces_data(&self) -> bool {
        matches!(self, Self::Backup | Self::Snapshot(_) | Self::Survivor(_) | Self::Rollback)
    }

    pub fn must_be_repeated(&self) -> bool {
        self.replaces_data() || matches!(self, Self::Remove { .. } | Self::Reset)
    }
}

impl Round<'_> {
    /// Also edits the inventory, as the command needs it or as a careless operator would.
    pub fn choose_command(&mut self) -> Command {
        let members = Vec::from_iter(self.story.world.healthy(Etcd).into_iter().map(String::from));
        let member = self.story.random.pick(&members);
        let version = VERSIONS
            .iter()
            .position(|it| self.inventory.variables["all"]["kube_version"] == *it)
            .unwrap();
        match self.story.random.below(24) {
            _ if self.story.world.is_rotating() && self.story.random.one_in(2) => Command::Rotate,
            0..6 => self.change(),
            6 | 7 => {
                self.set_version(VERSIONS[(version + 1).min(2)]);
                if self.story.random.one_in(2) {
                    self.change()
                } else {
                    Command::Apply(Scope::default())
                }
            }
            8 if self.inventory.variables["all"].contains_key("kube_encrypt_secret_data") => {
                Command::RotateEncryptionKey
            }
            8 => Command::Apply(Scope::default()),
            9 if self.story.random.one_in(2) => Command::Rotate,
            9 => Command::RenewCertificates,
            10 => Command::Reboot(self.story.random.one_in(2).then_some(member)),
            11 => Command::Defrag,
            12 => Command::Replace(member),
            13 | 14 => self.removal(),
            15 if self.story.random.one_in(3) => Command::Reset,
            15..18 => Command::Save(members[0].clone()),
            18 => {
                let version = self
                    .story
                    .world
                    .backup
                    .as_ref()
                    .map(|(index, _)| index.kube_version.to_string());
                version.filter(|_| !self.story.random.one_in(3)).inspect(|it| self.set_version(it));
                Command::Backup
            }
            19 | 20 => {
                let version =
                    self.story.world.summary(&members[0], SNAPSHOT).and_then(|it| it.kubernetes);
                version
                    .filter(|_| self.story.random.one_in(2))
                    .inspect(|it| self.set_version(&it.to_string()));
                Command::Snapshot(members[0].clone())
            }
            21 if members.len() > 1 => Command::Survivor(member),
            _ => {
                self.set_version(VERSIONS[version.saturating_sub(1)]);
                Command::Rollback
            }
        }
    }

    fn set_version(&mut self, version: &str) {
        self.tell(format!("kube_version: {version}"));
        self.inventory = self.inventory.with("kube_version", json!(version));
    }

    fn change(&mut self) -> Command {
        self.inventory = self.story.inventory(Some(&self.inventory));
        let (variables, random) =
            (self.inventory.variables.get_mut("all").unwrap(), &mut self.story.random);
        let switches = [
            ("site_role", true),
            ("kube_api_anonymous_auth", false),
            ("remove_anonymous_access", true),
            ("kubelet_rotate_server_certificates", true),
        ];
        for (name, value) in switches {
            if random.one_in(4) && variables.shift_remove(name).is_none() {
                variables.insert(name.into(), value.into());
            }
        }
        let names = Vec::from_iter(
            self.story.world.machines.keys().filter(|_| random.one_in(2)).map(String::as_str),
        );
        let newest = format!("w{}", self.inventory.workers);
        let tag =
            random.pick(&["etcd", "control-plane", "node", "containerd", "pki", "apps", "cleanup"]);
        let scopes = [limit(&names), limit(&[&newest]), tags(&[tag])];
        Command::Apply(if random.one_in(4) { random.pick(&scopes) } else { Scope::default() })
    }

    /// The last hosts of a kind, so that the others keep their names.
    fn removal(&mut self) -> Command {
        let mut smaller = self.inventory.clone();
        let (stem, count, leaving) = match (&mut smaller.topology, self.story.random.below(3)) {
            (Topology::Apart(members), 0) => ("etcd", members, 2),
            (Topology::Apart(_), 1) => ("cp", &mut smaller.control_plane, 1),
            (_, 0 | 1) => ("cp", &mut smaller.control_plane, 2),
            _ => ("w", &mut smaller.workers, 1),
        };
        if *count <= leaving {
            return Command::Defrag;
        }
        *count -= leaving;
        let names = (1..=leaving).map(|it| format!("{stem}{}", *count + it)).collect();
        Command::Remove { names, smaller }
    }

    pub fn attempt(&mut self, command: &Command, may_be_cut: bool) -> Ending {
        self.tell(format!("{command:?}").chars().take(90).collect());
        let (survey, plan) = match self.plan(command) {
            Ok(planned) => planned,
            Err(refusal) => {
                assert!(!refusal.to_string().contains("a bug"), "{refusal}");
                self.tell(format!("  refused: {refusal}"));
                return Ending::Refused;
            }
        };
        let deleted = plan.steps().flat_map(|(_, step)| &step.operations).flat_map(|it| match it {
            Operation::DeleteObjects(ids) => &ids[..],
            _ => &[],
        });
        let wanted = Vec::from_iter(survey.desired.objects().map(ObjectId::of));
        assert_eq!(
            deleted.into_iter().find(|id| wanted.contains(id)),
            None,
            "a wanted object is deleted"
        );

        let cut = self.interruption(&plan).filter(|_| may_be_cut);
        let outcome = self.story.run(&survey, &plan, cut);
        let is_partial =
            matches!(command, Command::Reset) && !survey.observed.unreachable.is_empty();
        if outcome.started.len() < plan.steps().filter(|(_, it)| !it.is_empty()).count()
            || cut.is_some()
            || !outcome.failures.is_empty()
            || is_partial
        {
            return Ending::Unfinished;
        }
        if command.replaces_data() {
            let survey = self.survey();
            let plan = plan::plan_after_restore(&survey.desired, &survey.observed);
            let plan = plan.unwrap_or_else(|it| panic!("a stopped cluster is refused: {it}"));
            let cut = self.interruption(&plan).filter(|_| may_be_cut);
            self.story.run(&survey, &plan, cut);
        } else if let Command::Reset = command {
            self.story.world.backup = None;
            survey.observed.nodes.keys().for_each(|name| self.story.world.assert_as_found(name));
        }
        Ending::Done
    }

    fn plan(&mut self, command: &Command) -> Result<(Survey, Plan), Diagnostics> {
        let world = &mut self.story.world;
        let backup = world
            .backup
            .as_ref()
            .map(|(index, _)| index.clone())
            .filter(|_| matches!(command, Command::Backup));
        let recall = |facts: &mut _| backup.iter().for_each(|index| index.recall(facts));
        let mut survey = world.survey_assuming(&self.inventory.yaml(), recall)?;
        survey.desired.cluster.certificates.renew_now =
            matches!(command, Command::RenewCertificates);
        let Survey { desired, observed } = &survey;
        let nothing = || Diagnostic::error("there is nothing to restore");
        let plan = match command {
            Command::Apply(scope) => survey.plan(scope)?,
            Command::RenewCertificates => survey.plan(&Scope::default())?,
            Command::Reboot(only) => {
                let reboot = Reboot { command: "true".into(), patience: Duration::from_secs(1) };
                plan::reboots(
                    desired,
                    observed,
                    only.clone().map(|it| [it].into()).as_ref(),
                    &reboot,
                )?
            }
            Command::RotateEncryptionKey => plan::encryption_key_rotation(desired, observed)?,
            Command::Rotate => match plan::begin_rotation(desired, observed, &SigningKey::ALL)? {
                Some(plan) => plan,
                None => plan::continue_rotation(desired, observed, &SigningKey::ALL)?.0,
            },
            Command::Defrag => plan::defragmentation(desired, observed)?,
            Command::Replace(name) => {
                plan::member_replacement(desired, observed, std::slice::from_ref(name))?
            }
            Command::Remove { names, .. } => plan::removal(desired, observed, names)?,
            Command::Reset => plan::reset(desired, observed)?,
            Command::Save(name) => {
                world.take_backup(&survey);
                let _ = world.save_snapshot(name, SNAPSHOT);
                Plan::default()
            }
            Command::Backup => plan::restore(
                desired,
                observed,
                Origin::Backup(backup.as_ref().ok_or_else(nothing)?),
            )?,
            Command::Snapshot(node) => {
                plan::restore(desired, observed, Origin::Snapshot { node, path: SNAPSHOT })?
            }
            Command::Survivor(node) => plan::restore(desired, observed, Origin::Survivor(node))?,
            Command::Rollback => plan::rollback(desired, observed)?,
        };
        for (_, step) in plan.steps().filter(|_| !matches!(command, Command::Survivor(_))) {
            if let [Operation::Recovery(Recovery::FetchSnapshot { path })] = &step.operations[..] {
                let summary =
                    world.summary(step.host.as_ref().unwrap(), path).ok_or_else(nothing)?;
                plan::check_snapshot(desired, observed, &summary)?;
            }
        }
        Ok((survey, plan))
    }
}
