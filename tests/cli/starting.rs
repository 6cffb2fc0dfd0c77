//! What a new user runs before there is an inventory.

use std::fs;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::operator::{Operator, finish};

fn listing(arguments: &str) -> Value {
    let operator = Operator::new();
    operator.run(&format!("init -o new.yaml {arguments}")).expect(0, "bootstrap plan -i new.yaml");
    let check = operator.run("validate -i new.yaml");
    assert_eq!((check.code, &*check.stderr), (0, ""));
    operator.run("inventory --list -i new.yaml").stdout.parse().unwrap()
}

#[test]
fn init_gives_machines_their_roles() {
    for (arguments, control_plane, workers) in [
        ("192.0.2.1", json!(["cp1"]), json!(["cp1"])),
        ("192.0.2.1,192.0.2.2", json!(["cp1"]), json!(["w1"])),
        (
            "192.0.2.1 192.0.2.2 192.0.2.3",
            json!(["cp1", "cp2", "cp3"]),
            json!(["cp1", "cp2", "cp3"]),
        ),
        (
            "--control-plane 1 no=a.example.com 2001:db8::1 007=192.0.2.3",
            json!(["no"]),
            json!(["w1", "007"]),
        ),
    ] {
        let listing = listing(arguments);
        assert_eq!(listing["kube_control_plane"]["hosts"], control_plane, "{arguments}");
        assert_eq!(listing["kube_node"]["hosts"], workers, "{arguments}");
    }
}

#[test]
fn init_pins_the_default_release_and_chooses_nftables() {
    let listing = listing("192.0.2.1");
    let variables = &listing["_meta"]["hostvars"]["cp1"];
    assert_eq!(variables["kube_proxy_mode"], "nftables");
    let default = format!("| `kube_version` | {} |", variables["kube_version"].as_str().unwrap());
    assert!(include_str!("../../docs/versions.md").contains(&default), "{default}");
}

#[test]
fn init_has_room_for_many_machines_behind_an_endpoint() {
    let machines = Vec::from_iter((1..=200).map(|last| format!("192.0.2.{last}"))).join(" ");
    let listing = listing(&format!("--endpoint 192.0.2.250 -u true {machines}"));
    let last = &listing["_meta"]["hostvars"]["w197"];
    assert_eq!(last["loadbalancer_apiserver"]["address"], "192.0.2.250");
    assert_eq!(
        (&last["ansible_host"], &last["ansible_user"]),
        (&json!("192.0.2.200"), &json!("true"))
    );
    assert_eq!(listing["kube_load_balancer"]["children"], json!(["kube_control_plane"]));
}

#[test]
fn init_refuses_what_makes_no_cluster_and_replaces_no_file() {
    let operator = Operator::new();
    for (arguments, words) in [
        ("", "MACHINE"),
        ("192.0.2.300", "neither an IP address"),
        ("root@192.0.2.1", "--user"),
        ("'{{ x }}'", "use letters"),
        ("192.0.2.1 192.0.2.1", "192.0.2.1 is given twice"),
        ("192.0.2.1 cp1=192.0.2.2", "cp1 is given twice"),
        ("a_b=192.0.2.1", "do not form a valid cluster"),
        ("--control-plane 2 192.0.2.1 192.0.2.2", "odd number"),
        ("--control-plane 3 192.0.2.1", "at most 1"),
        ("-o inventory.yaml 192.0.2.1", "cannot create inventory.yaml"),
    ] {
        operator.run(&format!("init {arguments}")).expect(1, words);
    }
    assert_eq!(fs::read_to_string(operator.path("inventory.yaml")).unwrap(), operator.inventory());
}

#[test]
fn bash_completes_commands_and_options() {
    let operator = Operator::new();
    operator.write("completions", &operator.run("completions bash").stdout);
    let script = r#". ./completions
        try() { COMP_WORDS=(bootstrap "$@") COMP_CWORD=$#; _bootstrap bootstrap "${!#}" ""; echo "${COMPREPLY[*]}"; }
        try remo; try apply --tra"#;
    let mut bash = Command::new("bash");
    bash.args(["-c", script]).current_dir(operator.path("."));
    bash.stdin(Stdio::piped()).stdout(Stdio::piped());
    assert_eq!(finish(&mut bash, "").stdout, "remove-node\n--trace\n");
}

#[test]
fn every_command_has_a_man_page() {
    let operator = Operator::new();
    assert!(operator.run("man").stdout.contains(".TH bootstrap 1"));
    operator.run("man --out man1").expect(0, "");
    let page = fs::read_to_string(operator.path("man1/bootstrap-cni-switch.1")).unwrap();
    assert!(page.contains(r"allow\-unenforced\-policies"), "{page}");
}
