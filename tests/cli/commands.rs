use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::operator::{Operator, finish};

const CONNECTING: [&str; 6] =
    ["plan --detailed-exitcode", "apply -y", "apply -CD", "status", "graph", "kubeconfig"];

#[test]
fn help_is_a_result_and_a_usage_error_is_1() {
    let operator = Operator::new();
    let help = operator.run("--help");
    assert!(help.code == 0 && help.stdout.contains("apply"));
    for (line, words) in [
        ("", "Usage"),
        ("plan --jsno", "--json"),
        ("plan", "no inventory was given"),
        ("apply --forks 0", "--forks"),
        ("apply --plan a --limit b", "cannot be used with"),
        ("plan --ssh-common-args '-p nine'", "not a port"),
        ("watch --interval 0s", "from 1s to 30d"),
        ("watch", "no inventory was given"),
    ] {
        operator.run(line).expect(1, words);
    }
}

#[test]
fn unreachable_hosts_are_named_with_their_cause() {
    let operator = Operator::new();
    for command in CONNECTING {
        let outcome = operator.run(&format!("{command} -i inventory.yaml -b -u me -T 5"));
        outcome.expect(4, "cp1");
        outcome.expect(4, "refused");
        assert_eq!(outcome.stdout, "");
        assert!(!outcome.stderr.contains('\u{1b}'));
    }
}

#[test]
fn bad_input_stops_a_command_before_it_connects() {
    let operator = Operator::new();
    for command in CONNECTING {
        let outcome = operator.run(&format!("{command} -i inventory.yaml -e kube_pods_subnet=x"));
        outcome.expect(1, "kube_pods_subnet");
        assert!(!outcome.stderr.contains("error: error"));
    }
    operator.run("apply -i inventory.yaml -e kube_network_plugin=weave").expect(1, "weave");
    operator
        .run("cni switch -i inventory.yaml --to flannel")
        .expect(1, "set `kube_network_plugin: flannel`");
    operator.run("apply -i inventory.yaml -l cp9").expect(1, "cp9");
    operator.run("apply -i inventory.yaml -l 'all:!cp1'").expect(1, "no host");
    assert_eq!(operator.logs().len(), 0);
}

#[test]
fn an_unusable_saved_plan_is_explained() {
    let operator = Operator::new();
    let whole = include_str!("fixtures/saved-plan-v1.json");
    operator.run("apply --plan plan.json").expect(1, "cannot use the saved plan plan.json");
    for (text, words) in [
        ("", "damaged"),
        (&whole[..whole.len() / 2], "damaged"),
        (&whole.replace("plan_digest", "digest"), "plan_digest"),
        (r#"{"version": 2, "saved": 1}"#, "version 2"),
        (r#"{"version": 1}"#, "plan --out"),
    ] {
        operator.write("plan.json", text);
        operator.run("apply --plan plan.json").expect(1, words);
    }
}

#[test]
fn a_saved_plan_names_its_inventory_unless_told_otherwise() {
    let operator = Operator::new();
    let whole = include_str!("fixtures/saved-plan-v1.json");
    let saved = |name| whole.replace("/srv/cluster/inventory.yaml", name);
    operator
        .write("plan.json", &format!("\u{feff}{}", saved("inventory.yaml").replace('\n', "\r\n")));
    operator.run("apply --plan plan.json").expect(4, "cp1");
    operator.write("plan.json", &saved("moved.yaml"));
    operator.run("apply --plan plan.json").expect(1, "moved.yaml");
    operator.run("apply --plan plan.json -i inventory.yaml").expect(4, "cp1");
}

#[test]
fn passwords_come_from_standard_input_or_a_file_and_are_not_repeated() {
    let operator = Operator::new();
    // The cause of the failure has this word in it, so it shows what the program took for a secret.
    let hides_the_word = |options: &str, input: &str| {
        let line = format!("plan -vv -i inventory.yaml {options}");
        let outcome = finish(&mut operator.command(&line), input);
        outcome.expect(4, "(redacted)");
        assert!(!outcome.stderr.contains("refused"), "{}", outcome.stderr);
    };
    hides_the_word("-K", "refused\r\n");
    hides_the_word("-k -K", "other one\nrefused");
    hides_the_word("-e ansible_become_password=refused", "");
    operator.write("password", "\u{feff}refused\r\n");
    hides_the_word("--become-password-file password", "");
    for log in operator.logs() {
        assert!(!fs::read_to_string(log).unwrap().contains("refused"));
    }
    operator.run("plan -i inventory.yaml -K").expect(1, "standard input is empty");
    operator.run("plan -i inventory.yaml --become-password-file none").expect(1, "from none");
}

#[test]
fn a_run_leaves_a_private_log_and_prunes_only_its_own_kind() {
    let operator = Operator::new();
    let outcome = operator.run("apply -i inventory.yaml");
    let [log] = operator.logs().try_into().unwrap();
    assert_eq!(fs::metadata(&log).unwrap().mode() & 0o777, 0o600);
    let text = fs::read_to_string(&log).unwrap();
    assert!(text.contains("refused") && text.contains("info: "), "{text}");
    assert!(!outcome.stderr.contains("info: "));

    let old = |day| log.with_file_name(format!("plan-200001{day:02}T000000.000Z-1.log"));
    let foreign = log.with_file_name("plan-1999.log");
    (0..60).map(old).chain([foreign.clone()]).for_each(|path| fs::write(path, "").unwrap());
    operator.run("plan -v -i inventory.yaml").expect(4, "info: ");
    assert_eq!(operator.logs().len(), 52);
    assert!(log.exists() && foreign.exists() && old(11).exists() && !old(10).exists());
}

#[test]
fn a_log_that_cannot_be_written_is_a_warning() {
    let operator = Operator::new();
    let mut command = operator.command("plan -i inventory.yaml");
    command.env("BOOTSTRAP_LOG_DIR", operator.path("inventory.yaml/logs"));
    finish(&mut command, "").expect(4, "warning: this run has no log");
}

#[test]
fn closed_pipes_leave_the_exit_code_alone() {
    let operator = Operator::new();
    for (line, code) in [("--help", 0), ("schema", 0), ("plan -v -i inventory.yaml", 4)] {
        let closed = || std::io::pipe().unwrap().1;
        let status = operator.command(line).stdout(closed()).stderr(closed()).status().unwrap();
        assert_eq!(status.code(), Some(code), "{line}");
    }
}

#[test]
fn a_kubeconfig_is_refused_before_connecting_if_its_identity_is_unfit() {
    let operator = Operator::new();
    for (options, words) in [
        ("--as ops --group system:masters", "bypasses RBAC"),
        ("--as ops --ttl 0s", "at least a second"),
        ("--as ops --ttl soon", "--ttl"),
        ("--group ops", "--as"),
    ] {
        operator.run(&format!("kubeconfig -i inventory.yaml {options}")).expect(1, words);
    }
}

#[test]
fn status_prints_json_when_it_fails_too() {
    let operator = Operator::new();
    for (inventory, code, cause) in
        [("inventory.yaml", 4, "every host is unreachable"), ("missing.yaml", 1, "missing.yaml")]
    {
        let outcome = operator.run(&format!("status --json -i {inventory}"));
        let json: serde_json::Value = serde_json::from_str(&outcome.stdout).unwrap();
        assert!(outcome.code == code && json["error"].as_str().unwrap().contains(cause), "{json}");
    }
}
