//! The commands that can destroy a cluster, one after another on one small cluster.

use std::fs;
use std::io::Read;
use std::process::Command;

use serde_json::json;

use crate::checks;
use crate::harness::State::{Bare, Spent};
use crate::harness::{Lab, Outcome, Release, Scenario, Shape, Witness, figure};
use crate::upgrade::runs;

const PROXY_PASSWORD: &str = "pr0xy%24ecret4711";
const VAULT_VALUE: &str = "v4ult$<&'%value";
const ROLE: &str = "
vars: {site_value: ''}
resources:
  - {file: /etc/site.env, content: 'A={{ vars.site_value | env_value }} B={{ vars.site_value | tojson }}'}
  - {command: talk, unless: 'test -e /run/talked', run: 'systemd-run --unit bootstrap-talk --wait cat /etc/site.env; touch /run/talked'}
";

pub fn scenarios() -> Vec<Scenario> {
    vec![Scenario::new("lifecycle::from_a_backup_to_a_reset", Shape::Single, Bare, whole_life)]
}

fn whole_life(lab: &mut Lab) {
    let bare = lab.on("cp1", crate::removal::TRACES);
    let (old, new) = (Release::older(lab.shape), Release::current(lab.shape));
    old.write_to(&mut lab.inventory);
    lab.inventory.set(
        "all",
        json!({ "https_proxy": format!("http://user:{PROXY_PASSWORD}@10.77.0.1:3128") }),
    );
    lab.inventory.set("all", json!({ "preflight_skip": ["reach"] }));
    lab.finish();
    lab.state = Spent;
    let witness = Witness::start(lab);

    encrypt(lab, &witness);
    support_file_has_no_secret(lab, &witness);
    let backup = lab.dir.join("backup").display().to_string();
    lab.run(&["backup", "--out", &backup]).exits(0);

    new.write_to(&mut lab.inventory);
    figure("an upgrade", lab.apply().took);
    runs(lab, &new);
    lab.on("cp1", "kubectl create configmap too-late; etcdctl.sh snapshot save /root/new.db");
    let back = old.with_runtime_of(&new);
    back.write_to(&mut lab.inventory);
    let from_snapshot = ["restore", "--yes", "--from", "cp1", "--snapshot", "/root/new.db"];
    lab.run(&from_snapshot)
        .exits(1)
        .says(&format!("the snapshot was written by {}", new.version("kube")));
    figure("a rollback", lab.run(&["rollback", "--yes"]).exits(0).took);
    runs(lab, &back);
    lab.try_on("cp1", "kubectl get configmap too-late").exits(1).says("NotFound");

    lab.on("cp1", "kubectl delete secret witness");
    a_failed_restore_leaves_no_copy(lab, &backup);

    figure("a restore", lab.run(&["restore", &backup, "--yes"]).exits(0).took);
    witness.check(lab);

    grow_and_shrink(lab);
    witness.check(lab);
    lab.run(&["reset", "--yes"]).exits(0);
    assert_eq!(lab.on("cp1", crate::removal::TRACES), bare);
}

fn encrypt(lab: &mut Lab, witness: &Witness) {
    // The marker is also in the Deployment, which stays in plain text.
    let text = format!("{}-of-a-secret", witness.marker);
    lab.on("cp1", &format!("kubectl create secret generic earlier --from-literal value={text}"));
    let search = format!("grep -qa {text} /var/lib/etcd/member/snap/db");
    lab.await_on("cp1", &search);
    lab.inventory.set("all", json!({ "kube_encrypt_secret_data": true }));
    figure("turning encryption on", lab.apply().took);
    lab.try_on("cp1", &search).exits(1);
}

fn support_file_has_no_secret(lab: &mut Lab, witness: &Witness) {
    let path = |name: &str| lab.dir.join(name).display().to_string();
    let (vault, password, out) =
        (path("vault.yml"), path("vault-password"), path("support.tar.gz"));
    fs::write(&vault, json!({ "site_value": VAULT_VALUE }).to_string()).unwrap();
    fs::write(&password, "open sesame\n").unwrap();
    let ansible_vault = concat!(env!("CARGO_MANIFEST_DIR"), "/target/tools/bin/ansible-vault");
    Outcome::of(Command::new(ansible_vault).args([
        "encrypt",
        "--vault-password-file",
        &password,
        &vault,
    ]))
    .exits(0);
    fs::create_dir_all(path("roles")).unwrap();
    fs::write(path("roles/site.yaml"), ROLE).unwrap();
    let options = ["-e", &format!("@{vault}"), "--vault-password-file", &password];
    let apply = lab.run(&[&["apply", "--yes", "--diff"], &options[..]].concat()).exits(0);
    // So that the plan has it too.
    lab.on(
        "cp1",
        "journalctl -u bootstrap-talk | grep v4ult; rm /etc/site.env /etc/bootstrap/proxy.env",
    );
    lab.run(&[&["support", "--out", &out], &options[..]].concat()).exits(0);
    fs::remove_dir_all(lab.dir.join("roles")).unwrap();

    let mut archive = Vec::new();
    flate2::read::GzDecoder::new(fs::File::open(out).unwrap()).read_to_end(&mut archive).unwrap();
    let text = String::from_utf8_lossy(&archive).into_owned() + &apply.to_string();
    for part in [
        "support/status.json",
        "nodes/cp1/pod-etcd.log",
        "+A=\"(redacted)\"",
        "]: A=\"(redacted)\"",
        "HTTPS_PROXY",
    ] {
        assert!(text.contains(part), "the file lacks {part}");
    }
    lab.remember_secrets();
    assert!(lab.secrets.values().any(|origin| origin.starts_with("encryption key")));
    let own = ["v4ult", "%value", "ecret4711", "PRIVATE KEY", &witness.marker];
    for secret in own.into_iter().chain(lab.secrets.keys().map(String::as_str)) {
        assert!(
            !text.contains(secret),
            "the file holds {}",
            lab.secrets.get(secret).map_or(secret, |it| it)
        );
    }
}

fn a_failed_restore_leaves_no_copy(lab: &mut Lab, backup: &str) {
    let copies = "find /var/lib/bootstrap /var/lib/etcd -name '*.db' -o -name db | sort";
    let before = lab.on("cp1", copies);
    let refusal = r#"[ "$1" != stop ] || { echo it will not stop >&2; exit 1; }; exec /usr/bin/systemctl "$@""#;
    lab.shadow("cp1", "systemctl", refusal);
    let failed = lab.run(&["restore", backup, "--yes"]);
    lab.unshadow("cp1");
    failed.exits(1).says("it will not stop");
    assert_eq!(lab.on("cp1", copies), before);
}

fn grow_and_shrink(lab: &mut Lab) {
    for node in ["cp2", "cp3"] {
        lab.machine("add", node);
        lab.inventory.add(node, &["kube_control_plane", "etcd"]);
    }
    figure("growing to three members", lab.apply().took);
    checks::etcd_is_healthy(lab);
    // The first of the four snapshots is from before either member joined.
    let members = "for db in /var/lib/bootstrap/snapshots/*.db; do grep -qa 10.77.0.1[23]:2380 $db || echo $db; done";
    assert_ne!(lab.on("cp1", members), "");

    figure("removing two members", lab.run(&["remove-node", "cp2", "cp3", "--yes"]).exits(0).took);
    ["cp2", "cp3"].into_iter().for_each(|node| lab.inventory.remove(node));
    checks::etcd_is_healthy(lab);
}
