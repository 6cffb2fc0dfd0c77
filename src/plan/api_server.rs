//! The API servers: one rollout, or one for each pass in which encryption at rest changes.

use super::encryption::{Pass, Transition};
use super::planner::{NodeView, Planner};
use super::pods::{self, Ready, TOPIC};
use super::records::write_own;
use super::rollout::PendingStep;
use super::{Action, Class, Content, Detail, Disruption, Edge, Kind, Operation, Step, StepId};
use crate::base::diagnostic::Diagnostic;
use crate::desired::Component::ApiServer;
use crate::desired::{Mode, kubeadm};
use crate::k8s::encryption::{EncryptionConfig, FLAG};
use crate::k8s::flags::FlagEdits;
use crate::model::record::REWRITTEN_PATH;

impl<'a> Planner<'a> {
    pub(super) fn api_servers(&mut self, etcd: &Ready<'a>) -> Result<Ready<'a>, Diagnostic> {
        let transition = self.encryption()?;
        let keys = self.encryption_keys(&transition);
        let settled: Pass<'a> = self
            .control_plane()
            .iter()
            .map(|site| (site.name, transition.settled.clone()))
            .collect();
        let mut rollout = Rollout { ready: etcd.clone(), previous: None, finished: None, keys };
        for pass in &transition.before_rewrite {
            self.api_pass(&mut rollout, pass, true);
        }
        if !transition.rewrite.is_empty() {
            let mut step = Step::through(self.api_host(), TOPIC, "rewrite the stored objects")
                .because("encryption at rest changes");
            step.change(
                Action::Update,
                format!("all {}", transition.rewrite.join(", ")),
                Detail::None,
            );
            let rewrite = self.add(
                step.doing(Operation::RewriteObjects(transition.rewrite.clone())),
                rollout.finished,
            );
            self.link(self.lane, rewrite, Edge::After);
            rollout.finished = Some(rewrite);
            if transition.settled.is_some() && !self.plan.first_install {
                rollout.finished = Some(self.purge_old_revisions(rewrite));
            }
        }
        if transition.settled.is_some() || !transition.rewrite.is_empty() {
            self.mark_rewritten(&transition, &mut rollout);
        }
        self.api_pass(&mut rollout, &settled, false);
        if transition.settled.is_none() {
            self.drop_encryption_files(&transition, rollout.finished);
        }
        Ok(rollout.ready)
    }

    fn api_pass(&mut self, rollout: &mut Rollout<'a>, pass: &Pass<'a>, unsettling: bool) {
        let mut turns = Vec::new();
        for site in self.control_plane() {
            let form = pass[site.name].as_ref();
            let mut turn = match &rollout.previous {
                None => self.first_api_turn(site, form),
                Some(previous) if previous[site.name].as_ref() != form => {
                    self.later_api_turn(site, form)
                }
                Some(_) => continue,
            };
            let path = kubeadm::encryption_path(self.cluster);
            if turn.step.written().any(|written| written == path) {
                turn.wait_for(rollout.keys.clone(), Edge::Needs);
            }
            if unsettling && !turn.step.is_empty() {
                turn.step.operations.insert(0, Operation::Remove { path: REWRITTEN_PATH.into() });
            }
            if rollout.previous.is_some() {
                turn.wait_for(rollout.finished, Edge::Needs);
            }
            turns.push(turn);
        }

        let ready = self.roll_pods(ApiServer, turns, &rollout.ready);
        rollout.finished = self.join(ready.values().copied().chain(rollout.finished), Edge::Needs);
        rollout.ready.extend(ready);
        rollout.previous = Some(pass.clone());
    }

    /// Takes the server from the state in which it was seen.
    fn first_api_turn(
        &self,
        site: NodeView<'a>,
        form: Option<&EncryptionConfig>,
    ) -> PendingStep<'a> {
        let (state, path) = (site.state, kubeadm::encryption_path(self.cluster));
        let mut step = Self::pod_step(site, ApiServer);
        let current = state
            .text(&path)
            .and_then(|text| EncryptionConfig::parse(text).ok())
            .map(|(form, _)| form);
        match form {
            Some(form) if current.as_ref() != Some(form) => {
                write_form(&mut step, site, &path, form)
            }
            Some(_) => step.ensure_mode(state, &path, Mode::PRIVATE),
            None => {}
        }
        let stale = form.is_some()
            && state.pods.get(&ApiServer).is_some_and(|at| state.is_newer(&path, *at));
        let restart = stale.then(|| format!("{ApiServer} runs with an older {path}"));
        self.pod_turn(site, ApiServer, flags(form), step, restart.as_deref())
    }

    /// Takes the server from the state in which the pass before has left it: current and healthy.
    fn later_api_turn(
        &self,
        site: NodeView<'a>,
        form: Option<&EncryptionConfig>,
    ) -> PendingStep<'a> {
        let path = kubeadm::encryption_path(self.cluster);
        let mut step = Step::on(
            site.name,
            TOPIC,
            format!("restart {ApiServer} for the next pass of encryption"),
        );
        match form {
            Some(form) => write_form(&mut step, site, &path, form),
            None => step.change(
                Action::Update,
                ApiServer.manifest_path(self.cluster),
                Detail::Notes(vec![format!("without --{FLAG}")]),
            ),
        }
        step.changes.iter_mut().for_each(|change| change.action = Action::Update);
        step.reasons = vec!["encryption at rest changes".into()];
        step.change(Action::Restart, format!("pod {ApiServer}"), Detail::None);
        step.operations.extend([
            Operation::StopPod(ApiServer),
            self.write_manifest(site, ApiServer, flags(form)),
        ]);
        step.expect_anything();
        step.disruption = Some(Disruption { class: Class::ApiServer, repair: false });
        step.undo = Some(pods::undo(&step, ApiServer));
        PendingStep {
            site,
            step,
            after: self.progress[site.name]
                .render
                .map(|render| (render, Edge::Needs))
                .into_iter()
                .collect(),
        }
    }

    fn encryption_keys(&mut self, transition: &Transition<'a>) -> Vec<StepId> {
        let load = Operation::LoadKeys { path: kubeadm::encryption_path(self.cluster) };
        let loads = transition.key_holders.iter().map(|holder| {
            Step::through(holder, TOPIC, "read the encryption keys").doing(load.clone())
        });
        let create = transition.new_key.clone().map(|key| {
            Step::local(TOPIC, "create an encryption key").doing(Operation::CreateKey(key))
        });
        let support =
            |step: Step| self.add(step.kind(Kind::Support).because("an API server needs them"), []);
        loads.chain(create).map(support).collect()
    }

    fn mark_rewritten(&mut self, transition: &Transition<'a>, rollout: &mut Rollout<'a>) {
        let rewritten = !transition.rewrite.is_empty();
        let mut marks = Vec::from_iter(rollout.finished);
        for site in self.control_plane() {
            if rewritten || site.state.text(REWRITTEN_PATH) != Some(&transition.marker) {
                let step =
                    Step::on(site.name, TOPIC, "record how the stored objects are encrypted")
                        .kind(Kind::Record);
                let step = step
                    .because("no other key is needed any more")
                    .doing(write_own(REWRITTEN_PATH, transition.marker.clone()));
                marks.push(self.add(step, rollout.finished));
            }
        }
        rollout.finished = self.join(marks, Edge::Needs);
    }

    fn drop_encryption_files(&mut self, transition: &Transition<'a>, unused: Option<StepId>) {
        let path = kubeadm::encryption_path(self.cluster);
        for site in self.control_plane() {
            if !transition.rewrite.is_empty() || site.state.files.contains_key(&path) {
                let mut step = Step::on(site.name, TOPIC, "remove the encryption keys")
                    .because("nothing is encrypted any more");
                step.remove(&path);
                self.add(step.doing(Operation::Remove { path: REWRITTEN_PATH.into() }), unused);
            }
        }
    }
}

struct Rollout<'a> {
    /// What each node's next step follows: its etcd member, or its last restart.
    ready: Ready<'a>,
    previous: Option<Pass<'a>>,
    /// Passes once the last pass is complete on every node.
    finished: Option<StepId>,
    /// The steps that output the keys.
    keys: Vec<StepId>,
}

fn flags(form: Option<&EncryptionConfig>) -> FlagEdits {
    FlagEdits(form.is_none().then(|| (FLAG.into(), None)).into_iter().collect())
}

fn write_form(step: &mut Step, site: NodeView<'_>, path: &str, form: &EncryptionConfig) {
    step.write(
        site.state,
        path,
        Mode::PRIVATE,
        Content::Encryption(form.clone()),
        Detail::Notes(form.describe()),
    );
}
