//! Each setting is shown once, and nothing else is lost on the way.

use insta::assert_snapshot;
use serde_json::json;

use super::plans::{chain, changing, text};
use super::reviews::{review, shown};
use crate::cli::output::redact;
use crate::k8s::yaml;
use crate::plan::{Action, Step};

const FLAG: &str = "    - --audit-log-maxage=30\n";
const ARGUMENT: &str = "  - {name: audit-log-maxage, value: '30'}\n";

/// In the shape that kubeadm renders.
fn manifest(flags: &str, mounts: &str, volumes: &str) -> String {
    format!(
        "apiVersion: v1
kind: Pod
metadata:
  name: kube-apiserver
spec:
  containers:
  - command:
    - kube-apiserver
{flags}    - --secure-port=6443
    volumeMounts:
{mounts}    - mountPath: /etc/ssl/certs
      name: ca-certs
  volumes:
{volumes}  - hostPath:
      path: /etc/ssl/certs
    name: ca-certs
"
    )
}

fn configuration(arguments: &str, rest: &str) -> String {
    format!(
        "kind: ClusterConfiguration\napiServer:\n  extraArgs:\n  - {{name: v, value: '2'}}\n{arguments}{rest}"
    )
}

fn update(node: &str, path: &str, before: &str, after: &str) -> Step {
    let step = Step::on(node, "control-plane", format!("write {path}"));
    changing(step, Action::Update, &format!("/etc/kubernetes/{path}"), text(before, after))
}

fn new_flags(node: &str, flags: &str) -> Step {
    update(node, "kube-apiserver.yaml", &manifest("", "", ""), &manifest(flags, "", ""))
}

fn kubeadm_file(node: &str, after: &str) -> Step {
    let file = |configuration: &str| format!("kind: InitConfiguration\n---\n{configuration}");
    update(node, "kubeadm-config.yaml", &file(&configuration("", "")), &file(after))
}

fn config_map(before: &str, after: &str) -> Step {
    let object =
        |text| yaml::to_string(&json!({ "kind": "ConfigMap", "data": { "config": text } }));
    let step = Step::through("cp1", "control-plane", "apply objects");
    changing(step, Action::Update, "ConfigMap config", text(&object(before), &object(after)))
}

fn page(steps: impl IntoIterator<Item = Step>) -> String {
    shown(&chain(steps), false)
}

#[test]
fn flags_and_volumes_are_shown_in_the_manifest_only() {
    let mount = "    - mountPath: /logs\n      name: logs\n      readOnly: true\n";
    let volume = "  - hostPath:\n      path: /var/log\n      type: \"\"\n    name: logs\n";
    let extra =
        "  extraVolumes:\n  - {name: logs, hostPath: /var/log, mountPath: /logs, readOnly: true}\n";
    let (after, wanted) = (manifest(FLAG, mount, volume), configuration(ARGUMENT, extra));
    let steps = ["cp1", "cp2"].into_iter().flat_map(|node| {
        [
            update(node, "kube-apiserver.yaml", &manifest("", "", ""), &after),
            kubeadm_file(node, &wanted),
        ]
    });
    let plan = chain(steps.chain([config_map(&configuration("", ""), &wanted)]));
    assert_snapshot!(shown(&plan, false));
    assert_eq!(shown(&plan, true).matches("audit-log-maxage").count(), 3);
}

#[test]
fn another_value_or_component_is_no_repeat() {
    let other_value = configuration("  - {name: audit-log-maxage, value: '7'}\n", "");
    let scheduler = configuration("", &format!("scheduler:\n  extraArgs:\n{ARGUMENT}"));
    for wanted in [other_value, scheduler] {
        let page = page([new_flags("cp1", FLAG), kubeadm_file("cp1", &wanted)]);
        assert!(
            page.matches("audit-log-maxage").count() == 2 && !page.contains(" as in "),
            "{page}"
        );
    }
}

#[test]
fn a_node_whose_manifest_stays_shows_the_setting_in_its_own_file() {
    let wanted = configuration(ARGUMENT, "");
    let page =
        page([new_flags("cp1", FLAG), kubeadm_file("cp1", &wanted), kubeadm_file("cp2", &wanted)]);
    assert!(page.contains("(on cp1) (1 edit as in kube-apiserver.yaml)"), "{page}");
    assert!(page.contains("(on cp2)\n") && page.contains("name: audit-log-maxage"), "{page}");
}

#[test]
fn drift_beside_a_repeated_setting_is_shown() {
    let wanted = configuration(ARGUMENT, "clusterName: ours\n");
    let edited = config_map(&configuration("", "clusterName: edited\n"), &wanted);
    let page = page([new_flags("cp1", FLAG), edited]);
    assert_eq!(page.matches("audit-log-maxage").count(), 1, "{page}");
    assert!(page.contains("-clusterName: edited\n        +clusterName: ours\n"), "{page}");
}

#[test]
fn a_config_map_refers_to_a_file_only_if_all_nodes_agree() {
    let kubelet = |pods: u8| format!("kind: KubeletConfiguration\nmaxPods: {pods}\n");
    let with = |pods| {
        let file = |node, pods| update(node, "config.yaml", &kubelet(110), &kubelet(pods));
        page([file("w1", 50), file("w2", pods), config_map(&kubelet(110), &kubelet(50))])
    };
    assert_eq!(with(50).matches("+maxPods: 50").count(), 1);
    assert_eq!(with(60).matches("+maxPods: 50").count(), 2);
}

#[test]
fn what_is_no_data_is_shown_as_a_diff() {
    let commented = manifest("    # by hand\n", "", "");
    let spaced = manifest("\n", "", "");
    let broken = manifest("  ]\n", "", "");
    for (before, flags) in [(commented, FLAG), (spaced, ""), (broken, FLAG)] {
        let page = page([update("cp1", "kube-apiserver.yaml", &before, &manifest(flags, "", ""))]);
        assert!(page.contains("@@ -"), "{page}");
    }
}

#[test]
fn flags_that_change_places_are_shown() {
    let [before, after] =
        ["    - --v=1\n    - --v=2\n", "    - --v=2\n    - --v=1\n"].map(|it| manifest(it, "", ""));
    let page = page([update("cp1", "kube-apiserver.yaml", &before, &after)]);
    assert!(page.contains("-  --v=") && page.contains("+  --v="), "{page}");
}

#[test]
fn a_secret_in_a_setting_stays_hidden() {
    redact::learn(["c0rrect-h0rse".into()]);
    let arguments =
        "  - name: bind-password\n    value: unheard-of\n  - name: a\n    value: c0rrect-h0rse\n";
    let wanted = configuration(arguments, "");
    let page = page([kubeadm_file("cp1", &wanted), config_map(&configuration("", ""), &wanted)]);
    assert!(page.contains("bind-password") && page.contains("name: a,"), "{page}");
    assert!(!page.contains("unheard-of") && !page.contains("h0rse"), "{page}");
}

#[test]
fn a_reason_that_repeats_a_change_is_left_out() {
    let step = new_flags("cp1", FLAG).because("it differs");
    let step = step.because("it has an older /etc/kubernetes/kube-apiserver.yaml");
    let page = page([step.because("it has an older /etc/kubernetes/ca.crt")]);
    assert!(page.matches("why:").count() == 2 && page.contains("ca.crt"), "{page}");
}

#[test]
fn the_summary_names_settings_and_says_which_go() {
    let [before, after] = [FLAG, "    - --v=2\n"].map(|flags| manifest(flags, "", ""));
    let plan = chain([update("cp1", "kube-apiserver.yaml", &before, &after)]);
    let screen = review(&plan).screen().render(false);
    assert!(screen.contains("Settings: --audit-log-maxage (removed), --v\n"), "{screen}");
}

#[test]
fn of_new_files_only_an_audit_policy_is_shown() {
    let create = |content: &str| {
        page([changing(Step::on("cp1", "a", "b"), Action::Create, "file", text("", content))])
    };
    let rules = "rules:\n- level: None\n  users: [a]\n- level: Metadata\n";
    let page = create(&format!("apiVersion: audit.k8s.io/v1\nkind: Policy\n{rules}"));
    assert!(
        page.contains("+  {level: None, users: [a]}\n        +  {level: Metadata}\n"),
        "{page}"
    );
    let encryption = "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\n";
    assert!(!create(&format!("{encryption}resources: [aescbc]\n")).contains("aescbc"));
}
