//! Looks that fail on a cluster that is well. None may lead to a change.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::harness::Lab;
use crate::roles::write_role;

/// Shell code that takes a probe's place, and what the cause must then say.
const FAULTS: [(&str, &str); 3] = [
    ("echo broken>&2;exit 3", "broken"),
    ("sleep 99", "`sleep` hangs"),
    ("exit 0", "printed nothing"),
];

const PROBES: [&str; 13] = [
    "facts",
    "probe_tools",
    "probe_files",
    "probe_table",
    "probe_block",
    "probe_receipt",
    "probe_images",
    "probe_packages",
    "probe_sysctl",
    "probe_guard",
    "probe_unit",
    "probe_disks",
    "probe_clock",
];
const PROBES_OF_THE_CONTROL_PLANE: [&str; 6] = [
    "probe_account",
    "probe_pod",
    "probe_health",
    "probe_etcd_data",
    "probe_etcd",
    "probe_manifests",
];

/// Returns the plan, which must hold no change.
#[track_caller]
fn plan_without_changes(lab: &mut Lab, code: i32) -> Value {
    let outcome = lab.run(&["plan", "--json", "--detailed-exitcode", "--timeout", "3"]).exits(code);
    assert_eq!(outcome.json()["summary"]["changes"], 0, "{outcome}");
    outcome.json()
}

/// A script reaches its shell through `dd`, which here edits it on the way, and keeps its length.
fn sabotage(lab: &Lab, node: &str, function: &str, fault: &str) {
    let edit = format!(
        r"/\n{function}() {{/ {{ s/\n{function}() {{/& {};/; s/\(# Runs probes\).\{{{}\}}/\1/; }}",
        fault.replace('&', r"\&"),
        fault.len() + 2
    );
    lab.shadow(node, "dd", &format!("/usr/bin/dd \"$@\" | sed -z '{edit}'"));
}

pub fn full_run_directory(lab: &mut Lab) {
    lab.on("cp2", "cat /dev/zero > /run/ballast 2>/dev/null || truncate --size -32K /run/ballast");
    let (plan, apply) = (lab.run(&["plan", "--json"]), lab.run(&["apply", "--yes"]));
    lab.on("cp2", "rm /run/ballast");
    assert_eq!(plan.json()["summary"]["changes"], 0, "{plan}");
    plan.exits(4).says("cp2 is set aside: /run is full");
    apply.exits(4).says("/run").says("with nothing changed");
    lab.plan_is_empty();
}

pub fn webhook_outage(lab: &mut Lab) {
    let rule = json!({ "apiGroups": ["*"], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": ["rolebindings"] });
    let webhook = json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": { "name": "down" },
        "webhooks": [{
            "name": "down.lab.test",
            "clientConfig": { "url": "https://127.0.0.1:9/" },
            "rules": [rule],
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }],
    });
    lab.on(
        "cp1",
        "kubectl -n kube-system label rolebinding kube-proxy app.kubernetes.io/managed-by-",
    );
    lab.on("cp1", &format!("echo '{webhook}' | kubectl create -f -"));
    lab.await_on(
        "cp1",
        "! kubectl -n kube-system label --dry-run=server rolebinding kube-proxy a=b",
    );
    let plan = plan_without_changes(lab, 2);
    lab.on("cp1", "kubectl delete validatingwebhookconfiguration down");
    assert!(plan["notices"].to_string().contains("failed calling webhook"), "{plan:#}");

    lab.on(
        "cp1",
        "kubectl -n kube-system delete rolebinding kube-proxy
        kubectl -n kube-system create rolebinding kube-proxy --role other --user somebody",
    );
    lab.apply().prints("an immutable field differs, so the object is replaced");
}

/// Apart from [`every_probe`], so that a new probe is noticed without the slower suite.
pub fn every_probe_is_listed(_: &Path) {
    let sources = [
        include_str!("../../../src/remote/scripts/probes/node.sh"),
        include_str!("../../../src/remote/scripts/probes/facts.sh"),
    ];
    let defined = sources
        .iter()
        .flat_map(|it| it.lines())
        .filter_map(|line| Some(line.split_once("() {")?.0));
    let untried =
        |name: &&str| !PROBES.contains(name) && !PROBES_OF_THE_CONTROL_PLANE.contains(name);
    assert_eq!(defined.filter(|name| name.starts_with("probe_")).find(untried), None);
}

/// Four nodes take a probe each at a time.
pub fn every_probe(lab: &mut Lab) {
    // Only a long block is compared by its digest, and five nodes make a short /etc/hosts.
    write_role(lab, "long", json!([{ "block": "/etc/long", "content": "line\n".repeat(1000) }]));
    lab.on_all("id operator2 || useradd --create-home operator2");
    lab.inventory.set("all", json!({ "kube_admin_user": "operator2" }));
    lab.apply();
    for (fault, cause) in FAULTS {
        let (mut common, mut own) = (PROBES.into_iter(), PROBES_OF_THE_CONTROL_PLANE.into_iter());
        while common.len() + own.len() > 0 {
            let mut victims = Vec::from_iter(["w1", "w2"].into_iter().zip(&mut common));
            victims.extend(["cp2", "cp3"].into_iter().zip(own.by_ref().chain(&mut common)));
            victims.iter().for_each(|(node, probe)| sabotage(lab, node, probe, fault));
            let plan = plan_without_changes(lab, 4);
            for (node, probe) in victims {
                lab.unshadow(node);
                let said = plan["unreachable"][node].as_str().unwrap_or_default();
                println!("{probe}, `{fault}`: {said}");
                assert!(said.contains(cause), "{probe} on {node}: {plan:#}");
            }
        }
    }
    lab.plan_is_empty();
    fs::remove_dir_all(lab.dir.join("roles")).unwrap();
    lab.apply();
}

/// Those that the probes and the built-in checks are made of.
pub fn every_program(lab: &mut Lab) {
    let programs = [
        "base64",
        "cat",
        "cut",
        "date",
        "dpkg-query",
        "grep",
        "head",
        "id",
        "ip",
        "iptables",
        "mktemp",
        "sha256sum",
        "sort",
        "ss",
        "stat",
        "systemctl",
        "tail",
        "timeout",
        "uname",
        "sed",
    ];
    for (fault, _) in FAULTS {
        for group in programs.chunks(4) {
            let victims = Vec::from_iter(["cp2", "w1", "w2", "cp3"].into_iter().zip(group));
            for (node, program) in &victims {
                // The login's message of the day, which has no HOME, must not lock the test out.
                let real = format!(r#"[ -n "$HOME" ] || exec /usr/bin/{program} "$@""#);
                lab.shadow(node, program, &format!("{real}\n{fault}"));
            }
            let plan = plan_without_changes(lab, 4);
            for (node, program) in victims {
                lab.unshadow(node);
                let said = plan["unreachable"][node].as_str();
                println!(
                    "{program}, `{fault}`: {}",
                    said.unwrap_or_else(|| panic!("{program} on {node}: {plan:#}"))
                );
            }
        }
    }
    lab.plan_is_empty();
}

pub fn probes_of_the_api(lab: &mut Lab) {
    let quick = FAULTS
        .into_iter()
        .filter(|(fault, _)| !fault.starts_with("sleep"))
        .map(|it| ("dry_run", it));
    for (function, (fault, cause)) in FAULTS.map(|it| ("ask_api", it)).into_iter().chain(quick) {
        lab.control_plane().iter().for_each(|node| sabotage(lab, node, function, fault));
        let plan = plan_without_changes(lab, 2);
        lab.control_plane().iter().for_each(|node| lab.unshadow(node));
        println!("{function}, `{fault}`: {}", plan["notices"][0]);
        assert!(plan["notices"].to_string().contains(cause), "{plan:#}");
    }
    // Another node's answer will do.
    sabotage(lab, "cp1", "ask_api", FAULTS[0].0);
    lab.plan_is_empty();
    lab.unshadow("cp1");
}
