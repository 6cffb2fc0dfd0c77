//! The header, evictions, notices about kubeconfigs, `--summary` and `--markdown`.

use std::collections::BTreeMap;

use anyhow::anyhow;
use insta::assert_snapshot;

use super::plans::{chain, changing, disrupting, rollout, text};
use super::reviews::review;
use super::surveys::bare;
use crate::cli::output;
use crate::cli::review::{Depth, Review};
use crate::desired::Mode;
use crate::k8s::kubeconfig::Kubeconfig;
use crate::k8s::pki::Pair;
use crate::model::Balancer;
use crate::plan::{Action, Class, Content, Detail, Expect, Lifecycle, Operation, Plan, Step};
use crate::state::{
    ApiState, Blocker, Contents, EvictedPod, Evictions, FileState, Metadata, NodeObject, Refusal,
    Survey,
};

const MANIFEST: &str = "/etc/kubernetes/manifests/kube-apiserver.yaml";

fn put(survey: &mut Survey, path: &str, text: &str) {
    let metadata = Metadata { mode: Mode::PRIVATE, owner: (0, 0), modified: survey.observed.now };
    let file = FileState { metadata, content: Some(Contents::new(text.as_bytes())) };
    survey.observed.nodes.get_mut("cp1").unwrap().files.insert(path.into(), file);
}

/// Halfway through an upgrade.
fn upgrading() -> Survey {
    let mut survey = bare();
    survey.desired.cluster.kube_version = semver::Version::new(1, 34, 3);
    survey.desired.cluster.etcd.version = semver::Version::new(3, 6, 5);
    put(&mut survey, MANIFEST, "    image: registry.k8s.io/kube-apiserver:v1.34.3\n");
    let kubelet = NodeObject { kubelet_version: "v1.33.4".into(), ..NodeObject::default() };
    let nodes = [("w1".to_owned(), kubelet)].into();
    survey.observed.api = Some(ApiState { nodes, ..ApiState::default() });
    survey
}

/// Each node has a PodDisruptionBudget in its way, and its last pod has no controller.
fn evictions(nodes: usize, pods: usize) -> Evictions {
    let pod = |it| EvictedPod { name: format!("shop/web-{it:02}"), has_controller: it != pods };
    let names = (1..=nodes).map(|number| format!("w{number}"));
    let blocker = |node: String| Blocker {
        name: format!("shop/web-{node}"),
        cause: Refusal::NoDisruptionsAllowed { healthy: 2, required: 2 },
        nodes: [node].into(),
    };
    Evictions {
        pods: names.clone().map(|node| (node, (1..=pods).map(pod).collect())).collect(),
        blockers: names.map(blocker).collect(),
    }
}

fn drain(node: &str) -> Step {
    let step = disrupting(Step::on(node, "kubelet", "drain the node"), Class::Service);
    changing(step, Action::Stop, "its pods", Detail::None)
}

#[test]
fn a_drain_in_every_form() {
    let review = Review::of(&chain([drain("w1")]), &upgrading());
    let review = review.with_evictions(Some(&Ok(evictions(1, 12))));
    let version = |text: String| text.replace(env!("CARGO_PKG_VERSION"), "VERSION");
    assert_snapshot!("drain", version(review.document(Depth::Updates).render(false)));
    assert_snapshot!("drain_summary", version(review.screen().render(false)));
    assert_snapshot!("drain_markdown", version(review.markdown(Some(Depth::Updates))));
    assert!(review.document(Depth::Everything).render(false).contains("shop/web-11"));

    let json: serde_json::Value = serde_json::from_str(&output::json(&review)).unwrap();
    assert_eq!(json["cluster"]["kubernetes"]["running"], serde_json::json!(["1.33.4", "1.34.3"]));
    assert_eq!(json["evictions"]["pods"]["w1"][0]["name"], "shop/web-01");
    assert_eq!(json["evictions"]["blockers"][0]["cause"]["kind"], "no_disruptions_allowed");
}

#[test]
fn only_the_header_depends_on_the_time() {
    let mut survey = upgrading();
    let forms = |survey: &Survey| {
        let review = Review::of(&rollout(), survey);
        let empty = Review::of(&Plan::default(), survey).document(Depth::Updates);
        (output::json(&review), review.page(Depth::Updates), empty.render(false))
    };
    let earlier = forms(&survey);
    survey.observed.now += std::time::Duration::from_secs(60);
    assert_eq!(forms(&survey), earlier);
    assert_eq!(earlier.2, "No changes.\n");
}

#[test]
fn evictions_that_cannot_be_listed_are_unknown() {
    let failure = Err(anyhow!("etcd is slow").context("no API server answers"));
    let review = review(&chain([drain("w1")])).with_evictions(Some(&failure));
    let (page, screen) = (review.page(Depth::Updates), review.screen());
    for form in [page.render(false), screen.render(false), review.markdown(None)] {
        assert!(form.contains("unknown: no API server answers: etcd is slow"), "{form}");
        assert!(form.contains("Plan: 1 change on 1 node"), "{form}");
    }
}

#[test]
fn the_summary_of_5000_nodes_fits_on_a_screen() {
    let kubelet = |rest: &str| format!("kind: KubeletConfiguration\n{rest}");
    let fields = String::from_iter((0..99).map(|number| format!("setting{number}: 1\n")));
    let detail = text(&kubelet(""), &kubelet(&fields));
    let steps = (0..5000).flat_map(|number| {
        let node = format!("worker-{}.example.com", 2 * number);
        let step = Step::on(&node, "role", format!("configure {}", "長".repeat(number % 70)));
        [drain(&node), changing(step, Action::Update, "config.yaml", detail.clone())]
    });
    let plan = Plan { notices: vec!["a\nlong\tnotice ".repeat(20); 50], ..chain(steps) };
    let review = Review::of(&plan, &bare()).with_evictions(Some(&Ok(evictions(5000, 12))));
    let screen = review.screen().render(false);
    assert_eq!(screen.lines().count(), 24, "{screen}");
    assert!(screen.lines().all(|line| console::measure_text_width(line) <= 100), "{screen}");
    for words in ["5000 nodes", "evicts 60000 pods", "will block", "Plan: 10000 changes"] {
        assert!(screen.contains(words), "{screen}");
    }
    let page = review.page(Depth::Updates).render(false);
    assert!(page.contains("and 59880 pods on 4990 more nodes"));
}

#[test]
fn markdown_keeps_text_as_text() {
    let words = "a | b\n# <img> [c](d) *e* ````";
    let step = changing(Step::on("w1", "files", words), Action::Update, "f", text("", "```\n"));
    let plan = Plan { notices: vec![words.into()], ..chain([step]) };
    let markdown = Review::new(&plan, &BTreeMap::new()).markdown(Some(Depth::Updates));
    let escaped = r"a \| b \# \<img\> \[c\](d) \*e\* \`\`\`\`";
    assert!(markdown.contains(&format!("\n| w1 | {escaped} | none |\n")), "{markdown}");
    assert!(markdown.contains(&format!("\n- **Note:** {escaped}\n")), "{markdown}");
    assert!(markdown.contains("\n`````text\n") && markdown.ends_with("\n`````\n"), "{markdown}");
}

fn notices(survey: &Survey, operations: impl IntoIterator<Item = Operation>) -> Vec<String> {
    let step = Step { operations: operations.into_iter().collect(), ..Step::on("cp1", "a", "b") };
    let page = Review::of(&chain([step]), survey).page(Depth::Updates).render(false);
    page.lines().filter(|line| line.contains("kubeconfigs will stop")).map(String::from).collect()
}

fn reissue(survey: &Survey) -> Vec<Operation> {
    survey.desired.setups["cp1"].credentials.iter().cloned().map(Operation::Issue).collect()
}

#[test]
fn a_moved_endpoint_is_announced_but_not_a_repaired_kubeconfig() {
    let kubeconfig = |server: &str| {
        let client = Pair { certificate: String::new(), key: "key".into() };
        Kubeconfig { server: server.into(), authority: "CA".into(), client }.render("a", "b")
    };
    let (mut survey, old) = (bare(), "https://old.example:6443");
    put(&mut survey, "/etc/kubernetes/admin.conf", &kubeconfig(old));
    put(&mut survey, "/etc/kubernetes/super-admin.conf", &kubeconfig(old));
    assert!(matches!(&notices(&survey, reissue(&survey))[..], [it] if it.contains(old)));
    assert_eq!(notices(&survey, []), [""; 0]);

    let current = kubeconfig(&survey.desired.cluster.endpoint.url());
    put(&mut survey, "/etc/kubernetes/super-admin.conf", &current);
    assert_eq!(notices(&survey, reissue(&survey)), [""; 0]);
}

#[test]
fn a_dropped_san_is_announced_but_not_an_added_one() {
    let with = |names: &[&str]| {
        let names = Vec::from_iter(names.iter().map(ToString::to_string));
        let pem = rcgen::generate_simple_self_signed(names).unwrap().cert.pem();
        let mut survey = bare();
        let path = format!("{}/apiserver.crt", survey.desired.cluster.paths.cert_dir);
        put(&mut survey, &path, &pem);
        notices(&survey, reissue(&survey))
    };
    assert!(matches!(&with(&["cp1", "api.example"])[..], [it] if it.contains("use api.example:")));
    assert_eq!(with(&["cp1"]), [""; 0]);
}

#[test]
fn another_oidc_issuer_is_announced() {
    let mut survey = bare();
    put(&mut survey, MANIFEST, "- --oidc-issuer-url=https://a\n");
    let write = |manifest: &str| {
        let (path, content) = (MANIFEST.into(), Content::Text(manifest.into()));
        [Operation::WriteFile { path, mode: Mode::PRIVATE, content, expect: Expect::Anything }]
    };
    assert_eq!(notices(&survey, write("- --oidc-issuer-url=https://b\n")).len(), 1);
    assert_eq!(notices(&survey, write("- --oidc-issuer-url=https://a\n- --v=2\n")), [""; 0]);
}

#[test]
fn removing_an_api_server_is_announced_where_no_load_balancer_hides_it() {
    let mut survey = bare();
    let delete = |node: &str| [Operation::Lifecycle(Lifecycle::DeleteNode { node: node.into() })];
    assert_eq!(notices(&survey, delete("cp2")), [""; 0]);
    survey.desired.cluster.endpoint.balancer = Balancer::Local;
    assert!(notices(&survey, delete("cp2"))[0].contains("https://192.0.2.12:6443"));
    assert_eq!(notices(&survey, delete("w1")), [""; 0]);
}
