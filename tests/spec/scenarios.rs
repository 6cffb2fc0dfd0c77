//! Mistakes in an inventory, and what the user is told.

use insta::assert_snapshot;
use serde_json::json;

use crate::support::*;

#[test]
fn i1_etcd_needs_an_odd_number_of_members() {
    let members = |hosts| problems(&edit(EXTERNAL, "{etcd1: , etcd2: , etcd3: }", hosts));
    let undeclared = problems(&edit(EXTERNAL, "    etcd: {hosts", "    unused: {hosts"));
    let all = [
        members("{}"),
        undeclared,
        members("{etcd1: , etcd2: }"),
        members("{etcd1: , etcd2: , etcd3: , w1: }"),
    ];
    assert_snapshot!(all.join("\n"));
}

#[test]
fn i1_a_stacked_etcd_needs_no_group() {
    let cluster = cluster(&edit(STACKED, "    etcd: {children", "    unused: {children"));
    assert_eq!(cluster.etcd_nodes().count(), 3);
}

#[test]
fn i2_ranges_hold_neither_each_other_nor_machines() {
    let all = [
        with(STACKED, "kube_pods_subnet: 10.0.0.0/16\nkube_service_addresses: 10.0.128.0/20"),
        with(STACKED, "kube_service_addresses: 192.0.2.96/28"),
        with(STACKED, "kube_pods_subnet: 192.0.2.0/27\nkube_network_node_prefix: 30"),
        edit(
            STACKED,
            "w1: {ansible_host: 192.0.2.21",
            "w1: {ansible_host: 192.0.2.21, ip: 10.233.64.9",
        ),
    ];
    assert_snapshot!(all.map(|text| problems(&text)).join("\n"));
}

#[test]
fn i3_the_pod_range_has_room_for_all() {
    assert_snapshot!(problems(&with(STACKED, "kube_pods_subnet: 10.244.0.0/22")));
    assert_eq!(problems(&with(STACKED, "kube_pods_subnet: 10.244.0.0/21")), "");
}

#[test]
fn i4_hosts_differ_in_address_and_name() {
    let with_ip = edit(
        &edit(STACKED, "2.21}", "2.21, ip: 198.51.100.1}"),
        "2.22}",
        "2.22, ip: 198.51.100.1}",
    );
    let all = [with_ip, edit(STACKED, "192.0.2.22", "192.0.2.21"), STACKED.replace("w2", "W1")];
    assert_snapshot!(all.map(|text| problems(&text)).join("\n"));
}

#[test]
fn i5_a_version_may_start_with_v() {
    let (plain, prefixed) = (cluster(SINGLE), cluster(&edit(SINGLE, "1.34.3", "v1.34.3")));
    assert_eq!(yaml(&plain), yaml(&prefixed));
}

#[test]
fn i6_a_number_keeps_its_spelling() {
    assert_snapshot!(problems(&edit(SINGLE, "1.34.3", "1.30")));
    assert_eq!(
        cluster(&with(SINGLE, "pod_infra_version: 3.10")).images.pause,
        "registry.k8s.io/pause:3.10"
    );
}

#[test]
fn i7_a_node_name_is_in_lower_case() {
    let text = SINGLE.replace("node1", "Node1");
    let node = &cluster(&text).nodes["node1"];
    assert_eq!([&node.name, &node.etcd_name, &node.host], ["node1", "node1", "Node1"]);
    assert_snapshot!(problems(&SINGLE.replace("node1", "node_1")));
}

#[test]
fn i8_a_near_miss_gets_a_suggestion() {
    assert_snapshot!(problems(&with(
        SINGLE,
        "kube_pod_subnet: 10.244.0.0/16\nansible_usr: me\nkube_vip_enable: true"
    )));
    let in_use = with(SINGLE, "cluster_names: [one]\ncluster_name: '{{ cluster_names[0] }}'");
    assert_eq!(problems(&in_use), "");
}

#[test]
fn i9_dropped_and_foreign_variables_are_left_alone() {
    let variables = "kube_apiserver_insecure_port: 0\nkube_api_pwd: \"{{ lookup('password', 'nowhere') }}\"\n\
        weave_password: x\nefk_enabled: false\npostgres_version: 16\nmotd: '{{ nothing | private_filter }}'";
    assert_eq!(problems(&with(SINGLE, variables)), "");
}

#[test]
fn i10_what_is_not_supported_is_named_with_what_is() {
    assert_snapshot!(problems(&with(
        SINGLE,
        "kube_network_plugin: weave\ncontainer_manager: docker"
    )));
}

#[test]
fn i11_a_stacked_etcd_is_the_control_plane() {
    assert_snapshot!(problems(&edit(
        EXTERNAL,
        "etcd_deployment_type: host",
        "etcd_deployment_type: kubeadm"
    )));
    let unseen_by_etcd = edit(EXTERNAL, "etcd_deployment_type: host", "");
    let text = with_for(&unseen_by_etcd, "kube_control_plane: ", "etcd_deployment_type: kubeadm");
    assert!(problems(&text).contains("a stacked etcd"));
}

#[test]
fn i12_free_text_arrives_as_it_is() {
    let text = "a \"b\" 'c' $(reboot) `id` {{ d }}";
    let (line, lines) = (json!(format!("--node-labels={text}")), json!(format!("{text}\nmore")));
    let cluster = cluster(&with(
        SINGLE,
        &format!(
            "kubelet_custom_flags: [!unsafe {line}]\napiserver_extra_env: {{NOTE: !unsafe {lines}}}\n\
             kube_kubeadm_apiserver_extra_args: {{note: !unsafe {lines}}}"
        ),
    ));
    let api_server = &cluster.control_plane.api_server;
    assert_eq!(
        (json!(api_server.env["NOTE"]), json!(api_server.args["note"])),
        (lines.clone(), json!([lines]))
    );
    assert_eq!(
        json!(cluster.nodes["node1"].machine.as_ref().unwrap().kubelet.flags),
        json!([line])
    );
}

#[test]
fn i12_names_that_could_be_more_than_text_are_refused() {
    let variables = r#"node_labels: {rack: "$(reboot)"}
node_taints: ["a=b c:NoSchedule"]
kubelet_custom_flags: ["--v=2\nExecStart=/bin/sh"]
kube_kubeadm_apiserver_extra_args: {"a b": c}
scheduler_extra_env: {A: "\0"}
containerd_limit_core: "1\nUser=nobody"
bin_dir: /opt/my bin
etcd_data_dir: /var/lib/..
additional_sysctl: [{name: "net.a = 1\nb", value: 1}]
etcd_member_name: a,b=c"#;
    assert_snapshot!(problems(&with(SINGLE, variables)));
}

#[test]
fn f1_a_shared_nat_address_needs_ip() {
    let mut machines = bare(EXTERNAL);
    machines.retain(|name, _| name.starts_with("cp"));
    for facts in machines.values_mut() {
        facts.addresses.push(("nat0".into(), "10.0.2.15/24".parse().unwrap()));
        facts.default_addresses = vec!["10.0.2.15".parse().unwrap()];
    }
    let text = edit(EXTERNAL, "kube_load_balancer:", "unused:");
    assert_snapshot!(refusal(&text, &machines));

    let cluster = cluster_on(&with(&text, "ip: '{{ ansible_eth0.ipv4.address }}'"), &machines);
    let node = &cluster.nodes["cp2"];
    assert_eq!(node.address().to_string(), "192.0.2.12");
    assert_eq!(node.machine.as_ref().unwrap().interface, "eth0");
}

#[test]
fn a_cluster_wide_variable_has_one_value() {
    let text = with_for(
        &with(STACKED, "dns_domain: one.example"),
        "kube_node: ",
        "kube_apiserver_port: 443",
    );
    assert_snapshot!(problems(&edit(&text, "2.22}", "2.22, dns_domain: two.example}")));
}

#[test]
fn hosts_that_are_only_in_etcd_need_not_see_the_settings_of_kubernetes() {
    let variables = "kube_version: 1.35.0\nbin_dir: /opt/bin\netcd_version: 3.6.5";
    let cluster = cluster(&with_for(EXTERNAL, "kube_control_plane: , kube_node: ", variables));
    assert_eq!(
        (cluster.paths.bin_dir.as_str(), cluster.etcd.version.to_string()),
        ("/opt/bin", "3.6.5".into())
    );
}

#[test]
fn the_endpoint_must_be_possible() {
    let all = [
        edit(STACKED, "port: 8443", "port: 6443"),
        edit(STACKED, "    loadbalancer_apiserver:", "    # "),
        edit(STACKED, "address: 192.0.2.100", "adress: 192.0.2.100"),
        edit(STACKED, "2.22}", "2.22, ip: 192.0.2.100}"),
        with(SINGLE, "apiserver_loadbalancer_domain_name: 192.0.2.100"),
    ];
    assert_snapshot!(all.map(|text| problems(&text)).join("\n"));
}

#[test]
fn a_default_is_blamed_on_what_it_follows() {
    assert_snapshot!(problems(&with(
        SINGLE,
        "cluster_name: my_cluster\nkube_config_dir: relative"
    )));
}
