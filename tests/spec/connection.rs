//! How hosts are reached, and which values are secret.

use bootstrap::spec::{self, Login};
use secrecy::ExposeSecret;

use crate::support::*;

#[test]
fn the_inventory_outranks_the_command_line() {
    let login =
        Login { user: Some("flag".into()), private_key: Some("key".into()), ..Login::default() };
    let text = edit(
        &edit(STACKED, "ansible_user: ubuntu", ""),
        "2.12}",
        "2.12, ansible_ssh_user: own, ansible_port: '2222'}",
    );
    let targets = spec::targets(&inventory(&text), &login).unwrap();
    let view = |index: usize| (targets[index].user.as_deref().unwrap(), targets[index].port);
    assert_eq!([view(0), view(1)], [("flag", None), ("own", Some(2222))]);
    assert_eq!(targets[1].private_key, login.private_key);
}

#[test]
fn the_bastion_is_a_way_and_no_target() {
    let text = edit(
        STACKED,
        "    cp1: {",
        "    bastion: {ansible_host: 203.0.113.1}\n    printer:\n    cp1: {",
    );
    let text = edit(&text, "2.22}", "2.22, ansible_ssh_common_args: '-J other.example'}");
    let targets = spec::targets(&inventory(&text), &Login::default()).unwrap();
    let ways = targets.iter().map(|target| {
        (target.name.as_str(), target.bastion.as_ref().map(|jump| jump.host.as_str()))
    });
    let jump = Some("203.0.113.1");
    assert_eq!(
        Vec::from_iter(ways),
        [("cp1", jump), ("cp2", jump), ("cp3", jump), ("w1", jump), ("w2", None)]
    );
}

#[test]
fn forwarded_ports_of_one_address_are_different_hosts() {
    assert_eq!(problems(&edit(STACKED, "192.0.2.22", "192.0.2.21, ansible_port: 2222")), "");
}

#[test]
fn impossible_connections_are_refused() {
    let variables = "ansible_connection: local\nansible_host: -oProxyCommand=x\nansible_user: '{{ ansible_hostname }}'";
    insta::assert_snapshot!(problems(&with(
        &edit(SINGLE, "ansible_host: 192.0.2.11", ""),
        variables
    )));
}

#[test]
fn secrets_are_found_and_their_neighbours_are_not() {
    let variables = "ansible_become_pass: 012345\nansible_password: '{{ mine }}'\nmine: hunter2
github_url: https://me:in-url@mirror.example
apiserver_extra_env: {API_TOKEN: in-env, REGION: north}
kube_kubeadm_apiserver_extra_args: {client-secret: in-flag, token-auth-file: /etc/tokens}
kubelet_custom_flags: [--some-password=in-kubelet]
kubeadm_patches: [{target: etcd, patch: {env: [{name: PASSWORD, value: in-patch}]}}]";
    let secrets = spec::secrets(&inventory(&with(SINGLE, variables)));
    let secrets: Vec<_> = secrets.iter().map(ExposeSecret::expose_secret).collect();
    assert_eq!(
        secrets,
        ["012345", "hunter2", "in-env", "in-flag", "in-kubelet", "in-patch", "in-url"]
    );
}
