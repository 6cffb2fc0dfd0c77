//! Structured authentication and authorization, and the API server's webhooks.

use insta::assert_snapshot;

use crate::support::*;

const AUTHENTICATION: &str = "kube_apiserver_use_authentication_config_file: true";
const AUTHORIZATION: &str = "kube_apiserver_use_authorization_config_file: true";
const USERNAME: &str = "claimMappings: {username: {claim: sub, prefix: ''}}";

fn anonymous(value: &str) -> String {
    format!("{AUTHENTICATION}\nkube_apiserver_authentication_config_anonymous: {value}")
}

#[test]
fn the_examples_in_the_manual() {
    let blocks = include_str!("../../docs/access.md").split("```yaml\n").skip(1);
    let variables: String = blocks.map(|block| block.split("```").next().unwrap()).collect();
    let text = with(SINGLE, &variables);
    assert_eq!(problems(&text), "");
    let control_plane = cluster(&text).control_plane;
    assert!(control_plane.anonymous_auth && control_plane.patches.is_empty());
    assert_snapshot!(yaml(&control_plane.api_server));
}

#[test]
fn the_files_replace_the_flags_that_they_conflict_with() {
    let flags = "kube_api_anonymous_auth: true\nauthorization_modes: [Node, RBAC]\n\
                 kube_oidc_auth: true\nkube_oidc_url: https://id.example\nkube_oidc_client_id: a";
    let limited = anonymous("{enabled: true, conditions: [{path: /livez}]}");
    let text = with(SINGLE, &format!("{flags}\n{limited}\n{AUTHORIZATION}"));
    assert!(problems(&text).contains("`kube_oidc_auth` has no effect"));
    let control_plane = cluster(&text).control_plane;
    let flags = Vec::from_iter(control_plane.api_server.args.keys());
    assert_eq!(flags, ["authentication-config", "authorization-config", "profiling"]);
    // Without /readyz, kubelet's probe of it would get 401.
    assert!(!control_plane.anonymous_auth);
    assert!(yaml(&control_plane.patches).contains("tcpSocket"));
}

#[test]
fn anonymous_requests_are_turned_off_by_the_flag_which_every_release_has() {
    let variables = format!("kube_version: 1.31.4\n{}", anonymous("{enabled: false}"));
    let control_plane = cluster(&with(SINGLE, &variables)).control_plane;
    assert_eq!(control_plane.api_server.args["anonymous-auth"], ["false"]);
    let file = &control_plane.api_server.files["/etc/kubernetes/auth/authentication.yaml"];
    assert!(file.contains("/v1beta1") && !file.contains("anonymous"), "{file}");
    assert!(!control_plane.anonymous_auth);
}

#[test]
fn what_would_keep_the_api_server_from_starting_is_refused() {
    let jwt = |items: &str| {
        format!("{AUTHENTICATION}\nkube_apiserver_authentication_config_jwt: [{items}]")
    };
    let issuer =
        |fields: &str| format!("{{issuer: {{url: 'https://id.example', {fields}}}, {USERNAME}}}");
    let authorizers = |items: &str| {
        format!("{AUTHORIZATION}\nkube_apiserver_authorization_config_authorizers: [{items}]")
    };
    let (good, paths) = (issuer("audiences: [a]"), "conditions: [{path: /livez}]");
    let limited = anonymous(&format!("{{enabled: true, {paths}}}"));
    let hook = "kube_webhook_token_auth: true\nkube_webhook_token_auth_url: https://a.example";
    let by_path = "{type: Node, name: a}, {type: RBAC, name: b}, {type: Webhook, name: c, webhook: \
                   {connectionInfo: {kubeConfigFile: /etc/kubernetes/webhook-authorization-config.yaml}}}";
    for (variables, words) in [
        (jwt(&good.replace("https", "http")), "has no HTTPS issuer in item 1"),
        (jwt(&format!("{good}, {good}")), "repeats an issuer in item 2"),
        (jwt(&issuer("audiences: []")), "has no audience"),
        (jwt(&issuer("audiences: [a, b]")), "MatchAny"),
        (jwt(&issuer("audiences: [a], certificateAuthority: /ca.pem")), "not its path"),
        (jwt(&good.replace(", prefix: ''", "")), "maps no username"),
        (anonymous(&format!("{{enabled: false, {paths}}}")), "is not enabled"),
        (format!("{limited}\nkube_version: 1.31.4"), "feature gate is off"),
        (
            format!("{limited}\nkube_kubeadm_apiserver_extra_args: {{anonymous-auth: true}}"),
            "conflicts",
        ),
        (
            format!(
                "{AUTHENTICATION}\nkube_version: 1.33.4\nkube_apiserver_authentication_config_api_version: v1"
            ),
            "needs Kubernetes 1.34",
        ),
        (authorizers("{type: RBAC, name: rbac}"), "must include Node and RBAC"),
        (authorizers(by_path), "which is not written"),
        ("kube_webhook_token_auth: true".into(), "needs `kube_webhook_token_auth_url`"),
        (format!("{hook}\nkube_webhook_token_auth_ca_data: abcd"), "is not a certificate"),
        (hook.replace("token_auth", "authorization"), "needs the Webhook mode"),
        ("kubernetes_audit_webhook: true".into(), "needs `audit_webhook_server_url`"),
    ] {
        assert_refused(&with(SINGLE, &variables), words);
    }
}
