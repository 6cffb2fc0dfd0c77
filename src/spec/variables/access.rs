//! Who may use the API: authentication, authorization, and their webhooks.

use super::Kind::*;
use super::Sink::Oidc;
use super::common::*;

topic! { OIDC, "OpenID Connect", ControlPlane;
    /// Enables OIDC authentication.
    kube_oidc_auth: Bool, "false";
    kube_oidc_url: Url => Oidc.when_set("oidc-issuer-url");
    kube_oidc_client_id: Line => Oidc.when_set("oidc-client-id");
    kube_oidc_username_claim: Line => Oidc.when_set("oidc-username-claim");
    kube_oidc_username_prefix: Line => Oidc.when_set("oidc-username-prefix");
    kube_oidc_groups_claim: Line => Oidc.when_set("oidc-groups-claim");
    kube_oidc_groups_prefix: Line => Oidc.when_set("oidc-groups-prefix");
    /// The provider's CA certificate on the nodes.
    kube_oidc_ca_file: Path;
    /// Content of `kube_oidc_ca_file`, as PEM or base64-encoded PEM.
    kube_oidc_ca_cert: Text;
}

topic! { AUTHENTICATION, "Authentication", ControlPlane;
    /// Gives the API server an AuthenticationConfiguration, in place of the `kube_oidc_…` variables.
    kube_apiserver_use_authentication_config_file: Bool, "false";
    /// Defaults to `v1`, or to `v1beta1` before Kubernetes 1.34.
    kube_apiserver_authentication_config_api_version: Choice(&["v1beta1", "v1"]);
    /// Its `jwt` authenticators, one for each OIDC issuer.
    kube_apiserver_authentication_config_jwt: DOCUMENTS, "[]";
    /// Its `anonymous`: `enabled`, and `conditions` that list each `path` that needs no login.
    /// Defaults to `kube_api_anonymous_auth`.
    kube_apiserver_authentication_config_anonymous:
        Record(&[("enabled", Bool), ("conditions?", List(&Record(&[("path", Name(&URL_PATH))])))]);
    /// Has a webhook authenticate bearer tokens.
    kube_webhook_token_auth: Bool, "false";
    /// The webhook's URL.
    kube_webhook_token_auth_url: Url;
    /// The webhook's CA certificate, as PEM or base64-encoded PEM.
    kube_webhook_token_auth_ca_data: Text;
    /// Accepts any certificate from the webhook.
    kube_webhook_token_auth_url_skip_tls_verify: Bool, "false";
}

topic! { AUTHORIZATION, "Authorization", ControlPlane;
    /// Gives the API server an AuthorizationConfiguration, in place of `authorization_modes`.
    kube_apiserver_use_authorization_config_file: Bool, "false";
    /// Defaults to `v1`, or to `v1beta1` before Kubernetes 1.32.
    kube_apiserver_authorization_config_api_version: Choice(&["v1beta1", "v1"]);
    /// Its `authorizers`, in order.
    kube_apiserver_authorization_config_authorizers: List(&Record(&[
        ("type", Choice(&["Node", "RBAC", "Webhook", "ABAC", "AlwaysAllow", "AlwaysDeny"])),
        ("name", Name(&DNS_NAME)),
        ("webhook?", DOCUMENT),
    ])), r#"[{"type": "Node", "name": "node"}, {"type": "RBAC", "name": "rbac"}]"#;
    /// Writes the kubeconfig with which the `Webhook` authorizer reaches its server.
    kube_webhook_authorization: Bool, "false";
    /// The webhook's URL.
    kube_webhook_authorization_url: Url;
    /// The webhook's CA certificate, as PEM or base64-encoded PEM.
    kube_webhook_authorization_ca_data: Text;
    /// Accepts any certificate from the webhook.
    kube_webhook_authorization_url_skip_tls_verify: Bool, "false";
}
