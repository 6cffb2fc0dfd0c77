//! Structured authentication and authorization, and the webhooks, against a stand-in for each.

use serde_json::json;

use super::status;
use crate::harness::{Lab, address};

pub fn issuers_and_webhooks(lab: &mut Lab) {
    let before = lab.inventory.clone();
    let host = address("cp3");
    lab.on("cp3", &format!("address={host}\n{}", include_str!("stand-in.sh")));
    let ca = lab.on("cp3", "cat /run/stand-in/server.crt");
    let url = |path: &str| format!("https://{host}:9443/{path}");
    let issuer = |name: &str| {
        json!({
            "issuer": { "url": url(name), "audiences": ["lab"], "certificateAuthority": ca },
            "claimMappings": { "username": { "claim": "sub", "prefix": format!("{name}:") } },
        })
    };
    let authorizer = json!({
        "timeout": "3s",
        "failurePolicy": "NoOpinion",
        "subjectAccessReviewVersion": "v1beta1",
        "connectionInfo": {
            "type": "KubeConfigFile",
            "kubeConfigFile": "{{ kube_config_dir }}/webhook-authorization-config.yaml",
        },
    });
    let health = ["/livez", "/readyz", "/healthz"].map(|path| json!({ "path": path }));
    let settings = json!({
        "kube_apiserver_use_authentication_config_file": true,
        "kube_apiserver_authentication_config_jwt": [issuer("staff"), issuer("partners")],
        "kube_apiserver_authentication_config_anonymous": { "enabled": true, "conditions": health },
        "kube_webhook_token_auth": true,
        "kube_webhook_token_auth_url": url("authenticate"),
        "kube_webhook_token_auth_ca_data": ca,
        "kube_apiserver_use_authorization_config_file": true,
        "kube_apiserver_authorization_config_authorizers": [
            { "type": "Node", "name": "node" },
            { "type": "RBAC", "name": "rbac" },
            { "type": "Webhook", "name": "webhook", "webhook": authorizer },
        ],
        "kube_webhook_authorization": true,
        "kube_webhook_authorization_url": url("authorize"),
        "kube_webhook_authorization_ca_data": ca,
        "kubernetes_audit_webhook": true,
        "audit_webhook_server_url": url("audit"),
        "audit_webhook_server_extra_args": { "insecure-skip-tls-verify": "true" },
    });
    lab.inventory.set("all", settings);
    lab.apply();

    let token = |lab: &Lab, name: &str| lab.on("cp3", &format!("cat /run/stand-in/{name}.token"));
    let bearer = |lab: &Lab, name: &str| format!("-H 'Authorization: Bearer {}'", token(lab, name));
    for (name, user) in
        [("staff", "staff:user"), ("partners", "partners:user"), ("webhook", "hooked")]
    {
        let who = "--kubeconfig /dev/null --server https://127.0.0.1:6443 --certificate-authority /etc/kubernetes/pki/ca.crt \
                   auth whoami -o jsonpath={.status.userInfo.username}";
        assert_eq!(
            lab.await_on("cp1", &format!("kubectl --token {} {who}", token(lab, name))),
            user
        );
    }
    let nodes = ["strangers", "staff", "webhook"]
        .map(|name| status(lab, "/api/v1/nodes", &bearer(lab, name)));
    assert_eq!(nodes, ["401", "403", "200"]);
    assert_eq!(["/readyz", "/version"].map(|path| status(lab, path, "")), ["200", "401"]);
    lab.await_on("cp3", "journalctl -u stand-in | grep -m1 ' 200 .*POST .*/audit'");

    // With the issuers and webhooks gone, the cluster is still repaired and reconfigured.
    let staff = bearer(lab, "staff");
    lab.on("cp3", "systemctl stop stand-in");
    lab.plan_is_empty();
    lab.inventory = before;
    lab.apply();
    assert_eq!(status(lab, "/version", &staff), "401");
    assert_eq!(status(lab, "/version", ""), "200");
    lab.on("cp2", "test ! -e /etc/kubernetes/auth/authentication.yaml");
}
