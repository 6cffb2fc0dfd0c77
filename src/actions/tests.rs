//! What a run asks and reports, with a host that is a closed port and steps that do nothing.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::SystemTime;

use anyhow::Result;
use futures::future::LocalBoxFuture;
use tokio::net::TcpSocket;

use super::common::run::Run;
use super::{
    Access, CniSwitch, Event, Interrupt, Outcome, Project, Proposal, RunOptions, Selection, Ui,
};
use crate::artifacts::Cache;
use crate::desired::Desired;
use crate::inventory::Sources;
use crate::model::Facts;
use crate::plan::{Plan, Step};
use crate::remote::ssh::Arguments;
use crate::spec;
use crate::state::{Observed, Survey};

/// A project, and a `Ui` that records its calls.
struct Fixture {
    project: Project,
    answer: Option<bool>,
    interrupt: Interrupt,
    calls: RefCell<Vec<&'static str>>,
    directory: tempfile::TempDir,
    _closed_port: TcpSocket,
}

impl Fixture {
    fn new(answer: Option<bool>) -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let port = socket.local_addr().unwrap().port();
        let inventory = format!(
            "all:
  vars: {{kube_network_plugin: bridge, kube_proxy_mode: iptables, enable_nodelocaldns: false}}
  hosts:
    cp1: {{ansible_host: 127.0.0.1, ansible_port: {port}, ip: 192.0.2.11}}
  children:
    kube_control_plane: {{hosts: {{cp1: }}}}
    etcd: {{hosts: {{cp1: }}}}
    kube_node: {{hosts: {{cp1: }}}}
"
        );
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("inventory.yaml");
        std::fs::write(&path, inventory).unwrap();
        let project = Project::load(&Sources { paths: vec![path], ..Sources::default() }).unwrap();
        let (interrupt, calls) = Default::default();
        Self { project, answer, interrupt, calls, directory, _closed_port: socket }
    }

    fn survey(&self) -> Survey {
        let facts = Facts {
            os_id: "debian".into(),
            os_version: "13".into(),
            machine: "x86_64".into(),
            addresses: vec![("eth0".into(), "192.0.2.11/24".parse().unwrap())],
            mtus: vec![("eth0".into(), 1500)],
            ..Facts::default()
        };
        let cluster = spec::cluster(&self.project.inventory, &[("cp1".into(), facts)].into());
        let (nodes, unreachable) = (BTreeMap::new(), BTreeMap::new());
        Survey {
            desired: Desired::new(cluster.unwrap()).unwrap(),
            observed: Observed { now: SystemTime::now(), nodes, unreachable, api: None },
        }
    }

    /// Runs a hazardous plan twice, as a restore runs two. Returns the calls after connecting.
    async fn run_twice(&self, options: RunOptions) -> (Result<Outcome, String>, String) {
        let (survey, mut plan) = (self.survey(), Plan::default());
        plan.graph.add_node(Step { hazard: Some("destroys data"), ..Step::local("etcd", "wipe") });
        let result = Run::locked("test", &self.project, &options, self, async |run| {
            self.calls.take();
            run.execute(&survey, &plan).await?;
            Ok(run.execute(&survey, &plan).await?.outcome)
        });
        (result.await.map_err(|error| error.to_string()), self.calls())
    }

    fn record(&self, call: &'static str) {
        self.calls.borrow_mut().push(call);
    }

    fn calls(&self) -> String {
        self.calls.take().join(" ")
    }
}

impl Ui for Fixture {
    fn access(&self) -> Result<Access> {
        self.record("access");
        Ok(Access { arguments: Arguments::parse("-F /dev/null").unwrap(), ..Access::default() })
    }

    fn interrupt(&self) -> Result<Interrupt> {
        self.record("interrupt");
        Ok(self.interrupt.clone())
    }

    fn show_plan(&self, _: Proposal<'_>) -> Result<()> {
        self.record("show");
        Ok(())
    }

    fn is_interactive(&self) -> bool {
        self.answer.is_some()
    }

    fn confirm(&self) -> LocalBoxFuture<'_, Result<bool>> {
        self.record("confirm");
        Box::pin(async { Ok(self.answer == Some(true)) })
    }

    fn report(&self, event: Event<'_>) {
        match event {
            Event::Connecting => self.record("connecting"),
            Event::Unreachable(nodes) if nodes.contains_key("cp1") => self.record("unreachable"),
            Event::PlanStarted(_) => self.record("start"),
            Event::Summary { tally, .. } if tally.is_complete() => self.record("done"),
            _ => {}
        }
    }

    fn cache(&self) -> Result<Cache> {
        Ok(Cache::at(self.directory.path().join("cache")))
    }
}

#[tokio::test]
async fn a_hazardous_plan_runs_only_with_consent_which_is_asked_for_once() {
    let ask = RunOptions::default;
    let (result, calls) = Fixture::new(None).run_twice(ask()).await;
    assert!(result.unwrap_err().starts_with("this plan destroys data"));
    assert_eq!(calls, "show");

    let (result, calls) = Fixture::new(Some(false)).run_twice(ask()).await;
    assert_eq!(result.unwrap_err(), "not confirmed; nothing was changed");
    assert_eq!(calls, "show confirm");

    let confirmed = Fixture::new(Some(true)).run_twice(ask()).await;
    assert_eq!(confirmed, (Ok(Outcome::Success), "show confirm start done show start done".into()));

    let yes = Fixture::new(None).run_twice(RunOptions { yes: true, ..ask() }).await;
    assert_eq!(yes, (Ok(Outcome::Success), "show start done show start done".into()));
}

#[tokio::test]
async fn check_mode_only_shows() {
    let options = RunOptions { check: true, yes: true, ..RunOptions::default() };
    let checked = Fixture::new(Some(true)).run_twice(options).await;
    assert_eq!(checked, (Ok(Outcome::Success), "show show".into()));
}

#[tokio::test]
async fn an_interrupt_before_the_lock_changes_nothing() {
    let (ui, options) = (Fixture::new(None), RunOptions::default());
    ui.interrupt.raise();
    let error = super::apply(&ui.project, &Selection::all(), &options, &ui).await.unwrap_err();
    assert!(error.is::<super::Interrupted>(), "{error}");
    assert_eq!(ui.calls(), "access connecting unreachable interrupt");
}

#[tokio::test]
async fn an_invalid_request_asks_for_no_password() {
    let (ui, options) = (Fixture::new(None), RunOptions::default());
    let switch = super::switch_cni(&ui.project, &CniSwitch::to("weave"), &options, &ui).await;
    assert!(switch.unwrap_err().to_string().contains("weave"));
    assert_eq!(ui.calls(), "");
}

#[tokio::test]
async fn a_node_that_is_being_removed_may_be_unreachable() {
    let (ui, options) = (Fixture::new(None), RunOptions::default());
    let mut survey = ui.survey();
    survey.observed.unreachable.insert("cp1".into(), "timed out".into());
    for (name, expected) in [("CP1", Outcome::Success), ("w1", Outcome::Unreachable)] {
        let names = [name.to_owned()];
        let outcome = Run::locked("test", &ui.project, &options, &ui, async |run| {
            run.may_be_unreachable = &names;
            Ok(run.execute(&survey, &Plan::default()).await?.outcome)
        });
        assert_eq!(outcome.await.unwrap(), expected);
    }
}
