use std::sync::Arc;

use bootstrap::inventory::{EvalError, Inventory, Variables};
use secrecy::ExposeSecret;
use serde_json::{Map, Value, json};

use crate::oracle::{self, differences};
use crate::support::{Folder, assert_mentions, value, variables};

const HOSTS: &str = "[etcd]\nn1 ip=192.0.2.1\nn2 ip=192.0.2.2\n[cluster:children]\netcd\n[all:vars]\nown=is-{{ inventory_hostname }}\n";

/// A directory that defines `case0`, `case1` and so on, and each template's value.
fn expressions() -> (Folder, Vec<(String, Value)>) {
    let (inputs, cases) = include_str!("expressions.yml").split_once("\ncases:").unwrap();
    let cases: Vec<(String, Value)> = serde_saphyr::from_str(cases).unwrap();
    let vars: Map<_, _> = cases
        .iter()
        .enumerate()
        .map(|(index, case)| (format!("case{index}"), case.0.clone().into()))
        .collect();
    let dir = Folder::with(&[
        ("hosts", HOSTS),
        ("group_vars/all.yml", inputs.split_once("inputs:").unwrap().1),
    ]);
    dir.write("group_vars/etcd.json", Value::from(vars).to_string());
    (dir, cases)
}

fn assert_cases(cases: &[(String, Value)], actual: impl Fn(usize) -> Value) {
    let wrong = cases
        .iter()
        .enumerate()
        .filter(|(index, (_, expected))| !differences("", &actual(*index), expected).is_empty());
    let wrong: Vec<_> = wrong
        .map(|(index, (template, expected))| {
            format!("{template} is {}, not {expected}", actual(index))
        })
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn expressions_have_their_values() {
    let (dir, cases) = expressions();
    let variables = variables(dir.load("hosts").unwrap());
    assert_cases(&cases, |index| {
        variables
            .get("n1", &format!("case{index}"))
            .map_or_else(|error| error.to_string().into(), |found| found.unwrap().value)
    });
}

#[test]
fn ansible_agrees_with_those_values() {
    let (dir, cases) = expressions();
    let all: Vec<_> = (0..cases.len()).map(|index| format!("case{index}")).collect();
    let message = format!("msg={{{{ [{}] }}}}", all.join(", "));
    let printed = oracle::run("ansible", |command| {
        command
            .args(["n1", "-c", "local", "-m", "debug", "-a", &message, "-i"])
            .arg(dir.path("hosts"))
    });
    let Some(printed) = printed else { return };
    let result: Value = serde_json::from_str(printed.split_once("=>").unwrap().1).unwrap();
    assert_cases(&cases, |index| result["msg"][index].clone());
}

fn inventory(vars: &str) -> Inventory {
    let vars: String = vars.lines().map(|line| format!("    {line}\n")).collect();
    Inventory::from_yaml(&format!("all:\n  hosts: {{n1: , n2: }}\n  vars:\n{vars}")).unwrap()
}

fn failure(vars: &str) -> String {
    match variables(inventory(vars)).get("n1", "x") {
        Err(EvalError::Invalid(diagnostic)) => diagnostic.to_string(),
        other => panic!("{vars} gave {other:?}"),
    }
}

#[test]
fn addresses_are_worked_out() {
    for (expression, expected) in [
        (
            "'10.233.0.0/18,fd00::/116'.split(',') | first | ansible.utils.ipaddr('net') | ipaddr(3) | ipaddr('address')",
            json!("10.233.0.3"),
        ),
        ("'fd00::1000/116' | ipaddr('net') | ipaddr(1)", json!("fd00::1001/116")),
        ("'10.0.0.0/24' | ipaddr(-2)", json!("10.0.0.254/24")),
        ("'10.0.0.0/24' | ipaddr(256)", json!(false)),
        ("'10.0.0.1/24' | ipaddr('net') | ipaddr(1)", json!(false)),
        ("['a', '::1', '10.0.0.1'] | ipv6 | ipwrap", json!(["[::1]"])),
        ("'10.0.0.9/8' | ipaddr('netmask')", json!("255.0.0.0")),
        ("'10.0.0.255' | ipmath(1)", json!("10.0.1.0")),
    ] {
        assert_eq!(
            value(&variables(inventory(&format!("x: \"{{{{ {expression} }}}}\""))), "n1", "x"),
            expected,
            "{expression}"
        );
    }
}

#[test]
fn a_variable_that_is_not_used_cannot_fail() {
    let variables = variables(inventory(
        "x: 1\nbad: '{{ oops | private }}'\nworse: '{% if'\ny: '{{ x if x else bad }}'",
    ));
    assert_eq!(value(&variables, "n1", "y"), 1);
    assert_eq!(variables.origin("n1", "worse").unwrap().to_string(), "inventory.yaml:6");
    assert_eq!(variables.get("n1", "unset"), Ok(None));
}

#[test]
fn failures_name_the_cause_and_the_line() {
    assert_mentions(
        failure("x: '{{ y }}'\ny: 'a{{ z }}'"),
        &["`y`", "`z` is not defined", "inventory.yaml:5"],
    );
    assert_mentions(
        failure("x: '{{ y | default(1) }}'\ny: ['{{ z }}']\nz: '{{ x }}'"),
        &["x -> y -> z -> x"],
    );
    assert_mentions(
        failure("x: '{{ z ~ (y | default(1)) ~ (w is defined) }}'"),
        &["`z` is not defined"],
    );
    assert_mentions(
        failure("x: '{{ (y | default(1)) ~ groups.nope }}'"),
        &["a key or an item that does not exist"],
    );
    assert_mentions(failure("x: '{{ 1 | private }}'"), &["`x`", "private"]);
    assert_mentions(failure("x: 'a {{ b'"), &["invalid Jinja", "!unsafe"]);
    assert_mentions(failure("x: \"{{ lookup('pipe', 'id') }}\""), &["`pipe` is not supported"]);
}

#[test]
fn an_undefined_name_never_passes_as_empty_text() {
    for expression in [
        "z ~ 'a'",
        "z + 'a'",
        "z | lower",
        "z.a.b",
        "[z]",
        "{'a': z}",
        "z | join(',')",
        "z == 1",
        "1 if z else 2",
        "z | int",
        "z | bool",
        "z.split(',')",
        "z | ipaddr",
        "z | length",
        "z | first",
        "1 in z",
        "z | list",
        "z | trim",
        "z[1:]",
        "z | replace('a', 'b')",
        "'%s' | format(z)",
        "'{}'.format(z)",
        "z | split(',')",
        "z | unique",
        "z | map('lower') | list",
    ] {
        assert_mentions(
            failure(&format!("x: \"{{{{ {expression} }}}}\"")),
            &["`z` is not defined"],
        );
        assert_mentions(
            failure(&format!("x: \"a {{{{ {expression} }}}}\"")),
            &["`z` is not defined"],
        );
    }
}

#[test]
fn runaway_templates_are_stopped() {
    let chain: String = (0..100)
        .map(|link| {
            format!("v{link}: \"{{{{ ['v{}'] | map('extract', vars) | first }}}}\"\n", link + 1)
        })
        .collect();
    assert_mentions(failure(&format!("x: '{{{{ v0 }}}}'\n{chain}")), &["limit of 32 variables"]);
    let doubling: String = (0..30)
        .map(|link| format!("v{link}: ['{{{{ v{0} }}}}', '{{{{ v{0} }}}}']\n", link + 1))
        .collect();
    assert_mentions(
        failure(&format!("x: '{{{{ v0 }}}}'\n{doubling}v30: {}", "a".repeat(100_000))),
        &["limit of 16 MiB"],
    );
    assert_mentions(
        failure(
            "x: '{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}'",
        ),
        &["steps"],
    );
    assert_mentions(
        failure(
            "x: '{% set n = namespace(x=1) %}{% for a in range(99999) %}{% set n.x = [n.x] %}{% endfor %}'",
        ),
        &["nested deeper"],
    );
    assert_mentions(failure("x: '{{ ([1] * 99999999) | join }}'"), &["limit of 16 MiB"]);
    assert_mentions(failure(&format!("x: '{{{{ 1{} }}}}'", " + 1".repeat(50_000))), &["operators"]);
    assert_mentions(
        failure(&format!("x: '{{{{ {}1{} }}}}'", "(".repeat(190), ")".repeat(190))),
        &["`x`"],
    );
}

#[test]
fn a_version_keeps_its_last_zero() {
    let vars = "v: 1.30\nall: {kube: 1.30}\na: '{{ v }}'\nb: '{{ no | default(all.kube) }}'\nc: 'v{{ a }}'\nd: '{{ v | string }}'";
    let variables = variables(inventory(vars));
    for name in ["v", "a", "b"] {
        assert_eq!(
            variables.get("n1", name).unwrap().unwrap().written.as_deref(),
            Some("1.30"),
            "{name}"
        );
    }
    assert_eq!(value(&variables, "n1", "c"), "v1.30");
    assert_eq!(value(&variables, "n1", "d"), "1.30");
    assert_mentions(failure("v: 1.30\nx: \"{{ 'v' ~ v }}\""), &["put 1.30 in quotes"]);

    let dir = Folder::with(&[("hosts", "n1 ini=1.30")]);
    let mut sources = dir.sources(&["hosts"]);
    sources.extra_vars = ["pair=1.30", r#"{"json": 1.30}"#, "yaml: 1.30"].map(String::from).into();
    let variables = crate::support::variables(Inventory::load(&sources).unwrap());
    assert_eq!(value(&variables, "n1", "pair"), "1.30");
    for name in ["ini", "json", "yaml"] {
        assert_eq!(
            variables.get("n1", name).unwrap().unwrap().written.as_deref(),
            Some("1.30"),
            "{name}"
        );
    }
}

#[test]
fn text_stays_text() {
    let variables = variables(inventory(
        "a: !unsafe \"{{ b }} $(id) 'c'\\n\"\nb: '<{{ a }}>'\nc: '{{ b }}'\nd: '[1]'\ne: '{{ d }}'",
    ));
    assert_eq!(value(&variables, "n1", "c"), "<{{ b }} $(id) 'c'\n>");
    assert_eq!(value(&variables, "n1", "e"), "[1]");
}

#[test]
fn omit_unsets() {
    let variables =
        variables(inventory("a: '{{ no | default(omit) }}'\nb: {kept: 1, gone: '{{ omit }}'}"));
    assert_eq!(variables.get("n1", "a"), Ok(None));
    assert_eq!(value(&variables, "n1", "b"), json!({"kept": 1}));
}

#[test]
fn defaults_lie_below_and_facts_are_awaited_only_when_they_matter() {
    let inventory = Arc::new(inventory(
        "dir: /opt\nset: '{{ dir | default(ansible_default_ipv4.address) }}'\nuser: \"{{ ansible_user | default('root') }}\"\n\
         ip: \"{{ ansible_default_ipv4.address | default('none') }}\"\npeer: '{{ hostvars.n2.ip }}'\n\
         nic: '{{ ansible_eth1.ipv4 }}'\nshort: '{{ ansible_facts.default_ipv4.address }}'",
    ));
    let map = |value: Value| value.as_object().unwrap().clone();
    let facts = [("n2".to_owned(), map(json!({"ansible_default_ipv4": {"address": "192.0.2.2"}})))];
    let variables = Variables::new(
        &inventory,
        map(
            json!({"dir": "/usr", "bin": "{{ dir }}/bin", "own": "{{ hostvars.n1.own | default(1) }}"}),
        ),
        facts.into(),
    );

    let bin = variables.get("n1", "bin").unwrap().unwrap();
    assert_eq!((bin.value, bin.origin), (json!("/opt/bin"), None));
    assert_eq!(value(&variables, "n1", "own"), 1);
    assert_eq!(value(&variables, "n1", "set"), "/opt");
    assert_eq!(value(&variables, "n1", "user"), "root");
    assert_eq!(value(&variables, "n1", "peer"), "192.0.2.2");
    assert_eq!(value(&variables, "n2", "short"), "192.0.2.2");
    for (host, name) in [("n1", "ip"), ("n1", "short"), ("n1", "nic"), ("n2", "nic")] {
        assert!(
            matches!(variables.get(host, name), Err(EvalError::NeedsFacts(_))),
            "{host} {name}"
        );
    }
}

#[test]
fn the_password_lookup_reads_and_never_writes() {
    let vars = "key: \"{{ lookup('password', inventory_dir + '/credentials/key.creds length=64 chars=hexdigits') | lower }}\"";
    let dir = Folder::with(&[("hosts", "n1"), ("group_vars/all", vars)]);
    assert_mentions(
        variables(dir.load("hosts").unwrap()).get("n1", "key").unwrap_err(),
        &["key.creds does not exist"],
    );
    assert!(!dir.path("credentials").exists());

    dir.write("credentials/key.creds", "ABC123 salt=xyz\n");
    let inventory = Arc::new(dir.load("hosts").unwrap());
    assert_eq!(value(&Variables::new(&inventory, Map::new(), [].into()), "n1", "key"), "abc123");
    assert_eq!(inventory.secrets()[0].expose_secret(), "ABC123");
}
