//! The shell library, run by `sh` against stand-ins for kubectl, etcdctl and etcdutl.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use regex::Regex;
use tempfile::TempDir;

use super::objects::unwritten;
use crate::base::digest::Digest;
use crate::remote::scripts::{COMMON, FACTS_PROBES, HELPERS, NODE_PROBES, OPERATIONS};

const SETTINGS: &str =
    "bin_dir=$PWD scratch=$PWD state_dir=$PWD etcd_data_dir=$PWD health_timeout=0";
/// Fails in silence, and fails with the words that a script might take for a harmless cause.
const BROKEN: [&str; 2] =
    ["exit 1", "echo 'Error: not found, NotFound, already exists' >&2; exit 1"];

struct Node(TempDir);

impl Node {
    /// Each program is shell code.
    fn with(programs: &[(&str, &str)]) -> Self {
        let node = Self(TempDir::new().unwrap());
        for (name, code) in programs {
            let path = node.0.path().join(name);
            fs::write(&path, format!("#!/bin/sh\n{code}\n")).unwrap();
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        node
    }

    fn run(&self, code: &str) -> Output {
        let script = self.0.path().join("script");
        fs::write(&script, [SETTINGS, HELPERS, COMMON, OPERATIONS, "set -e", code].join("\n"))
            .unwrap();
        Command::new("sh").arg(script).current_dir(&self.0).output().unwrap()
    }

    #[track_caller]
    fn prints(&self, code: &str) -> String {
        let output = self.run(code);
        assert!(output.status.success(), "{code}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    fn fails(&self, code: &str) -> String {
        let output = self.run(code);
        assert!(!output.status.success(), "{code}: {output:?}");
        String::from_utf8(output.stderr).unwrap()
    }
}

#[test]
fn no_change_passes_when_kubectl_fails() {
    for kubectl in BROKEN {
        let node = Node::with(&[("kubectl", kubectl)]);
        for call in [
            "apply_objects",
            "delete_objects",
            "patch_object {}",
            "patch_node w1 {}",
            "patch_conditions w1 {}",
            "add_taints w1 a:NoSchedule",
            "remove_taint w1 a:NoSchedule",
            "rewrite_objects secrets",
            "await_ready w1",
            "await_condition it Ready",
            "await_rollout kube-system daemonset proxy",
        ] {
            node.fails(call);
        }
    }
}

#[test]
fn what_is_gone_needs_no_change_but_only_on_evidence() {
    let refusing = |get: &str| {
        Node::with(&[(
            "kubectl",
            &format!(r#"case " $* " in *" get "*) {get} ;; *) exit 1 ;; esac"#),
        )])
    };
    refusing(":").prints("patch_object {}");
    refusing("echo secret/a").fails("patch_object {}");
    refusing("echo 'Node b:NoSchedule '").prints("remove_taint w1 a:NoSchedule");
    for answer in [":", "echo 'Node a:NoSchedule '"] {
        refusing(answer).fails("remove_taint w1 a:NoSchedule");
    }
}

#[test]
fn secrets_count_as_rewritten_only_if_kubectl_shows_it() {
    let left = |list: &str, replace: &str| {
        let kubectl = format!(r#"case " $* " in *" replace "*) {replace} ;; *) {list} ;; esac"#);
        unwritten(&Node::with(&[("kubectl", &kubectl)]).prints("rewrite_objects secrets"))
    };
    let list = r"printf 'List\na\t1\nb\t2\n'";
    assert_eq!(left(list, r"printf 'a\nb\n'"), Some(0));
    assert_eq!(left(list, "echo a; exit 1"), Some(1));
    assert_eq!(left(list, "exit 1"), Some(2));
    assert_eq!(left(":", ":"), None);
}

fn member(etcdctl: &str, etcdutl: &str) -> Node {
    let node = Node::with(&[("etcdctl", etcdctl), ("etcdutl", etcdutl)]);
    node.prints("mkdir -p member/snap && : >member/snap/db");
    node
}

const SAVE: &str = r#"for path; do :; done; echo "$state" >"$path""#;

#[test]
fn the_first_snapshot_of_a_run_outlives_its_later_ones() {
    let node = member(SAVE, ":");
    for (run, state) in [1, 2, 3, 4, 4, 4, 4].into_iter().zip('a'..) {
        node.prints(&format!("export state={state}; snapshot_etcd run{run}"));
    }
    let kept = node.prints("cd snapshots && grep . *");
    assert_eq!(kept, "run2.db:b\nrun3.db:c\nrun4.db:d\nrun4.latest:g\n");
}

#[test]
fn a_snapshot_that_fails_or_has_no_room_leaves_nothing() {
    let cut_short = format!("{SAVE}; echo lost >&2; exit 1");
    let huge = "size=$(($(stat -f -c '%a * %S' .))); truncate --size $size member/snap/db";
    for (node, before, cause) in [
        (member(&cut_short, ":"), ":", "lost"),
        (member(SAVE, "echo torn; exit 2"), ":", "the snapshot is damaged: torn"),
        (member(SAVE, ":"), huge, "with room for etcd itself"),
    ] {
        assert!(node.fails(&format!("{before}; snapshot_etcd run")).contains(cause), "{cause}");
        assert_eq!(node.prints("ls snapshots"), "");
    }
}

#[test]
fn a_survey_vouches_for_no_tool_that_is_broken() {
    for tool in BROKEN.into_iter().chain([":"]) {
        let node = Node::with(&[("etcdctl", tool), ("kubectl", tool)]);
        let answer = node.prints("survey_members a; survey_api_servers a");
        assert!(!answer.contains("tool") && !answer.contains("ready"), "{answer}");
    }
    let node = Node::with(&[("kubectl", "echo ok")]);
    assert!(node.prints("survey_api_servers a").ends_with("tool\tworks\nready\ta\n"));
}

#[test]
fn a_command_past_its_timeout_is_ended_and_named() {
    let node = Node::with(&[]);
    let error = node.fails("within 1 warm 'sleep 600'");
    assert!(error.contains("'warm' did not finish") && error.contains("running: sleep"), "{error}");
    assert_eq!(node.prints("within 600 quick 'echo done'"), "done\n");
    assert_eq!(node.run("within 600 wrong 'exit 7'").status.code(), Some(7));
}

#[test]
fn a_table_is_sent_only_if_it_differs() {
    let (node, digest) = (Node::with(&[]), Digest::of("a\n"));
    let probe = |function: &str, text: &str| {
        fs::write(node.0.path().join("table"), text).unwrap();
        let printed = node.prints(&format!("set +e\n{NODE_PROBES}\n{function} table {digest}"));
        Vec::from_iter(printed.lines().map(|line| line.split('\t').next().unwrap())).join(" ")
    };
    assert_eq!(probe("probe_table", "a\n"), "large");
    assert_eq!(probe("probe_table", "b\n"), "file");
    for (text, answer) in [
        ("# BEGIN bootstrap\na\n# END bootstrap\n", "block large"),
        ("x\n# BEGIN bootstrap\na\n# END bootstrap\ny\n", "block large"),
        ("# BEGIN bootstrap\na\nb\n# END bootstrap\n", "file"),
        ("# BEGIN bootstrap\na\n", "file"),
        ("a\n# END bootstrap\n", "file"),
    ] {
        assert_eq!(probe("probe_block", text), answer, "{text}");
    }
}

#[test]
fn a_stub_resolver_is_found_without_any_program() {
    let node = Node::with(&[]);
    let ask = || node.run(&format!("{FACTS_PROBES}\nPATH=\nuses_stub_resolver resolv.conf"));
    assert_eq!(ask().status.code(), Some(1));
    for (text, code) in [
        ("# generated\n\nnameserver 127.0.0.53\noptions edns0\n", 0),
        ("nameserver 192.0.2.1\nnameserver\t127.0.0.53", 0),
        ("nameserver 127.0.0.53\r\n", 0),
        ("nameserver 127.0.0.53#stub\n", 0),
        ("# nameserver 127.0.0.53\nnameserver 192.0.2.1 # was 127.0.0.53", 1),
        ("", 1),
    ] {
        fs::write(node.0.path().join("resolv.conf"), text).unwrap();
        assert_eq!(ask().status.code(), Some(code), "{text}");
    }
}

fn sources(dir: &Path, found: &mut Vec<(PathBuf, String)>) {
    for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            sources(&path, found);
        } else if path.extension().is_some_and(|it| it == "rs" || it == "sh") {
            found.push((path.clone(), fs::read_to_string(path).unwrap()));
        }
    }
}

/// A function is told from a program by the underscore in its name.
#[test]
fn every_function_that_rust_calls_exists() {
    let (src, mut files) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), Vec::new());
    sources(&src, &mut files);
    let names = |pattern: &str, text: &str| {
        let pattern = Regex::new(&pattern.replace("NAME", "([a-z]+(?:_[a-z]+)+)")).unwrap();
        BTreeSet::from_iter(pattern.captures_iter(text).map(|it| it[1].to_owned()))
    };
    let all = String::from_iter(files.iter().map(|(_, text)| text.as_str()));
    let defined = names(r#"(?m)(?:^|")NAME\(\) [{(]"#, &all);
    let mut called =
        names(r##"\.(?:call|code)\(\s*(?:&format!\()?r?#?"(?:probe )?NAME[ "]"##, &all);
    // The executor also picks them from tables.
    for (_, text) in files.iter().filter(|(path, _)| path.starts_with(src.join("execute"))) {
        called.extend(names(r#"(?:=> |[ (]\(|if [^{]*\{ |else \{ )"NAME""#, text));
    }
    assert!(called.len() > 80, "the patterns no longer find the calls: {called:?}");
    assert_eq!(Vec::from_iter(called.difference(&defined)), [""; 0]);
}
