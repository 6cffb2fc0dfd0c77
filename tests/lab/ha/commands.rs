//! The commands and options around a plain apply.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use bootstrap::k8s::kubeconfig::Kubeconfig;
use bootstrap::k8s::pki::Certificate;
use serde_json::{Value, json};

use crate::checks;
use crate::harness::{Lab, Outcome, Snapshot, address, eventually, lab_command};

pub fn kubeconfig(lab: &mut Lab) {
    let path = lab.dir.join("admin.conf");
    lab.run(&["kubeconfig", "--out", path.to_str().unwrap()]).exits(0);
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    let kubectl = |arguments: &[&str]| {
        let mut command = lab_command();
        command.arg("exec").arg(Lab::files().join("artifacts/kubectl")).args(arguments);
        command.env("KUBECONFIG", &path).env("HOME", path.parent().unwrap()).env("NO_PROXY", "*");
        Outcome::of(&mut command).exits(0)
    };
    kubectl(&["config", "view"]).prints(&format!("https://{}:8443", address("vip")));
    kubectl(&["get", "nodes", "-o", "name"]).prints("node/w2");
    kubectl(&["auth", "can-i", "*", "*"]).prints("yes");

    let user =
        ["--as", "intern", "--group", "viewers", "--ttl", "90m", "--out", path.to_str().unwrap()];
    lab.run(&[&["kubeconfig"], &user[..]].concat()).exits(0).says("cannot be revoked");
    let identity = kubectl(&["auth", "whoami", "-o", "json"]).json()["status"]["userInfo"].take();
    assert_eq!(identity["username"], "intern");
    assert_eq!(identity["groups"], json!(["viewers", "system:authenticated"]));
    assert!(!kubectl(&["auth", "can-i", "--list"]).stdout.contains("[*]"));
    let config = Kubeconfig::parse(&fs::read_to_string(&path).unwrap()).unwrap();
    let certificate = Certificate::parse(&config.client.certificate).unwrap();
    // It is backdated by five minutes.
    assert_eq!(certificate.not_after - certificate.not_before, 95 * 60);
    lab.run(&["kubeconfig", "--as", "intern", "--ttl", "20years"]).exits(1).says("a shorter TTL");
}

pub fn status(lab: &mut Lab) {
    let outcome = lab.run(&["status", "--json"]).exits(0);
    let status = outcome.json();
    let names = |list: &str, flag: &str| -> Value {
        let items = status[list].as_array().into_iter().flatten();
        items.filter(|item| item[flag] == true).map(|item| item["name"].clone()).collect()
    };
    assert_eq!(names("nodes", "ready"), json!(lab.nodes()), "{outcome}");
    assert_eq!(names("etcd", "healthy"), json!(lab.control_plane()), "{outcome}");
    assert_eq!(status["virtual_address"]["holders"], json!([super::holder(lab)]), "{outcome}");
    assert_eq!(status["drift"]["changes"], 0, "{outcome}");

    let leaders = names("etcd", "leader");
    assert_eq!(leaders.as_array().unwrap().len(), 1, "{outcome}");
    let ask = format!("{} endpoint status -w json", checks::etcdctl(lab));
    let member = &lab.try_on(leaders[0].as_str().unwrap(), &ask).exits(0).json()[0]["Status"];
    assert_eq!(member["leader"], member["header"]["member_id"], "{outcome}");

    let version =
        lab.on("cp1", "kubectl get node cp1 -o jsonpath={.status.nodeInfo.kubeletVersion}");
    let reported = status["nodes"][0]["kubelet_version"].as_str().unwrap();
    assert_eq!(reported.trim_start_matches('v'), version.trim_start_matches('v'));

    let first = |field: &str| status["certificates"][0][field].as_str().unwrap();
    let expiry = format!(
        "{{ sed -n 's/.*client-certificate-data: *//p' {0} | base64 -d; cat {0}; }} |
           openssl x509 -noout -enddate -dateopt iso_8601",
        first("path")
    );
    let expiry = lab.on(first("node"), &expiry).replace(' ', "T");
    assert_eq!(expiry, format!("notAfter={}", first("expires")));
    lab.run(&["status"]).exits(0).prints("w2").prints(&address("vip"));
}

const SYSCTL: &str = "sysctl -n net.ipv4.tcp_keepalive_time";

fn sysctl(value: &str) -> Value {
    json!({ "additional_sysctl": [{ "name": "net.ipv4.tcp_keepalive_time", "value": value }] })
}

pub fn saved_plans(lab: &mut Lab) {
    let path = lab.outputs().join("saved-plan.json");
    let path = path.to_str().unwrap();
    let before = lab.on("w1", SYSCTL);
    lab.inventory.set("w1", sysctl("601"));
    lab.run(&["plan", "--out", path]).exits(0).prints("601");

    lab.inventory.set("w1", sysctl("602"));
    lab.run(&["apply", "--plan", path]).exits(1).says("the inventory has changed");
    lab.inventory.set("w1", sysctl("601"));
    lab.on("w2", "chmod 666 /etc/containerd/config.toml");
    lab.run(&["apply", "--plan", path]).exits(1).says("the nodes have changed");
    assert_eq!(lab.on("w1", SYSCTL), before, "a refused plan was applied");

    lab.run(&["plan", "--out", path]).exits(0);
    lab.run(&["apply", "--plan", path]).exits(0);
    assert_eq!(lab.on("w1", SYSCTL), "601");
    assert_eq!(lab.on("w2", "stat -c %a /etc/containerd/config.toml"), "640");
    lab.plan_is_empty();
}

pub fn check_limit_and_tags(lab: &mut Lab) {
    let files = ["/etc/containerd/config.toml", "/var/lib/kubelet/config.yaml"].join(" ");
    let modes = |lab: &Lab| {
        ["w1", "w2"].map(|node| lab.on(node, &format!("stat -c %a {files}")).replace('\n', " "))
    };
    for node in ["w1", "w2"] {
        lab.on(node, &format!("chmod 666 {files}"));
    }
    let before = Snapshot::full(lab);
    lab.run(&["apply", "--check", "--diff"]).exits(0).prints("config.toml").prints("config.yaml");
    lab.run(&["apply", "--yes", "--tags", "no-such-tag"]).exits(1).says("no-such-tag");
    before.still_holds(lab);

    lab.run(&["apply", "--yes", "--limit", "kube_node:!w2"]).exits(0);
    assert_eq!(modes(lab), ["640 600", "666 666"]);
    lab.run(&["apply", "--yes", "--tags", "containerd"]).exits(0);
    assert_eq!(modes(lab), ["640 600", "640 666"]);
    lab.apply();
    assert_eq!(modes(lab), ["640 600", "640 600"]);
}

pub fn watch(lab: &mut Lab) {
    let manifest = "/etc/kubernetes/manifests/kube-apiserver.yaml";
    let read = format!("cat {manifest}");
    let (original, applied) = (lab.on("cp3", &read), lab.inventory.clone());
    let before = (Snapshot::processes(lab), lab.on("w2", SYSCTL));
    lab.on("cp3", &super::drift::add_flag("kube-apiserver"));
    let edited = lab.on("cp3", &read);
    assert_ne!(edited, original);

    lab.inventory.set("w2", sysctl("603"));
    let mut watch = lab.start(&["watch", "--fix", "--interval", "2s"]);
    watch.until_text("not the one last applied");
    assert_eq!(lab.on("cp3", &read), edited, "it repaired with another inventory");

    lab.inventory = applied;
    lab.write_inventory();
    eventually("the manifest is restored", 180, || {
        let report = || watch.read("stdout") + &watch.read("stderr");
        (lab.try_on("cp3", &read).stdout.trim() == original).then_some(()).ok_or_else(report)
    });
    watch.signal("TERM");
    let outcome = watch.wait().exits(0);
    checks::control_plane_settles(lab);
    let flags = lab.process("cp3", "kube-apiserver", "cmdline");
    assert!(!flags.contains(&"--v=1".into()), "the edited server still runs\n{outcome}");
    assert_eq!(lab.on("w2", SYSCTL), before.1, "it rolled out an inventory that nobody applied");
    before.0.restarted_at_most(lab, &["cp3/kube-apiserver"], &outcome);
    lab.plan_is_empty();
}
