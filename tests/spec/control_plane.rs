//! The control plane's configuration as code.

use insta::assert_snapshot;

use crate::support::*;

/// Every YAML block of the page is a set of variables, and they all go together.
#[test]
fn the_examples_in_the_manual() {
    let blocks = include_str!("../../docs/control-plane.md").split("```yaml\n").skip(1);
    let variables: String = blocks.map(|block| block.split("```").next().unwrap()).collect();
    let text = with(SINGLE, &variables);
    assert_eq!(problems(&text), "");
    let cluster = cluster(&text);
    let node = &cluster.nodes["node1"];
    let kubelet = &node.machine.as_ref().unwrap().kubelet;
    assert_snapshot!(yaml(&(&cluster.control_plane, &cluster.etcd, kubelet, &node.kube_proxy)));
}

#[test]
fn audit_has_a_policy_of_its_own_and_may_go_to_standard_output() {
    let cluster = cluster(&with(SINGLE, "kubernetes_audit: true\naudit_log_path: '-'"));
    assert_snapshot!(yaml(&cluster.control_plane.api_server));
}

#[test]
fn a_flag_overrides_a_variable() {
    let cluster = cluster(&with(
        SINGLE,
        "kube_api_anonymous_auth: true\nkube_kubeadm_apiserver_extra_args: {anonymous-auth: false}",
    ));
    assert!(!cluster.control_plane.anonymous_auth);
    assert_eq!(cluster.control_plane.api_server.args["anonymous-auth"], ["false"]);
}

#[test]
fn the_oidc_certificate_is_written_and_mounted() {
    let pem = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
    let encoded = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, pem);
    let variables =
        "kube_oidc_auth: true\nkube_oidc_url: https://id.example\nkube_oidc_client_id: k8s";
    let cluster = cluster(&with(SINGLE, &format!("{variables}\nkube_oidc_ca_cert: {encoded}")));
    let api_server = cluster.control_plane.api_server;
    assert_eq!(api_server.files[&api_server.args["oidc-ca-file"][0]], pem);
    assert_eq!(api_server.volumes[0].mount_path, "/etc/kubernetes/oidc");
}

#[test]
fn mistakes_are_found_before_a_rollout() {
    let variables = "kube_feature_gates: [Foo]
kube_kubeadm_apiserver_extra_args: {secure-port: 443}
scheduler_extra_volumes: [{name: a, hostPath: /a}]
apiserver_extra_volumes: [{name: audit-logs, hostPath: /a, mountPath: /a}]
kubernetes_audit: true
audit_policy_custom_rules: '- level: Everything'
kube_oidc_auth: true
kube_oidc_url: http://id.example
authorization_modes: [RBAC]
etcd_extra_vars: {ETCD_LISTEN_CLIENT_URLS: x}
kubeadm_config_patches: [{type: json, patch: {a: b}}]
kubeadm_patches: [{target: kubeletconfiguration, type: json, patch: [{op: remove, path: /nothing}]}]";
    assert_snapshot!(problems(&with(SINGLE, variables)));
}

#[test]
fn only_the_kubelets_patches_may_differ() {
    let on_cp2 = |target| {
        edit(
            STACKED,
            "2.12}",
            &format!("2.12, kubeadm_patches: [{{target: {target}, patch: {{maxPods: 7}}}}]}}"),
        )
    };
    let cluster = cluster(&on_cp2("kubeletconfiguration"));
    let max_pods = |node: &str| {
        cluster.nodes[node].machine.as_ref().unwrap().kubelet.config.get("maxPods").cloned()
    };
    assert_eq!([max_pods("cp1"), max_pods("cp2")], [None, Some(7.into())]);
    assert_snapshot!(problems(&on_cp2("etcd")));
}
