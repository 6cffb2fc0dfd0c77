//! etcd 3.5 to 3.6 and back, with archives that are supplied by hand.

use std::path::PathBuf;

use bootstrap::base::digest::Digest;
use serde_json::{Value, json};

use crate::checks;
use crate::harness::State::Spent;
use crate::harness::{Lab, Witness, figure, supplied};

pub const STEPPING_STONE: &str = "3.5.33";
pub const TARGET: &str = "3.6.14";

pub fn archive(version: &str) -> Option<PathBuf> {
    let releases = supplied::mirror()?.join("github.com/etcd-io/etcd/releases/download");
    Some(releases.join(format!("v{version}/etcd-v{version}-linux-amd64.tar.gz")))
}

fn release(version: &str) -> Value {
    let path = archive(version).unwrap();
    json!({
        "etcd_version": version, "etcd_download_url": format!("file://{}", path.display()),
        "etcd_binary_checksum": format!("sha256:{}", Digest::of(std::fs::read(path).unwrap())),
    })
}

pub fn to_3_6_and_back(lab: &mut Lab) {
    lab.state = Spent;
    lab.inventory.set("all", json!({ "etcd_deployment_type": "host", "etcd_image_tag": null }));
    lab.finish();
    let witness = Witness::start(lab);
    lab.inventory.set("all", json!({ "upgrade_stops": [release(STEPPING_STONE)] }));
    there_and_back(lab, &witness);

    // As kubespray once had it, for flannel or calico.
    lab.inventory.set("all", json!({ "etcd_extra_vars": { "ETCD_ENABLE_V2": "true" } }));
    lab.apply();
    let v2 = "ETCDCTL_API=2 etcdctl --endpoints https://127.0.0.1:2379 --ca-file ca.crt \
              --cert-file healthcheck-client.crt --key-file healthcheck-client.key";
    let v2 = format!("cd /etc/ssl/etcd/ssl; {v2}");
    lab.on("cp1", &format!("{v2} set /network/config left-over"));
    lab.inventory.set("all", release(TARGET));
    lab.run(&["upgrade", "--check"])
        .exits(1)
        .says("etcd 3.6 would not start on cp1: detected custom");
    lab.run(&["apply", "--yes", "-e", "{etcd_extra_vars: {}}"])
        .exits(1)
        .says("etcd 3.6 would not start");
    runs(lab, STEPPING_STONE);

    // What the runbook says to do.
    lab.on("cp1", &format!("{v2} rm --recursive /network"));
    lab.inventory.set("all", release(STEPPING_STONE));
    lab.inventory.set("all", json!({ "etcd_extra_vars": null, "etcd_snapshot_count": 10 }));
    lab.apply();
    lab.await_on("cp1", "etcdutl check v2store --data-dir /var/lib/etcd");
    lab.inventory.set("all", json!({ "etcd_snapshot_count": null }));
    there_and_back(lab, &witness);
}

fn there_and_back(lab: &mut Lab, witness: &Witness) {
    lab.inventory.set("all", release(TARGET));
    figure("etcd to 3.6", lab.run(&["upgrade", "--yes"]).exits(0).took);
    runs(lab, TARGET);
    lab.await_on("cp1", "kubectl create configmap too-late");
    lab.run(&["rollback", "--yes"]).exits(1).says(&format!("`etcd_version: {STEPPING_STONE}`"));
    lab.inventory.set("all", release(STEPPING_STONE));
    figure("and back", lab.run(&["rollback", "--yes"]).exits(0).took);
    runs(lab, STEPPING_STONE);
    lab.on("cp1", "kubectl get configmaps -o name | { ! grep too-late; }");
    witness.check(lab);
}

#[track_caller]
fn runs(lab: &Lab, version: &str) {
    let status = lab.on("cp1", &format!("{} endpoint status", checks::etcdctl(lab)));
    assert!(status.contains(version), "{status}");
}
