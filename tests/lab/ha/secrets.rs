//! Encryption at rest, and keys that must stay on the nodes.

use std::fs;

use serde_json::json;

use super::install::on_another_computer;
use crate::checks;
use crate::harness::{Lab, Snapshot, Writer, address, figure};

pub fn encryption(lab: &mut Lab) {
    let writer = Writer::of_secrets(lab);
    let keys = "sha256sum /etc/kubernetes/pki/secrets_encryption.yaml";

    lab.inventory.set("all", json!({ "kube_encrypt_secret_data": true }));
    figure("turning encryption on", lab.apply().took);
    checks::control_plane_settles(lab);
    lab.remember_secrets();
    let is_known = lab.secrets.values().any(|origin| origin.starts_with("encryption key"));
    assert!(is_known, "the search for leaks does not know the encryption key");
    all_are_stored(lab, &writer, true);

    let key = lab.on("cp1", keys);
    assert_eq!([lab.on("cp2", keys), lab.on("cp3", keys)], [key.as_str(); 2]);
    let before = Snapshot::full(lab);
    on_another_computer(lab, "r7", |lab| drop(lab.apply().says("nothing changed")));
    before.still_holds(lab);

    lab.inventory.set("all", json!({ "kube_encrypt_secret_data": null }));
    figure("turning encryption off", lab.apply().took);
    checks::control_plane_settles(lab);
    all_are_stored(lab, &writer, false);

    // A server that is restarting does not answer, or says "later". One that cannot decrypt says 500.
    let reads = writer.finish(lab, "cp1", "encryption going on and off");
    let is_fine = |code: &str| ["200", "000", "429", "503"].contains(&code);
    let unreadable: Vec<_> = reads.iter().filter(|(code, _)| !is_fine(code)).collect();
    assert!(unreadable.is_empty(), "Secrets could not be read: {unreadable:?}");
    for node in lab.control_plane() {
        let server = format!("//{}:", address(&node));
        let was_read = reads.iter().any(|(code, url)| code == "200" && url.contains(&server));
        assert!(was_read, "nothing was read through {node}");
    }
}

/// Checks the raw values in etcd, and that every API server can list them.
fn all_are_stored(lab: &Lab, writer: &Writer, encrypted: bool) {
    writer.await_write();
    let (etcdctl, namespace) = (checks::etcdctl(lab), &writer.namespace);
    let raw = lab.on("cp1", &format!("{etcdctl} get --prefix /registry/secrets/{namespace}/"));
    let total = raw.matches("/registry/secrets/").count();
    let found = (raw.matches("k8s:enc:secretbox:").count(), raw.matches("in-the-clear").count());
    assert!(total > 1, "etcd has {total} of the Secrets");
    let wanted = if encrypted { (total, 0) } else { (0, total) };
    assert_eq!(found, wanted, "how many Secrets are encrypted, and how many are in the clear");
    for node in lab.control_plane() {
        lab.on(&node, "kubectl --server https://127.0.0.1:6443 get secrets -A -o name");
    }
}

pub fn none_leaks(lab: &mut Lab) {
    // Besides what earlier scenarios printed: the most talkative runs, about files that hold keys.
    lab.on("cp2", "sed -i 's/:8443/:8444/' /etc/kubernetes/admin.conf");
    lab.on("cp2", "cd /etc/kubernetes/pki; rm etcd/peer.crt; chmod 644 sa.key");
    let saved = lab.outputs().join("plan-about-keys.json");
    let plan = ["plan", "--detailed-exitcode", "--diff", "-vv", "--out", saved.to_str().unwrap()];
    lab.run(&plan).exits(2);
    for arguments in [&["plan", "--json"][..], &["graph"], &["status", "--json", "-vv"]] {
        lab.run(arguments).exits(0);
    }
    lab.run(&["apply", "--yes", "--diff", "-vv"]).exits(0);
    lab.remember_secrets();
    for origin in ["pki/ca.key", "sa.key", "etcd/ca.key", "admin.conf", "kubelet-client"] {
        let is_known = lab.secrets.values().any(|known| known.contains(origin));
        assert!(is_known, "the search does not know {origin}");
    }

    // The control: the one output that is meant to hold a key.
    let mut kubeconfig = lab.start(&["kubeconfig"]);
    kubeconfig.wait().exits(0);
    let control = kubeconfig.dir.join("stdout");
    let (_, leaks) = lab.search_for_secrets();
    let is_found = leaks.iter().any(|leak| leak.starts_with(control.to_str().unwrap()));
    assert!(is_found, "the search missed the key in {}", control.display());
    fs::remove_file(control).unwrap();

    let (files, leaks) = lab.search_for_secrets();
    assert!(leaks.is_empty(), "{}", leaks.join("\n"));
    println!("figure: searched {files} files for {} pieces of secrets", lab.secrets.len());
    lab.plan_is_empty();
}
