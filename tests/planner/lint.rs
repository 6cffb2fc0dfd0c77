//! Each test breaks a good plan, or the state that it was made for, and sees the linter object.

use bootstrap::desired::Component::{ApiServer, Etcd};
use bootstrap::desired::Mode;
use bootstrap::model::SigningKey;
use bootstrap::model::record::{RECORD_PATH, SERVED_PATH};
use bootstrap::plan::{Content, Edge, Operation, Plan, Scope, Step, StepId, lint};
use bootstrap::state::{Member, Membership};
use serde_json::{Value, json};

use crate::blueprint::{Blueprint, Topology, VIRTUAL_ADDRESS};
use crate::sim::{Survey, World};
use crate::support::{assert_says, external, stacked};

struct Case {
    survey: Survey,
    good: Plan,
}

impl Case {
    fn new((mut world, blueprint): (World, Blueprint)) -> Self {
        let survey = world.survey(&blueprint.yaml()).unwrap();
        Self { good: survey.plan(&Scope::default()).unwrap(), survey }
    }

    fn install() -> Self {
        Self::new((World::default(), Blueprint::new(Topology::Stacked, 3, 1)))
    }

    fn change((world, blueprint): (World, Blueprint), variable: &str, value: Value) -> Self {
        Self::new((world, blueprint.with(variable, value)))
    }

    fn growth() -> Self {
        let (world, blueprint) = stacked();
        Self::new((world, Blueprint { control_plane: 5, ..blueprint }))
    }

    #[track_caller]
    fn finds(&self, fault: &str, spoil: impl FnOnce(&mut Plan)) {
        let mut plan = self.good.clone();
        spoil(&mut plan);
        assert_says(lint(&plan, &self.survey.desired, &self.survey.observed).unwrap_err(), fault);
    }

    fn edit_members(&mut self, edit: impl Fn(&mut Membership)) {
        let states = self.survey.observed.nodes.values_mut();
        states.filter_map(|state| state.membership.as_mut()).for_each(edit);
    }
}

#[track_caller]
fn find(plan: &Plan, label: &str) -> StepId {
    let mut steps = plan.steps();
    steps.find(|(_, it)| it.label().starts_with(label)).expect("a step with this label").0
}

/// Lets the step start at once.
fn unchain(label: &str) -> impl FnOnce(&mut Plan) {
    move |plan| {
        let id = find(plan, label);
        plan.graph.retain_edges(|graph, edge| graph.edge_endpoints(edge).unwrap().1 != id);
    }
}

/// Takes out every operation whose name starts so.
fn without(name: &str) -> impl FnOnce(&mut Plan) {
    move |plan| {
        for step in plan.graph.node_weights_mut() {
            step.operations.retain(|operation| !format!("{operation:?}").starts_with(name));
        }
    }
}

fn adding(node: &str, operation: Operation) -> impl FnOnce(&mut Plan) {
    let step = Step::on(node, "", "meddle").doing(Operation::SnapshotEtcd).doing(operation);
    move |plan| _ = plan.graph.add_node(step)
}

#[test]
fn a_cycle() {
    Case::install().finds("waits for itself", |plan| {
        let (first, last) = (find(plan, "cp1: start etcd"), find(plan, "cp1: wait for etcd"));
        plan.graph.add_edge(last, first, Edge::After);
    });
}

#[test]
fn a_reference_without_an_earlier_producer() {
    let case = Case::install();
    case.finds("uses the cluster CA, which no earlier", unchain("w1: issue certificates"));
    case.finds("uses the download", without("Download"));
    case.finds("uses the upload of kubelet", without("Upload"));
    case.finds("uses kubeadm's manifests", without("RenderManifests"));
    let case = Case::change(stacked(), "kube_encrypt_secret_data", json!(true));
    case.finds("uses the encryption key key1", without("CreateKey"));
}

#[test]
fn a_step_on_a_node_that_does_not_answer() {
    let mut case = Case::install();
    case.survey.observed.nodes.remove("w1");
    case.finds("needs w1, which is unreachable", |_| {});
}

#[test]
fn founding_or_creating_what_may_exist() {
    let mut case = Case::install();
    let marker = stacked().0.machines["cp1"].files[RECORD_PATH].clone();
    let files = &mut case.survey.observed.nodes.get_mut("cp2").unwrap().files;
    files.insert(SERVED_PATH.into(), marker);
    case.finds(
        "starts etcd as a new cluster, though the nodes already belong to a cluster",
        |_| {},
    );
    case.finds("creates the etcd CA, though the nodes already belong to a cluster", |_| {});

    let (mut world, blueprint) = stacked();
    world.power_off("cp3");
    let case = Case::new((world, blueprint));
    let key = bootstrap::k8s::encryption::Key {
        provider: "aescbc".into(),
        name: "k".into(),
        digest: None,
    };
    case.finds("key, though cp3 is unreachable", adding("cp1", Operation::CreateKey(key)));
    case.finds("though cp3 is unreachable", adding("cp1", Operation::CreateRoot(SigningKey::Etcd)));
}

#[test]
fn a_joining_member_that_would_found_a_cluster() {
    let (world, blueprint) = external();
    let case = Case::new((world, Blueprint { topology: Topology::Apart(5), ..blueprint }));
    case.finds("starts etcd as a new cluster", |plan| {
        for operation in plan.graph.node_weights_mut().flat_map(|step| &mut step.operations) {
            if let Operation::WriteFile { content: Content::Text(text), .. } = operation {
                *text = text.replace("STATE=existing", "STATE=new").into();
            }
        }
    });
}

#[test]
fn two_etcd_clusters() {
    let mut case = Case::growth();
    let state = case.survey.observed.nodes.get_mut("cp3").unwrap();
    state.membership.as_mut().unwrap().cluster_id += 1;
    case.finds("two different etcd clusters", |_| {});
}

#[test]
fn keys_that_are_open_or_misplaced() {
    let case = Case::install();
    let path = "/etc/kubernetes/pki/apiserver.key".into();
    let open = Operation::SetMode { path, mode: Mode::PUBLIC };
    case.finds("apiserver.key to mode 0644", adding("cp1", open));
    case.finds("ca.key to mode 0640", |plan| {
        for operation in plan.graph.node_weights_mut().flat_map(|step| &mut step.operations) {
            if let Operation::WriteFile { content: Content::RootKey(_), mode, .. } = operation {
                *mode = Mode(0o640);
            }
        }
    });
    case.finds("the key of the cluster CA on a node that never signs", |plan| {
        let id = find(plan, "cp2: issue certificates");
        plan.graph[id].host = Some("w1".into());
    });
}

#[test]
fn careless_changes_of_membership() {
    let mut case = Case::growth();
    case.finds("without a snapshot", without("SnapshotEtcd"));
    case.finds("during another change of etcd's membership", unchain("cp5: add the etcd member"));
    case.finds("adds a second learner", without("PromoteLearner"));
    case.finds("did not start as a learner", without("AddLearner"));
    case.finds("that etcd does not have", adding("cp1", Operation::RemoveMember { id: 77 }));

    case.survey.observed.nodes.get_mut("cp3").unwrap().healthy.remove(&Etcd);
    case.finds("etcd on cp3 is down", |_| {});
    case.finds("leaves etcd without quorum", |plan| {
        *plan = Plan::default();
        adding("cp1", Operation::RemoveMember { id: 2 })(plan);
    });

    let peer_url = String::from("https://192.0.2.14:2380");
    let dead = Member { id: 9, name: "cp4".into(), peer_url, learner: false, started: true };
    case.edit_members(|all| all.members.push(dead.clone()));
    case.finds("before the one that it replaces is removed", |_| {});
}

#[test]
fn careless_restarts_of_etcd() {
    for (cluster, last, other) in
        [(stacked(), "cp1: restart etcd", "cp3"), (external(), "etcd1: reconfigure", "etcd3")]
    {
        let mut case = Case::change(cluster, "etcd_log_level", json!("warn"));
        case.finds("may run at the same time as", unchain(last));
        case.finds("may be the leader", without("HandOverLeadership"));
        case.finds("does not wait until etcd is healthy", without("AwaitHealthy"));
        case.finds("does not check that every other etcd", without("RequireOthers"));
        case.survey.observed.nodes.get_mut(other).unwrap().healthy.remove(&Etcd);
        case.finds(&format!("etcd on {other} is down"), |_| {});
    }
}

#[test]
fn careless_restarts_of_api_servers() {
    let mut case = Case::change(stacked(), "kubernetes_audit", json!(true));
    case.finds("may run at the same time as", unchain("cp3: restart kube-apiserver"));
    case.finds("does not wait until kube-apiserver is healthy", without("AwaitHealthy"));
    // A step's own label excuses nothing.
    case.finds("may run at the same time as", |plan| {
        plan.graph.node_weights_mut().for_each(|step| step.disruption = None);
        without("StopPod")(plan);
        unchain("cp3: restart kube-apiserver")(plan);
    });
    case.survey.observed.nodes.get_mut("cp3").unwrap().healthy.remove(&ApiServer);
    case.finds("kube-apiserver on cp3 is down", |_| {});
}

#[test]
fn careless_rollouts() {
    let (world, blueprint) = crate::support::installed(Blueprint::new(Topology::Stacked, 3, 3));
    let in_pairs = (world, blueprint.with("rollout_batch_percent", json!(40)));
    let mut case = Case::change(in_pairs, "containerd_debug_level", json!("warn"));
    case.finds("is in a batch of 6, but the limit is 1", |plan| plan.graph.clear_edges());
    case.finds("does not wait until containerd is up", without("AwaitService"));
    case.finds("does not wait for the whole batch", |plan| {
        unchain("cp2: reconfigure containerd")(plan);
        let (half, next) = (find(plan, "w2: reconfigure"), find(plan, "cp2: reconfigure"));
        plan.graph.add_edge(half, next, Edge::After);
    });
    case.finds("is in a batch of 2, but the limit is 1", |plan| {
        let (one, other) = (find(plan, "w3: reconfigure"), find(plan, "cp2: reconfigure"));
        let worker = plan.graph[one].clone();
        plan.graph[one] = std::mem::replace(&mut plan.graph[other], worker);
    });
    case.survey.desired.cluster.batch_percent = 20;
    case.finds("is in a batch of 2, but the limit is 1", |_| {});
}

#[test]
fn careless_reloads_of_load_balancers() {
    let mut case = Case::growth();
    case.finds("does not validate haproxy's configuration", without("Run"));
    case.finds("is in a batch of 3", |plan| plan.graph.clear_edges());
    let nodes = &mut case.survey.observed.nodes;
    nodes.values_mut().for_each(|state| state.addresses.truncate(1));
    nodes.get_mut("cp2").unwrap().addresses.push(VIRTUAL_ADDRESS.parse().unwrap());
    case.finds("comes after the node that holds the VIP", |_| {});
}

#[test]
fn a_skipped_pass_of_encryption() {
    let (mut world, plain) = stacked();
    let encrypted = plain.with("kube_encrypt_secret_data", json!(true));
    Case::new((world.clone(), encrypted.clone())).finds(
        "with key1 before cp2 can read it",
        |plan| {
            for operation in plan.graph.node_weights_mut().flat_map(|step| &mut step.operations) {
                if let Operation::WriteFile { content: Content::Encryption(form), .. } = operation {
                    form.writers.values_mut().for_each(|it| *it = form.readers.first().cloned());
                }
            }
        },
    );

    world.apply(&encrypted);
    let case = Case::new((world, plain));
    case.finds("drops key1 before all secrets are rewritten", without("RewriteObjects"));
    case.finds("drops key1 before all secrets are rewritten", unchain("cluster: rewrite"));
}
