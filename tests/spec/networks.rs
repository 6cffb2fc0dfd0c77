//! Networks, pools and readiness rules that cannot work are refused.

use insta::assert_snapshot;

use crate::support::*;

const ROUTER: &str = "{router_id: 192.0.2.1, as: 64600}";

#[test]
fn without_the_mesh_every_node_needs_a_peer() {
    let vxlan = "kube_network_plugin: calico\ncalico_network_backend: bird\npeer_with_router: true";
    let vxlan = with(STACKED, vxlan);
    let bgp = with(&vxlan, "calico_vxlan_mode: Never");
    let peers = format!("peers: [{ROUTER}]");
    let on_control_plane = |base, peers| with_for(base, "kube_control_plane: ", peers);
    assert_refused(&bgp, "cp1 has no BGP peer");
    assert_refused(&vxlan, "cp1 has no BGP peer");
    assert_refused(&on_control_plane(&bgp, &peers), "w1 has no BGP peer");

    let global = edit(&peers, "}", ", scope: global}");
    assert_eq!(problems(&with(&bgp, &peers)), "");
    assert_eq!(problems(&on_control_plane(&bgp, &global)), "");
    assert_eq!(problems(&on_control_plane(&vxlan, &peers)), "");
}

#[test]
fn direct_routes_need_one_subnet() {
    let apart = edit(STACKED, "192.0.2.21", "198.51.100.21");
    let bgp = "kube_network_plugin: calico\ncalico_network_backend: bird\ncalico_vxlan_mode: Never";
    let direct = [
        "bridge_backend: direct",
        "kube_network_plugin: flannel\nflannel_backend_type: host-gw",
        "kube_network_plugin: cilium\ncilium_tunnel_mode: disabled\ncilium_auto_direct_node_routes: true",
        bgp,
    ];
    for variables in direct {
        cluster(&with(STACKED, variables));
        let refusal = refusal(&with(&apart, variables), &bare(&apart));
        assert!(
            refusal.contains("is outside the subnet of")
                && refusal.contains("works across subnets"),
            "{refusal}"
        );
    }
    for variables in [
        "bridge_backend: vxlan",
        "kube_network_plugin: flannel",
        &format!("{bgp}\npeer_with_router: true\npeers: [{ROUTER}]"),
    ] {
        cluster(&with(&apart, variables));
    }
}

#[test]
fn settings_that_contradict_each_other() {
    let pool = |range: &str| {
        format!(
            "metallb_enabled: true\nmetallb_config: {{address_pools: {{a: {{ip_range: [{range}]}}}}, layer2: [a]}}"
        )
    };
    let located = edit(STACKED, "192.0.2.21}", "192.0.2.21, ip: 192.0.2.21}");
    let cases = [
        "kube_network_plugin: calico\ncalico_ipip_mode: Always".into(),
        "kube_network_plugin: calico\ncalico_pool_cidr: 10.0.0.0/24\ncalico_datastore: etcd\ntypha_enabled: true".into(),
        pool("192.0.2.20-192.0.2.29"),
        pool("10.233.0.0/16, 192.0.2.9"),
        pool("192.0.2.200/29") + "\nkube_proxy_mode: ipvs",
    ];
    assert_snapshot!(cases.map(|variables| problems(&with(&located, &variables))).join("\n\n"));
}

#[test]
fn the_settings_of_what_is_off_are_never_read() {
    let variables =
        "calico_mtu: '{{ nothing }}'\ncalico_datastore: etcd\nmetallb_config: 7\npeers: [a]";
    assert_eq!(problems(&with(SINGLE, variables)), "");
}

const RULE: &str = "{name: a, enforcementMode: bootstrap-only, conditions: [{type: Up, requiredStatus: True}], \
                    taint: {key: readiness.k8s.io/a, effect: NoSchedule}, nodeSelector: {matchLabels: {zone: east}}}";

fn rules(list: &str) -> String {
    with(SINGLE, &format!("node_readiness_rules: [{list}]"))
}

#[test]
fn rules_that_upstream_would_refuse() {
    let twin = |selector| {
        format!(
            "{RULE}, {}",
            edit(&edit(RULE, "name: a", "name: b"), "matchLabels: {zone: east}", selector)
        )
    };
    assert_eq!(problems(&rules(&twin("matchLabels: {zone: west}"))), "");
    assert_eq!(
        problems(&rules(&twin("matchExpressions: [{key: zone, operator: DoesNotExist}]"))),
        ""
    );
    let cases = [
        edit(RULE, "readiness.k8s.io/a", "example.com/a"),
        edit(RULE, "NoSchedule", "Never"),
        edit(RULE, "True}", "Yes please}"),
        edit(RULE, "True}", "True, defaultStatus: 'True'}"),
        edit(RULE, "True}", "True, check: {http: 'http://example.com/'}}"),
        edit(RULE, "matchLabels: {zone: east}", ""),
        edit(RULE, "enforcementMode", "enforcement"),
        twin("matchExpressions: [{key: zone, operator: NotIn, values: [west]}]"),
        format!("{RULE}, {RULE}"),
        "/nowhere/rules.yaml".into(),
    ];
    let first_line =
        |list: String| problems(&rules(&list)).lines().next().unwrap_or("accepted").to_owned();
    assert_snapshot!(cases.map(first_line).join("\n"));
}

#[test]
fn a_file_of_rules_is_listed_as_it_is() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let spec = edit(RULE, "name: a, ", "");
    let text = format!(
        "apiVersion: readiness.node.x-k8s.io/v1alpha1\nkind: NodeReadinessRule\nmetadata: {{name: a}}\nspec: {spec}\n"
    );
    std::fs::write(&file, text).unwrap();
    let [listed, inline] =
        [&file.path().display().to_string(), RULE].map(|it| cluster(&rules(it)).readiness);
    assert_eq!((&listed.rules[0].name, yaml(&listed)), (&inline.rules[0].name, yaml(&inline)));
}
