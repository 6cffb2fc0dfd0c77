//! Kubelet serving certificates that the API server verifies, and that renew with no operator.

use serde_json::json;

use super::{CLUSTER_INFO, status};
use crate::checks;
use crate::harness::{Lab, address};

const SERVED: &str = "/var/lib/kubelet/pki/kubelet-server-current.pem";

pub fn on_a_new_cluster(lab: &mut Lab) {
    lab.inventory.set("all", json!({ "hardening_profile": "cis" }));
    lab.finish();
    checks::pod_reaches_service(lab, "w1", "cp1");
    assert_eq!(status(lab, CLUSTER_INFO, ""), "403");
    let privileged = "kubectl run root --image lab.test/busybox:1 --privileged --dry-run=server";
    lab.try_on("cp1", privileged).exits(1).says("violates PodSecurity");
}

pub fn the_timer_approves_only_own_names(lab: &mut Lab) {
    lab.inventory.set("all", json!({ "kubelet_rotate_server_certificates": true }));
    lab.apply();
    let ask_kubelet = "kubectl get --raw /api/v1/nodes/w1/proxy/healthz";
    lab.await_on("cp1", ask_kubelet);
    lab.on("cp1", "systemctl is-active bootstrap-approve-csrs.timer");

    let (own, other) = (address("w1"), address("cp1"));
    let forged = format!("DNS.1 = w1, IP Address:{own}\\nDNS:w1\nIP.1 = {other}");
    request(lab, "own", &format!("DNS.1 = w1\nIP.1 = {own}"));
    request(lab, "other-address", &format!("DNS.1 = w1\nIP.1 = {own}\nIP.2 = {other}"));
    request(lab, "other-name", "DNS.1 = kubernetes.default");
    request(lab, "forged-lines", &forged);
    lab.on("cp1", "systemctl start bootstrap-approve-csrs.service");
    let approved = "kubectl get csr -l test --no-headers | awk '/Approved/ { print $1 }'";
    assert_eq!(lab.on("cp1", approved), "own");
    lab.on("cp1", "kubectl delete csr -l test");

    // A kubelet without its certificate asks for one as it does in month ten.
    lab.on("w1", &format!("rm {SERVED}; systemctl restart kubelet"));
    lab.await_on("cp1", "kubectl get csr | grep 'system:node:w1.*Pending'");
    lab.on("cp1", "systemctl start bootstrap-approve-csrs.service");
    lab.await_on("w1", &format!("test -e {SERVED}"));
    lab.await_on("cp1", ask_kubelet);
    checks::plan_becomes_empty(lab);

    // An impostor at kubelet's port is not believed.
    lab.on(
        "w1",
        &format!(
            "systemctl stop kubelet; cd /run
             openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=w1 -addext subjectAltName=IP:{own} -keyout fake.key -out fake.crt
             systemd-run --unit impostor openssl s_server -www -accept 10250 -key /run/fake.key -cert /run/fake.crt"
        ),
    );
    lab.await_on("cp1", &format!("{ask_kubelet} 2>&1 | grep 'unknown authority'"));
    lab.on("w1", "systemctl stop impostor; systemctl start kubelet");
    checks::plan_becomes_empty(lab);
}

/// Submits a serving CSR with w1's credentials. `sans` are lines of an OpenSSL section.
fn request(lab: &Lab, name: &str, sans: &str) {
    let config = format!(
        "[req]\ndistinguished_name = none\nreq_extensions = wanted\n[none]\n[wanted]\nsubjectAltName = @sans\n[sans]\n{sans}\n"
    );
    let object = json!({
        "metadata": { "name": name, "labels": { "test": "yes" } },
        "spec": { "signerName": "kubernetes.io/kubelet-serving", "usages": ["digital signature", "server auth"], "request": "REQUEST" },
    });
    lab.on(
        "w1",
        &format!(
            "cd /run; printf %s {} > request.cnf
             openssl req -new -config request.cnf -newkey rsa:2048 -nodes -keyout request.key -subj /O=system:nodes/CN=system:node:w1 -out request.csr
             echo '{object}' | sed \"s|REQUEST|$(base64 -w0 request.csr)|\" |
               curl -fsS --cacert /etc/kubernetes/pki/ca.crt --cert /var/lib/kubelet/pki/kubelet-client-current.pem \
                 -H 'Content-Type: application/json' -d @- https://{}:6443/apis/certificates.k8s.io/v1/certificatesigningrequests",
            shell_words::quote(&config),
            address("cp1"),
        ),
    );
}
