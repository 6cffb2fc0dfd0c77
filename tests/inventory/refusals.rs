use crate::support::{Folder, assert_mentions};

fn refusal(name: &str, content: &str) -> String {
    Folder::with(&[(name, content)]).load(name).map(drop).unwrap_err().to_string()
}

#[test]
fn mistakes_are_named_with_their_line() {
    for (name, content, line, cause) in [
        ("a.ini", "[a:children]\nb", 2, "`b` is not declared"),
        ("a.ini", "h\n[a:vars]\nx=1", 2, "`a` is not declared"),
        ("a.ini", "[a:children]\nb\n[b:children]\na", 1, "a is in b is in a"),
        ("a.ini", "[a:children]\nall", 1, "contains itself"),
        ("a.ini", "[a b]", 1, "section header"),
        ("a.ini", "[a] ; note", 1, "only # starts a comment"),
        ("a.ini", "[a:var]", 1, ":vars"),
        ("a.ini", "[a]\nh x={{ y }}", 2, "in quotes"),
        ("a.ini", "h x='y", 1, "quote is not closed"),
        ("a.ini", "[all:vars]\nx: 1", 2, "NAME=VALUE"),
        ("a.ini", "h[01:100]", 1, "different widths"),
        ("a.ini", "h[1:3:0]", 1, "step"),
        ("a.ini", "all:\n  hosts:", 1, "looks like YAML"),
        ("a.yml", "all:\n\thosts:", 2, "tab"),
        ("a.yml", "all:\n  hosts:\n    - a", 2, "without a dash"),
        ("a.yml", "all:\n  hosts:\n    1:", 3, "in quotes"),
        ("a.yml", "all:\n  vars:\n    a: {{ b }}", 3, "must be in quotes"),
        ("a.yml", "all:\n  vars:\n    a: {{ b }}/c", 3, "must be in quotes"),
        ("a.yml", "all:\n---\nall:", 2, "second YAML document"),
        ("a.yml", "all: &a\n  children: *a", 2, "contains it"),
        ("a.yml", "all:\n  vars:\n    a: 1\n    b:\u{a0}2\n", 4, "no-break space"),
        ("a.yml", "plugin: aws_ec2", 1, "plugins are not supported"),
    ] {
        assert_mentions(refusal(name, content), &[&format!("{name}:{line}"), cause]);
    }
}

#[test]
fn yaml_with_a_mistake_is_not_taken_for_a_list_of_hosts() {
    assert_mentions(refusal("hosts.yml", "all\n  hosts:\n    a:\n"), &["invalid YAML"]);
    assert_mentions(refusal("hosts.yml", "- a\n- b\n"), &["must be a map"]);
}

#[test]
fn a_message_does_not_quote_a_value() {
    assert!(!refusal("a.ini", "h ansible_password=open sesame").contains("sesame"));
    assert!(!refusal("a.yml", "all:\n  vars:\n    password: !sesame").contains("sesame"));
}

#[test]
fn input_past_a_limit_is_refused() {
    let aliases: String = (1..12)
        .map(|level| format!("l{level}: &l{level} [{}]\n", format!("*l{}, ", level - 1).repeat(10)))
        .collect();
    let alias_tower: String =
        (1..99).map(|level| format!("l{level}: &l{level} [*l{}]\n", level - 1)).collect();
    let group_tower: String =
        (0..99).map(|level| format!("[g{level}:children]\ng{}\n", level + 1)).collect();
    for (name, content, limit) in [
        ("a.ini", "h[0:99999999999999]".to_owned(), "100000 hosts"),
        ("a.ini", "h[0:999][0:999][0:999]".to_owned(), "100000 hosts"),
        ("a.ini", format!("h[1:90000]{}", " a=1".repeat(99)), "host entries"),
        ("a.ini", (0..10_000).map(|group| format!("[g{group}]\n")).collect(), "10000 groups"),
        ("a.ini", group_tower + "[g99]", "64 levels"),
        ("a.ini", "#".repeat(33 << 20), "32 MiB"),
        ("a.yml", format!("l0: &l0 a\n{aliases}"), "64 MiB"),
        ("a.yml", format!("l0: &l0 a\n{alias_tower}"), "limit of 64"),
        ("a.yml", format!("a: {}{}", "[".repeat(99), "]".repeat(99)), "limit of 64"),
    ] {
        assert_mentions(refusal(name, &content), &[limit]);
    }
}

#[test]
fn a_directory_that_links_to_itself_is_refused() {
    let dir = Folder::with(&[("hosts", "h"), ("group_vars/all/a.yml", "")]);
    for name in ["group_vars/all/x", "group_vars/all/y"] {
        std::os::unix::fs::symlink(".", dir.path(name)).unwrap();
    }
    assert_mentions(dir.load("hosts").unwrap_err(), &["symlink loop"]);
}

#[test]
fn every_broken_variable_file_is_reported() {
    let dir =
        Folder::with(&[("hosts", "h"), ("group_vars/all.yml", "a=1"), ("host_vars/h.yml", "a: [")]);
    assert_mentions(
        dir.load("hosts").unwrap_err(),
        &["all.yml", "must be a map", "h.yml", "invalid YAML"],
    );
}
