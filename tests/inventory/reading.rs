use bootstrap::inventory::Inventory;
use serde_json::json;

use crate::support::{Folder, assert_mentions, listing, value, variables};

const INI: &str = "[web]\nw[1:2] note=\"é b\"\n\n[web:vars]\nport=80\n";
const YAML: &str = "web:\n  hosts:\n    w[1:2]: {note: é b}\n  vars:\n    port: 80\n";

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let host = json!({"note": "é b", "port": 80});
    let expected = json!({"_meta": {"hostvars": {"w1": host, "w2": host}}, "all": {"children": ["ungrouped", "web"]}, "web": {"hosts": ["w1", "w2"]}});
    for (name, text) in [
        ("hosts.ini", INI),
        ("hosts", INI),
        ("hosts.yml", INI),
        ("hosts.yml", YAML),
        ("hosts", YAML),
        ("HOSTS.YML", YAML),
    ] {
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        for bytes in [
            text.trim_end().into(),
            text.replace('\n', " \t\n").into(),
            text.replace('\n', "\r").into(),
            text.replace("] note", "]\tnote").replace(": 80", ":\t80").into(),
            [b"# caf\xe9\n", text.as_bytes()].concat(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            marked.into_bytes(),
        ] {
            let dir = Folder::with(&[]);
            dir.write(name, &bytes);
            assert_eq!(
                listing(&dir.load(name).unwrap()),
                expected,
                "{name}: {}",
                bytes.escape_ascii()
            );
        }
    }
}

#[test]
fn each_level_of_precedence_beats_those_below() {
    let dir = Folder::with(&[
        ("hosts", "[g]\nh x=5\n[g:vars]\nx=2\n[all:vars]\nx=1\n"),
        ("group_vars/all.yml", "x: 3"),
        ("group_vars/g/a.yml", "x: 4"),
        ("group_vars/unused.yml", "[never opened"),
        ("host_vars/h.json", r#"{"x": 6}"#),
        ("extra.yml", "x: 7"),
    ]);
    let mut sources = dir.sources(&["hosts"]);
    sources.extra_vars.push(format!("@{}", dir.path("extra.yml").display()));
    let inventory = Inventory::load(&sources).unwrap();
    let values: Vec<_> = inventory
        .explain("h", "x")
        .unwrap()
        .iter()
        .map(|definition| definition.raw.to_json())
        .collect();
    assert_eq!(values, [7, 6, 5, 4, 3, 2, 1]);
    assert_eq!(inventory.definitions().count(), 7);
    assert_eq!(value(&variables(inventory), "h", "x"), 7);
}

#[test]
fn a_kubespray_directory_is_a_source() {
    let dir = Folder::with(&[
        ("inventory.ini", "[g]\nh"),
        ("group_vars/g.yml", "x: 1"),
        ("credentials/key.creds", "abc"),
        ("artifacts/admin.conf", "kind: Config"),
        ("patches/kube-scheduler+merge.yaml", "metadata: {name: x}"),
        ("README.md", "Our cluster"),
    ]);
    let inventory = dir.load("").unwrap();
    assert_eq!(inventory.directory("h"), Some(dir.root()));
    assert_eq!(
        listing(&inventory),
        json!({"_meta": {"hostvars": {"h": {"x": 1}}}, "all": {"children": ["ungrouped", "g"]}, "g": {"hosts": ["h"]}})
    );
}

#[test]
fn a_stale_ini_file_in_a_directory_adds_no_hosts() {
    let inventory =
        Folder::with(&[("inventory.ini", "stale"), ("hosts.yaml", "all: {hosts: real}")])
            .load("")
            .unwrap();
    assert_eq!(inventory.hosts().collect::<Vec<_>>(), ["real"]);
    assert_mentions(inventory.warnings(), &["is ignored", "inventory.ini"]);
}

#[test]
fn a_group_made_later_brings_its_variables() {
    let dir = Folder::with(&[
        ("hosts", "a\nb"),
        ("group_vars/all", "x: 1"),
        ("group_vars/late.yml", "x: 2"),
    ]);
    let mut inventory = dir.load("hosts").unwrap();
    assert_eq!(
        (inventory.group("late"), inventory.group("ungrouped")),
        (None, Some(vec!["a", "b"]))
    );
    inventory.add_to_group("late", &["b".to_owned()]).unwrap();
    assert_eq!(
        (inventory.group("late"), inventory.group("ungrouped")),
        (Some(vec!["b"]), Some(vec!["a"]))
    );
    let variables = variables(inventory);
    assert_eq!([value(&variables, "a", "x"), value(&variables, "b", "x")], [1, 2]);
}

#[test]
fn slips_that_ansible_lets_pass_are_warned_of() {
    let dir = Folder::with(&[
        (
            "hosts",
            "[masters]\nm1\n[etcd]\nmasters\n[bastion]\nbastion\n[all:vars]\na=b\t# c\nd=1 # e",
        ),
        ("group_vars/all/a.yml", "x: 1\nx: 2"),
        ("group_vars/all.yml", "y: 1"),
    ]);
    let inventory = dir.load("hosts").unwrap();
    assert_eq!(inventory.warnings().iter().count(), 4);
    assert_mentions(
        inventory.warnings(),
        &[
            "`masters` is a group",
            "hosts:4",
            "part of the value of `a`",
            "`x` is set again",
            "a.yml:2",
            "is ignored",
            "all.yml",
        ],
    );
}

#[test]
fn patterns_select_hosts() {
    let dir = Folder::with(&[
        ("hosts", "[cp]\ncp[1:3]\n[workers]\nw[1:3]\ncp3\n2001:db8::1\n[empty]"),
        ("retry", "w2\n\ncp1\n"),
    ]);
    let inventory = dir.load("hosts").unwrap();
    for (pattern, expected) in [
        ("cp", "cp1 cp2 cp3"),
        ("w1, cp2", "w1 cp2"),
        ("cp:w1:empty", "cp1 cp2 cp3 w1"),
        ("cp:&workers", "cp3"),
        ("!cp1,cp", "cp2 cp3"),
        ("!workers", "cp1 cp2"),
        ("*2", "cp2 w2"),
        (r"~(cp|w)[13]$", "cp1 cp3 w1 w3"),
        ("cp[0]:cp[-1]", "cp1 cp3"),
        ("cp[1:]", "cp2 cp3"),
        ("workers[0:1]", "w1 w2"),
        ("2001:db8::1", "2001:db8::1"),
        (&format!("@{}", dir.path("retry").display()), "w2 cp1"),
    ] {
        assert_eq!(inventory.select(pattern).unwrap().join(" "), expected, "{pattern}");
    }
    for (pattern, cause) in [
        ("cp:!cp9", "matches `cp9`"),
        ("cp[3]", "out of range"),
        ("~(", "invalid"),
        ("", "empty"),
        ("cp:!cp", "no hosts"),
    ] {
        assert_mentions(inventory.select(pattern).unwrap_err(), &[cause]);
    }
}
