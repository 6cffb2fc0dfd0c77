//! Switches between all pairs of networks. Their agents are stand-ins with upstream's names.

use std::sync::LazyLock;

use bootstrap::desired::objects::ManifestSet;
use bootstrap::desired::{Desired, RoleCatalog};
use bootstrap::k8s::object::ObjectId;
use bootstrap::model::switch::{Phase, Progress};
use bootstrap::plan::switch::Switch;
use bootstrap::plan::{self, Operation, Plan, Scope, StepId, SwitchOperation};
use bootstrap::state::Workloads;
use petgraph::algo::has_path_connecting;
use serde_json::{Value, json};

use crate::blueprint::Blueprint;
use crate::sim::Survey;
use crate::support::*;

const NETWORKS: [(&str, &[(&str, &str)]); 9] = [
    ("bridge", &[]),
    ("bridge", &[("bridge_backend", "vxlan")]),
    ("flannel", &[]),
    ("flannel", &[("flannel_backend_type", "host-gw")]),
    ("calico", &[]),
    ("calico", &[("calico_network_backend", "bird"), ("calico_vxlan_mode", "Never")]),
    (
        "calico",
        &[
            ("calico_network_backend", "bird"),
            ("calico_vxlan_mode", "Never"),
            ("calico_ipip_mode", "Always"),
        ],
    ),
    ("cilium", &[]),
    ("cilium", &[("cilium_tunnel_mode", "disabled"), ("cilium_auto_direct_node_routes", "true")]),
];

/// The installed cluster, as if it ran the network `from`, under an inventory that has `to`.
fn between(from: usize, to: usize) -> Survey {
    static SEEN: LazyLock<[Survey; 9]> = LazyLock::new(|| NETWORKS.map(look));
    let (old, mut survey) = (&SEEN[from].desired, SEEN[to].clone());
    survey
        .observed
        .api
        .as_mut()
        .unwrap()
        .objects
        .extend(old.objects().map(|it| (ObjectId::of(it), it.clone())));
    for record in survey.observed.nodes.values_mut().filter_map(|state| state.record.as_mut()) {
        record.cluster.network = old.cluster.network.fabric;
        record.owned.objects.extend(old.objects().map(ObjectId::of));
    }
    survey
}

fn look((plugin, settings): (&str, &[(&str, &str)])) -> Survey {
    let (mut world, plain) = stacked();
    let chosen = plain.with("kube_network_plugin", json!(plugin));
    let blueprint =
        settings.iter().fold(chosen, |it: Blueprint, (name, value)| it.with(name, json!(value)));
    let survey = world.survey(&blueprint.yaml()).unwrap();
    let agent = json!({ "apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": { "name": plugin, "namespace": "kube-system" },
            "spec": { "template": { "spec": { "containers": [] } } } });
    let bundle = ManifestSet {
        name: plugin.into(),
        objects: vec![agent],
        images: ["agent".into()].into(),
        ..ManifestSet::default()
    };
    let addons = Vec::from_iter((plugin != "bridge").then_some(bundle));
    Survey {
        desired: Desired::with(survey.desired.cluster, RoleCatalog::built_in(), addons).unwrap(),
        ..survey
    }
}

#[test]
fn a_switch_takes_no_upgrade_along() {
    let mut survey = between(0, 1);
    survey.desired.cluster.kube_version.patch += 1;
    assert_says(try_switch(&survey, Workloads::default()).unwrap_err(), "also asks for an upgrade");
}

fn try_switch(Survey { desired, observed }: &Survey, workloads: Workloads) -> Result<Plan, String> {
    let switch = Switch::new(desired, observed, workloads, false).map_err(|it| it.to_string())?;
    plan::plan_switch(desired, observed, &switch.ok_or("nothing to do")?)
        .map_err(|it| it.to_string())
}

fn steps(plan: &Plan, test: impl Fn(&Operation) -> bool) -> Vec<StepId> {
    plan.steps().filter(|(_, step)| step.operations.iter().any(&test)).map(|(id, _)| id).collect()
}

fn titled(plan: &Plan, start: &str) -> Vec<StepId> {
    plan.steps().filter(|(_, step)| step.title.starts_with(start)).map(|(id, _)| id).collect()
}

#[track_caller]
fn assert_in_order(plan: &Plan, groups: &[Vec<StepId>]) {
    for [earlier, later] in groups.array_windows() {
        assert!(
            !earlier.is_empty() && !later.is_empty(),
            "a step is missing from {:#?}",
            changes(plan)
        );
        for (a, b) in earlier.iter().flat_map(|a| later.iter().map(move |b| (*a, *b))) {
            assert!(
                has_path_connecting(&plan.graph, a, b, None),
                "{} does not precede {}",
                plan.graph[a].label(),
                plan.graph[b].label()
            );
        }
    }
}

#[test]
fn every_pair_goes_through_the_phases() {
    for (from, to) in
        (0..NETWORKS.len()).flat_map(|from| (0..NETWORKS.len()).map(move |to| (from, to)))
    {
        let survey = between(from, to);
        if from == to {
            assert_eq!(try_switch(&survey, Workloads::default()).unwrap_err(), "nothing to do");
            continue;
        }
        let target = survey.desired.cluster.network.fabric;
        assert_says(
            survey.plan(&Scope::default()).unwrap_err(),
            &format!("bootstrap cni switch --to {target}"),
        );
        let plan = try_switch(&survey, Workloads::default()).unwrap();
        assert!(plan.needs_consent());
        assert_in_order(&plan, &Phase::ALL.map(|phase| titled(&plan, &format!("phase {phase}"))));

        let (old, new) = (NETWORKS[from].0, NETWORKS[to].0);
        let cleanings = steps(
            &plan,
            |it| matches!(it, Operation::Switch(SwitchOperation::Clean { from, .. }) if from.name() == old),
        );
        assert_eq!(cleanings.len(), 5);
        let mut order = Vec::new();
        if new != "bridge" {
            order.extend(
                ["pull the images", "keep ", &format!("apply the {new} manifests")]
                    .map(|it| titled(&plan, it)),
            );
        }
        if old != "bridge" && old != new {
            order.push(steps(
                &plan,
                |it| matches!(it, Operation::DeleteObjects(ids) if ids[0].name == old),
            ));
        }
        if old != "bridge" {
            order.push(steps(&plan, |it| matches!(it, Operation::Switch(SwitchOperation::AwaitNoPods(id)) if id.name == old)));
        }
        let start = titled(&plan, if new == "bridge" { "start bridge" } else { "let " });
        order.extend([cleanings, start]);
        order.extend(
            [
                "restart DNS",
                "restart the other pods",
                "check the pod network",
                "record the inventory",
            ]
            .map(|it| titled(&plan, it)),
        );
        assert_in_order(&plan, &order);
    }
}

fn stopped_at(mut survey: Survey, from: &Survey, phase: Phase) -> Survey {
    let progress = Progress::new(
        from.desired.cluster.network.fabric,
        between(0, 2).desired.cluster.network.fabric,
    );
    survey.observed.api.as_mut().unwrap().switch = Some(Progress { phase, ..progress });
    survey
}

#[test]
fn a_stopped_switch_goes_on_or_back_and_nowhere_else() {
    let bridge = between(0, 0);
    for phase in &Phase::ALL[..8] {
        let survey = stopped_at(between(0, 2), &bridge, *phase);
        assert_says(
            survey.plan(&Scope::default()).unwrap_err(),
            &format!("is unfinished, in phase {phase}"),
        );
        let plan = try_switch(&survey, Workloads::default()).unwrap();
        assert_eq!(
            titled(&plan, "phase ").len(),
            Phase::ALL.iter().filter(|it| *it >= phase).count()
        );
        assert_eq!(titled(&plan, "remove the links").is_empty(), *phase > Phase::CleaningNodes);
    }
    let back =
        try_switch(&stopped_at(between(0, 0), &bridge, Phase::Verifying), Workloads::default())
            .unwrap();
    assert_in_order(
        &back,
        &["remove the links, routes, rules and files of flannel", "start bridge-direct"]
            .map(|it| titled(&back, it)),
    );
    let elsewhere =
        try_switch(&stopped_at(between(0, 4), &bridge, Phase::Verifying), Workloads::default());
    assert_says(elsewhere.unwrap_err(), "from bridge-direct to flannel-vxlan is unfinished");
}

fn object(api_version: &str, kind: &str, name: &str, mut body: Value) -> Value {
    json_patch::merge(
        &mut body,
        &json!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": name, "namespace": "a" } }),
    );
    body
}

#[test]
fn policies_and_missing_nodes_stop_it() {
    let policy = |group, kind| Workloads {
        policies: vec![ObjectId::of(&object(group, kind, "p", json!({})))],
        ..Workloads::default()
    };
    assert_says(
        try_switch(&between(4, 2), policy("networking.k8s.io/v1", "NetworkPolicy")).unwrap_err(),
        "--allow-unenforced-policies",
    );
    try_switch(&between(4, 7), policy("networking.k8s.io/v1", "NetworkPolicy")).unwrap();
    assert_says(
        try_switch(&between(4, 7), policy("crd.projectcalico.org/v1", "GlobalNetworkPolicy"))
            .unwrap_err(),
        "cilium would not enforce",
    );

    let mut survey = between(0, 1);
    survey.observed.nodes.remove("w2");
    assert_says(try_switch(&survey, Workloads::default()).unwrap_err(), "w2 cannot be reached");
}

#[test]
fn webhooks_are_back_before_other_pods_restart() {
    let webhook = |name, policy, group| {
        json!({ "name": name, "failurePolicy": policy,
        "clientConfig": { "service": { "namespace": "a", "name": "judge" } }, "rules": [{ "apiGroups": [group] }] })
    };
    let webhooks = [
        webhook("strict", "Fail", "*"),
        webhook("lenient", "Ignore", "*"),
        webhook("aloof", "Fail", "example.com"),
    ];
    let others = [
        object(
            "admissionregistration.k8s.io/v1",
            "MutatingWebhookConfiguration",
            "judge",
            json!({ "webhooks": webhooks }),
        ),
        object("v1", "Service", "judge", json!({ "spec": { "selector": { "app": "judge" } } })),
    ];
    let status =
        json!({ "podIP": "10.233.64.5", "conditions": [{ "type": "Ready", "status": "True" }] });
    let owned =
        json!({ "labels": { "app": "judge" }, "ownerReferences": [{ "controller": true }] });
    let pods = [
        object("v1", "Pod", "judge-1", json!({ "status": status, "metadata": owned })),
        object("v1", "Pod", "bare", json!({ "status": status })),
    ];
    let workloads = Workloads { gitops: vec!["Flux"], ..Workloads::of(&pods, &others) };
    assert_eq!(Vec::from_iter(workloads.webhooks.iter().map(|it| &it.name)), ["strict"]);

    let plan = try_switch(&between(0, 1), workloads).unwrap();
    let patching = |policy| {
        steps(
            &plan,
            |it| matches!(it, Operation::PatchObject { patch, .. } if patch["webhooks"][0]["failurePolicy"] == policy),
        )
    };
    let [clean, dns, own, rest] =
        ["remove the links", "restart DNS", "restart the webhook app=judge", "restart the other"]
            .map(|it| titled(&plan, it));
    assert_in_order(&plan, &[patching("Ignore"), clean, dns, own, patching("Fail"), rest]);
    assert_says(plan.notices.join("\n"), "Never: a/bare.");
    assert_says(plan.notices.join("\n"), "Flux runs in this cluster");
}

#[test]
fn version_1_of_its_note_reads_and_writes_back_unchanged() {
    let text = include_str!("fixtures/switch-v1.json").trim_end();
    let read = |text: &str| Progress::of(&json!({ "data": { "progress": text } }));
    assert_eq!(read(text).unwrap().note()["data"]["progress"], text);
    assert_says(
        read(&text.replace(r#""version": 1"#, r#""version": 2"#)).unwrap_err(),
        "a newer bootstrap",
    );
}
