//! Comparisons with ansible-core 2.18, which must be on `PATH`.

use std::io::{ErrorKind, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use bootstrap::inventory::{Inventory, Sources};
use serde_json::Value;

use crate::support::{Folder, listing};

/// Straight to standard error, since the test harness hides what a passing test prints.
fn skip(reason: &str) {
    let notice =
        format!("SKIPPED {}: {reason}\n", std::thread::current().name().unwrap_or_default());
    std::io::stderr().write_all(notice.as_bytes()).unwrap();
}

/// What an Ansible program prints, or `None` if it is not installed.
pub fn run(program: &str, configure: impl FnOnce(&mut Command) -> &mut Command) -> Option<String> {
    // Ansible also reads `ansible.cfg` and `group_vars` in the current directory.
    let home = Folder::with(&[]);
    let mut command = Command::new(program);
    command
        .current_dir(home.root())
        .stdin(Stdio::null())
        .env("ANSIBLE_HOME", home.root())
        .env("LC_ALL", "C.UTF-8");
    match configure(command.env("ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED", "true")).output() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            assert!(std::env::var("CI").as_deref() != Ok("true"), "CI needs {program} on PATH");
            skip(&format!("{program} is not on PATH; pip install 'ansible-core==2.18.*'"));
            None
        }
        output => {
            let output = output.unwrap();
            let printed = String::from_utf8(output.stdout).unwrap();
            assert!(
                output.status.success(),
                "{program} failed: {printed}{}",
                String::from_utf8_lossy(&output.stderr)
            );
            Some(printed)
        }
    }
}

/// False if Ansible is not installed.
pub fn compare(sources: &Sources, case: &str) -> bool {
    let printed = run("ansible-inventory", |command| {
        command.args(sources.paths.iter().flat_map(|path| [Path::new("-i"), path]));
        command.args(sources.extra_vars.iter().flat_map(|vars| ["-e", vars])).arg("--list")
    });
    let Some(printed) = printed else { return false };
    let ours = Inventory::load(sources).unwrap_or_else(|errors| panic!("{case}: {errors}"));
    let found = differences(case, &listing(&ours), &serde_json::from_str(&printed).unwrap());
    assert!(found.is_empty(), "{}", found.join("\n"));
    true
}

pub fn differences(path: &str, ours: &Value, theirs: &Value) -> Vec<String> {
    match (ours, theirs) {
        _ if ours == theirs => Vec::new(),
        // serde_json may misread the last bit of Ansible's output.
        (Value::Number(a), Value::Number(b))
            if a.is_f64()
                && b.is_f64()
                && (a.as_f64().unwrap() / b.as_f64().unwrap() - 1.0).abs() < 1e-15 =>
        {
            Vec::new()
        }
        (Value::Object(ours), Value::Object(theirs)) => {
            let keys = ours.keys().chain(theirs.keys().filter(|key| !ours.contains_key(*key)));
            let absent = Value::from("(absent)");
            keys.flat_map(|key| {
                differences(
                    &format!("{path}/{key}"),
                    ours.get(key).unwrap_or(&absent),
                    theirs.get(key).unwrap_or(&absent),
                )
            })
            .collect()
        }
        _ => vec![format!("{path}: we have {ours}, Ansible has {theirs}")],
    }
}

#[test]
fn kubesprays_samples_are_listed_alike() {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/upstream/kubespray-sample");
    if !samples.is_dir() {
        return skip("there is no ../shared");
    }
    for (version, control_plane, workers) in [
        ("v2.15.1", "kube-master", "kube-node"),
        ("v2.24.1", "kube_control_plane", "kube_node"),
        ("v2.31.0", "kube_control_plane", "kube_node"),
    ] {
        let sample = samples.join(version);
        let mut hosts = std::fs::read_to_string(sample.join("inventory.ini")).unwrap();
        hosts += &format!(
            "\n[{control_plane}]\ncp[1:3] ip=192.0.2.1\n[etcd]\ncp[1:3]\netcd4\n[{workers}]\nw[01:02]\n"
        );
        if version == "v2.31.0" {
            hosts += "[k8s_cluster:children]\nkube_control_plane\nkube_node\n";
        }
        let dir = Folder::with(&[("inventory.ini", &hosts)]);
        std::os::unix::fs::symlink(sample.join("group_vars"), dir.path("group_vars")).unwrap();

        let listed = listing(&dir.load("inventory.ini").unwrap());
        assert_eq!(listed["_meta"]["hostvars"]["w01"]["kube_network_plugin"], "calico");
        compare(&dir.sources(&["inventory.ini"]), version);
    }
}

#[test]
fn corner_cases_are_listed_alike() {
    let corners = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/inventory/corners");
    let sources = Sources {
        paths: vec![
            corners.join("hosts.ini"),
            corners.join("hosts.yml"),
            corners.join("hosts.json"),
            "l1,l2:2200,".into(),
        ],
        extra_vars: [
            r#"a=1.30 b="x y" c={{ d | e }} f='g=h' i=j\nk"#,
            r#"{"l": [1e3, null]}"#,
            "{m: yes, n: 010}",
        ]
        .map(String::from)
        .into(),
        ..Sources::default()
    };
    compare(&sources, "corners");
}
