use crate::cli::output::redact::{self, Redactor};

#[test]
fn shapes_are_hidden_without_being_known() {
    for (text, expected) in [
        ("a\n-----BEGIN EC PRIVATE KEY-----\nAAAA\n-----END EC PRIVATE KEY-----\nb", "a\n*\nb"),
        ("cut: -----BEGIN OPENSSH PRIVATE KEY-----\nAAAA", "cut: *"),
        ("join with abcdef.0123456789abcdef now", "join with abcdef.* now"),
        ("    client-key-data: LS0tLS1CRUdJTg==\nnext", "    client-key-data: *\nnext"),
        ("  - name: key1\n    secret: c2VjcmV0", "  - name: key1\n    secret: *"),
        ("  token-secret: 0123", "  token-secret: *"),
        (r#"{"secret":"a \" b","name":"x"}"#, r#"{"secret":*,"name":"x"}"#),
        ("GET https://me:p@ss@mirror.example/a@b", "GET https://*@mirror.example/a@b"),
        ("GET https://me:p/a@ss@mirror.example/a@b", "GET https://*@mirror.example/a@b"),
        ("password = \"two words\"", "password = *"),
        ("password: two words", "password: *"),
        ("Authorization = [\"Basic bWU6cHc=\"]", "Authorization = *"),
        ("Authorization: Bearer abc", "Authorization: *"),
        ("- --oidc-client-secret=abc --v=2", "- --oidc-client-secret=* --v=2"),
        ("- name: API_TOKEN\n  value: abc", "- name: API_TOKEN\n  value: *"),
        ("DB_PASSWORD=abc", "DB_PASSWORD=*"),
        ("kubeadm join --certificate-key 00ff", "kubeadm join --certificate-key *"),
        ("    auth_pass abc", "    auth_pass *"),
    ] {
        let redacted = Redactor::default().redact(text);
        assert_eq!(redacted.replace(redact::MASK, "*"), expected);
        assert_eq!(Redactor::default().redact(&redacted), redacted, "twice");
    }
}

#[test]
fn what_a_reviewer_needs_stays() {
    for text in [
        "- --anonymous-auth=false",
        "- --client-cert-auth=true",
        "- --enable-bootstrap-token-auth=true",
        "- --token-auth-file=/etc/tokens.csv",
        "automountServiceAccountToken: false",
        "secret:\n  secretName: web",
        "authorization:\n  mode: Webhook",
        "https://registry.example/pause@sha256:00",
        "cannot ask for the sudo password: there is no terminal",
        "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----",
    ] {
        assert_eq!(Redactor::default().redact(text), text);
    }
}

#[test]
fn known_secrets_are_hidden_in_the_forms_that_files_give_them() {
    let mut redactor = Redactor::default();
    for secret in ["it's \"mine\"", "kube", "first line\nsecond line", "overlap-1", "lap-1-more"] {
        redactor.learn(secret);
    }
    for (text, expected) in [
        (r#"a: "it's \"mine\"""#, r#"a: "*""#),
        (r#"a: 'it''s "mine"'"#, "a: '*'"),
        (r#"echo 'it'\''s "mine"'"#, "echo '*'"),
        ("a: aXQncyAibWluZSI=", "a: *="),
        ("a: |\n  first line\n  second line\n", "a: |\n  *\n  *\n"),
        ("kubelet, with kube", "kubelet, with *"),
        ("é overlap-1-more é", "é * é"),
    ] {
        assert_eq!(redactor.redact(text).replace(redact::MASK, "*"), expected);
    }
}

#[test]
fn a_replaced_secret_is_hidden_too() {
    redact::learn(["the-new-licence".into()]);
    let (before, after) =
        redact::redact_versions("a: 1\nlicence: the-old-one\n", "a: 2\nlicence: the-new-licence\n");
    assert_eq!(before, "a: 1\nlicence: (redacted)\n");
    assert_eq!(after, "a: 2\nlicence: (redacted)\n");
}
