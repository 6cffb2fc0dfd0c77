//! What is made of a survey: `status`, the scope, and a real plan.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use clap::Parser;
use insta::assert_snapshot;

use crate::actions::{Health, Proposal, Selection};
use crate::base::diagnostic::Diagnostic;
use crate::cli::options::ScopeArgs;
use crate::cli::{output, status, terminal};
use crate::desired::{Component, Desired, Mode};
use crate::inventory::Inventory;
use crate::model::Facts;
use crate::plan::{Plan, Scope};
use crate::spec;
use crate::state::{
    ApiState, Contents, EtcdStatus, FileState, Member, Membership, Metadata, NodeObject, NodeState,
    Observed, Survey,
};

const INVENTORY: &str = "
all:
  vars:
    kube_network_plugin: bridge
    kube_proxy_mode: iptables
    enable_nodelocaldns: false
    etcd_deployment_type: kubeadm
    loadbalancer_apiserver: {address: 192.0.2.100, port: 8443}
  hosts:
    cp1: {ip: 192.0.2.11}
    cp2: {ip: 192.0.2.12}
    cp3: {ip: 192.0.2.13}
    W1: {ip: 192.0.2.14}
    outsider:
  children:
    kube_control_plane: {hosts: {cp1: , cp2: , cp3: }}
    etcd: {children: {kube_control_plane: }}
    kube_load_balancer: {children: {kube_control_plane: }}
    kube_node: {hosts: {W1: }}
";

pub fn bare() -> Survey {
    let now = SystemTime::UNIX_EPOCH + Duration::from_secs(1_800_000_000);
    let machine = |(name, number): (&str, u8)| {
        let facts = Facts {
            os_id: "debian".into(),
            os_version: "13".into(),
            machine: "x86_64".into(),
            addresses: vec![("eth0".into(), format!("192.0.2.{number}/24").parse().unwrap())],
            mtus: vec![("eth0".into(), 1500)],
            ..Facts::default()
        };
        (name.to_owned(), facts)
    };
    let facts: BTreeMap<_, _> =
        ["cp1", "cp2", "cp3", "w1"].into_iter().zip(11..).map(machine).collect();
    let inventory = spec::prepare(Inventory::from_yaml(INVENTORY).unwrap()).unwrap();
    let nodes = facts.keys().map(|name| (name.clone(), NodeState::bare(now))).collect();
    Survey {
        desired: Desired::new(spec::cluster(&inventory, &facts).unwrap()).unwrap(),
        observed: Observed { now, nodes, unreachable: BTreeMap::new(), api: None },
    }
}

fn full_plan(survey: &Survey) -> Plan {
    crate::plan::plan(&survey.desired, &survey.observed, &Scope::default()).unwrap()
}

/// cp3 is down, cp2's scheduler fails, and cp1's certificate ends soon.
fn ailing() -> Survey {
    let mut survey = bare();
    let Survey { observed, desired } = &mut survey;
    observed.nodes.remove("cp3");
    observed.unreachable.insert("cp3".into(), "timed out".into());
    let object = |name: &str| {
        let (ready, kubelet_version) = (name != "cp3", "v1.34.3".into());
        (name.to_owned(), NodeObject { ready, kubelet_version, ..NodeObject::default() })
    };
    let nodes = ["cp1", "cp2", "cp3"].map(object).into();
    observed.api = Some(ApiState { nodes, ..ApiState::default() });

    let member = |id: u64| Member {
        id,
        name: format!("cp{id}"),
        peer_url: format!("https://192.0.2.1{id}:2380"),
        learner: false,
        started: true,
    };
    let cp2 = observed.nodes.get_mut("cp2").unwrap();
    cp2.healthy = [Component::Etcd, Component::ApiServer, Component::ControllerManager].into();
    cp2.addresses.push("192.0.2.100".parse().unwrap());
    let members = [9, 3, 2, 1].map(member).into();
    cp2.membership = Some(Membership { cluster_id: 7, leader: 2, members });

    let mut parameters = rcgen::CertificateParams::default();
    parameters.not_after = (observed.now + Duration::from_secs(10 * 86_400)).into();
    let pem = parameters.self_signed(&rcgen::KeyPair::generate().unwrap()).unwrap().pem();
    let metadata = Metadata { mode: Mode::PRIVATE, owner: (0, 0), modified: observed.now };
    let cp1 = observed.nodes.get_mut("cp1").unwrap();
    cp1.healthy = Component::ALL.into();
    let path = format!("{}/apiserver.crt", desired.cluster.paths.cert_dir);
    cp1.files.insert(path, FileState { metadata, content: Some(Contents::new(pem.as_bytes())) });
    survey
}

#[test]
fn status_shows_what_ails_a_cluster_even_if_planning_is_refused() {
    let refusal = Diagnostic::error("two clusters are mixed").hint("take one out");
    let health = Health::new(&ailing(), Err(refusal.into()));
    assert_snapshot!("status", status::page(&health).render(false));
    assert_snapshot!("status_json", output::json(&health));
}

#[test]
fn status_of_bare_nodes_says_that_all_is_to_do() {
    let survey = bare();
    let page = status::page(&Health::new(&survey, Ok(full_plan(&survey)))).render(false);
    for words in ["No API server answers", "No etcd member answers", "on cp1, cp2, cp3, w1"] {
        assert!(page.contains(words), "{page}");
    }
}

#[test]
fn a_real_first_install_lists_every_step_and_can_be_saved_for_later() {
    let mut survey = bare();
    let plan = full_plan(&survey);
    let review = terminal::review(Proposal::new(&plan, &survey));
    let outline = review.page(review.depth(false)).render(false);
    assert!(plan.steps().all(|(_, step)| outline.contains(&step.title)), "{outline}");

    survey.observed.now += Duration::from_secs(3 * 86_400);
    assert_eq!(full_plan(&survey).digest(), plan.digest());
}

#[test]
fn a_limit_selects_nodes_by_their_hosts() {
    #[derive(Parser)]
    struct Line {
        #[command(flatten)]
        scope: ScopeArgs,
    }
    let (inventory, cluster) = (Inventory::from_yaml(INVENTORY).unwrap(), bare().desired.cluster);
    let scope = |line: &str| {
        let line = Line::parse_from(["bootstrap"].into_iter().chain(line.split(' ')));
        Selection::within(&inventory, line.scope.limit.as_deref(), &line.scope.tags)?
            .scope(&cluster)
    };
    let set = |names: [&str; 2]| Some(names.map(String::from).into());
    let narrow = Scope { nodes: set(["cp2", "w1"]), tags: set(["etcd", "pki"]) };
    assert_eq!(scope("-l kube_node,cp2 -t etcd,pki -t etcd").unwrap(), narrow);
    assert_eq!(scope("-l all -t all").unwrap(), Scope::default());
    assert!(scope("-l outsider").unwrap_err().to_string().contains("is in the cluster"));
}

#[test]
fn status_warns_before_etcd_is_full_and_says_when_it_is() {
    let page = |size: u64, out_of_space| {
        let (mut survey, version) = (ailing(), semver::Version::new(3, 6, 0));
        let status = EtcdStatus { version, size: size << 20, in_use: 100 << 20, out_of_space };
        survey.observed.nodes.get_mut("cp2").unwrap().etcd_status = Some(status);
        status::page(&Health::new(&survey, Err(Diagnostic::error("").into()))).render(false)
    };
    assert!(!page(1000, false).contains("defrag"));
    for (page, words) in [(page(1900, false), "near its quota"), (page(2048, true), "NOSPACE")] {
        assert!(page.contains(words) && page.contains("fix: `bootstrap defrag`"), "{page}");
    }
}
