//! Keys are replaced under load, by a run that is killed and then repeated.

use std::time::{Duration, Instant};

use serde_json::json;

use super::caller::Caller;
use super::status;
use crate::checks;
use crate::harness::{Lab, Outcome, State, Writer, address, eventually, figure};

const KEYS: &str = "/etc/kubernetes/pki/secrets_encryption.yaml";

pub fn encryption_key(lab: &mut Lab) {
    lab.inventory.set("all", json!({ "kube_encrypt_secret_data": true }));
    lab.apply();
    let old = lab.on("cp1", &format!("sed -n 's/.*secret: *//p' {KEYS}"));
    let (writer, caller) = (Writer::of_config_maps(lab), Caller::start(lab));
    lab.on(
        "cp1",
        &format!("kubectl -n {} create secret generic kept --from-literal a=b", writer.namespace),
    );

    let rotate = ["rotate", "encryption-key", "--yes"];
    let mut run = lab.start(&rotate);
    run.until_text("done    cp2: restart kube-apiserver for the next encryption pass");
    checks::kill_midway(&mut run);
    let rest = lab.run(&rotate).exits(0).prints("finishes the rotation to the key rotation1");
    figure("finishing a rotation of the encryption key", rest.took);
    lab.plan_is_empty();
    let namespace = writer.namespace.clone();
    writer.finish(lab, "cp1", "a rotation of the encryption key");
    caller.finish(lab, "a rotation of the encryption key");

    for node in lab.control_plane() {
        assert!(!lab.on(&node, &format!("cat {KEYS}")).contains(&old), "{node} has the old key");
        let read = format!(
            "kubectl --server https://127.0.0.1:6443 -n {namespace} get secret kept -o jsonpath={{.data.a}}"
        );
        assert_eq!(lab.on(&node, &read), "Yg==");
        let names =
            "grep -aoh 'k8s:enc:secretbox:v1:[a-z0-9]*' /var/lib/etcd/member/snap/db | sort -u";
        assert_eq!(lab.on(&node, names), "k8s:enc:secretbox:v1:rotation1", "in {node}'s database");
    }
}

pub fn cas_under_load(lab: &mut Lab) {
    lab.inventory.set("all", json!({ "kubelet_rotate_server_certificates": true }));
    lab.apply();
    let old = OldKeys::keep(lab);
    let (writer, caller) = (Writer::of_config_maps(lab), Caller::start(lab));
    rotate_ca_with_kills(lab, |lab| writer.renew_certificate(lab));
    writer.finish(lab, "cp1", "a rotation of the CAs");
    caller.finish(lab, "a rotation of the CAs");
    old.open_nothing(lab);
}

pub fn cas_with_external_etcd(lab: &mut Lab) {
    let old = OldKeys::keep(lab);
    rotate_ca_with_kills(lab, |_| {});
    old.open_nothing(lab);
}

/// Kills the run in each pass, once one API server has restarted. `on_new_ca` runs once that CA signs.
fn rotate_ca_with_kills(lab: &mut Lab, on_new_ca: impl Fn(&Lab)) {
    let (rotate, start) = (["rotate", "ca", "--yes"], Instant::now());
    for pass in ["trust both keys", "sign with the new key", "drop the old key"] {
        let mut run = lab.start(&rotate);
        let is_restart =
            |line: &&str| line.contains("done  ") && line.contains("restart kube-apiserver");
        let restarts = |printed: &str| printed.lines().filter(is_restart).count();
        eventually("the pass begins", 900, || {
            assert!(!run.has_ended(), "it ended before `{pass}`\n{}", run.read("stderr"));
            run.read("stdout").contains(pass).then_some(()).ok_or_else(|| run.read("stderr"))
        });
        let earlier = restarts(&run.read("stderr"));
        run.until("an API server restarts", |printed| restarts(printed) > earlier);
        checks::kill_midway(&mut run);
        if pass.starts_with("sign") {
            on_new_ca(lab);
        }
    }
    lab.run(&rotate).exits(0).says("end the rotation");
    figure("a rotation of the CAs that is killed three times", start.elapsed());
    lab.plan_is_empty();
    checks::etcd_is_healthy(lab);
    checks::certificates_are_right(lab);
    checks::pod_reaches_service(lab, "cp2", "w1");
}

/// What a control-plane node that was removed before the rotation would have.
struct OldKeys {
    cas: [String; 2],
}

impl OldKeys {
    const DIR: &str = "/root/old";

    fn keep(lab: &Lab) -> Self {
        let dir = Self::DIR;
        lab.on("cp1", &format!("rm -rf {dir}; cp -a /etc/kubernetes {dir}"));
        let cas = ["ca", "front-proxy-ca"]
            .map(|it| lab.on("cp1", &format!("sed -n 5p {dir}/pki/{it}.crt")));
        assert_eq!(Self::ask_etcd(lab).exits(0).stdout.trim(), "200");
        lab.on("cp1", &format!("kubectl --kubeconfig {dir}/admin.conf get nodes"));
        Self { cas }
    }

    fn ask_etcd(lab: &Lab) -> Outcome {
        let (member, client) = (
            address(&lab.inventory.members("etcd")[1]),
            format!("{}/pki/apiserver-etcd-client", Self::DIR),
        );
        let curl = "curl -sSk -o /dev/null -w '%{http_code}'";
        lab.try_on(
            "cp1",
            &format!("{curl} --cert {client}.crt --key {client}.key https://{member}:2379/version"),
        )
    }

    fn open_nothing(&self, lab: &Lab) {
        let refused = Self::ask_etcd(lab);
        assert!(!refused.status.success(), "{refused}");
        for config in ["admin", "super-admin"] {
            let ask = format!("kubectl --kubeconfig {}/{config}.conf get nodes", Self::DIR);
            // The old CA still verifies the server, so the refusal is the server's.
            lab.try_on("cp1", &ask).exits(1).says("You must be logged in");
        }
        let published = lab.on(
            "cp1",
            "kubectl -n kube-system get cm extension-apiserver-authentication kube-root-ca.crt -o yaml
             kubectl -n kube-public get cm cluster-info -o jsonpath={.data.kubeconfig} | sed -n 's/.*authority-data: //p' | base64 -d",
        );
        assert_eq!(published.matches("BEGIN CERTIFICATE").count(), 4, "{published}");
        assert!(self.cas.iter().all(|line| !published.contains(line)), "{published}");
    }
}

pub fn service_account_key(lab: &mut Lab) {
    let legacy = json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "type": "kubernetes.io/service-account-token",
        "metadata": { "name": "forever", "annotations": { "kubernetes.io/service-account.name": "default" } },
    });
    lab.on("cp1", &format!("echo '{legacy}' | kubectl apply -f -"));
    let bearer = |lab: &Lab| {
        format!("-H 'Authorization: Bearer {}'", lab.on("cp1", "kubectl create token default"))
    };
    let old = bearer(lab);
    assert_eq!(status(lab, "/api", &old), "200");
    let (writer, caller) = (Writer::of_config_maps(lab), Caller::start(lab));

    let rotate = ["rotate", "service-account-key", "--yes"];
    let preview = lab.run(&["rotate", "service-account-key", "--check"]).exits(0);
    preview.prints("default/forever");
    let mut run = lab.start(&rotate);
    let outcome = run.wait_at_most(Duration::from_secs(1800)).exits(0);
    figure("a rotation of the service account key", outcome.took);
    writer.finish(lab, "cp1", "a rotation of the service account key");
    caller.finish(lab, "a rotation of the service account key");
    assert_eq!([status(lab, "/api", &old), status(lab, "/api", &bearer(lab))], ["401", "200"]);
    lab.on("cp1", "kubectl delete secret forever");
    checks::pod_reaches_service(lab, "w2", "cp3");
    lab.plan_is_empty();
}

pub fn a_backup_brings_the_old_cas_back(lab: &mut Lab) {
    lab.inventory.set("all", json!({ "kubelet_rotate_server_certificates": true }));
    lab.apply();
    let backup = lab.dir.join("before.tar");
    let backup = backup.to_str().unwrap();
    lab.run(&["backup", "--out", backup]).exits(0);
    let ca = |lab: &Lab| lab.on_all("cat /etc/kubernetes/pki/ca.crt");
    let old = ca(lab);
    lab.run(&["rotate", "ca", "--only", "cluster", "--yes"]).exits(0);
    assert_ne!(ca(lab), old);
    lab.run(&["restore", backup, "--yes"]).exits(0).prints("The backup brings back the cluster CA");
    assert_eq!(ca(lab), old);
    lab.await_on("cp1", "kubectl get --raw /api/v1/nodes/w1/proxy/healthz");
    lab.state = State::Spent;
}
