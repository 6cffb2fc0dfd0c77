//! Settings that differ from group to group.

use insta::assert_snapshot;
use serde_json::json;

use crate::support::*;

#[test]
fn only_a_control_plane_that_takes_no_workloads_is_tainted() {
    let cluster = cluster(&with(
        &edit(STACKED, "{w1: , w2: }", "{w1: , w2: , cp3: }"),
        "node_taints: [a=b:NoExecute]",
    ));
    let taints =
        |node: &str| cluster.nodes[node].taints.iter().map(ToString::to_string).collect::<Vec<_>>();
    assert_eq!(
        taints("cp1"),
        ["a=b:NoExecute", "node-role.kubernetes.io/control-plane:NoSchedule"]
    );
    assert_eq!(taints("cp3"), ["a=b:NoExecute"]);
}

#[test]
fn a_label_is_never_a_rounded_number() {
    assert_snapshot!(problems(&with(SINGLE, "node_labels: {version: 1.30}")));
    let labels =
        &cluster(&with(SINGLE, "node_labels: {gpu: yes, rack: 7, spare: }")).nodes["node1"].labels;
    assert_eq!(json!(labels), json!({"gpu": "true", "rack": "7", "spare": ""}));
}

#[test]
fn a_group_has_its_own_kubelet_and_kube_proxy() {
    let variables =
        "kubelet_fail_swap_on: false\nkube_proxy_mode: nftables\nkube_proxy_masquerade_all: true";
    let cluster = cluster(&with_for(STACKED, "kube_node: ", variables));
    let view = |node: &str| {
        let node = &cluster.nodes[node];
        (node.machine.as_ref().unwrap().disable_swap, json!(node.kube_proxy))
    };
    assert_eq!(view("cp1"), (true, json!({"mode": "ipvs"})));
    assert_eq!(
        view("w1"),
        (false, json!({"mode": "nftables", "nftables": {"masqueradeAll": true}}))
    );
}

#[test]
fn kube_proxy_can_be_removed() {
    assert!(cluster(&with(SINGLE, "kube_proxy_remove: true")).nodes["node1"].kube_proxy.is_none());
}

#[test]
fn mirrors_become_hosts_files() {
    let variables = r#"containerd_registries_mirrors:
  - prefix: docker.io
    mirrors:
      - {host: "https://b.example", skip_verify: true, header: {x-note: 'say "hi"'}}
      - {host: "http://a.example:5000/v2/hub", capabilities: pull, override_path: true, ca: /etc/a.pem}
  - {prefix: _default, mirrors: [{host: "https://b.example"}]}"#;
    let cluster = cluster(&with(SINGLE, variables));
    assert_snapshot!(yaml(&cluster.nodes["node1"].machine.as_ref().unwrap().containerd.registries));
}

#[test]
fn an_etcd_tag_of_kubeadms_form_is_in_kubeadms_registry() {
    let repository = |variables| cluster(&with(SINGLE, variables)).images.etcd.repository;
    assert_eq!(repository("etcd_image_tag: 3.5.30-0"), "registry.k8s.io");
    assert_eq!(repository("quay_image_repo: mirror.example"), "mirror.example/coreos");
    assert_eq!(repository("etcd_image_repo: mirror.example/mine/etcd"), "mirror.example/mine");
}
