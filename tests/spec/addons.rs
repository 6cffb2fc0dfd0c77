//! Settings reach the right fields of networks and add-ons.

use std::path::Path;

use bootstrap::desired::addons::Addon;
use bootstrap::desired::objects::ManifestSet;
use bootstrap::desired::{Desired, RoleCatalog, RoleSources};
use bootstrap::k8s::yaml;
use bootstrap::spec;
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use crate::support::*;

pub fn addon(name: &str, variables: &str) -> Addon {
    let chosen = RoleCatalog::built_in().addons_of(&cluster(&with(STACKED, variables)));
    chosen
        .unwrap_or_else(|errors| panic!("{errors}"))
        .into_iter()
        .find(|it| it.name == name)
        .unwrap()
}

/// `None` without upstream's file, which must be the very one that is pinned.
fn assembled(name: &str, file: &str, variables: &str) -> Option<ManifestSet> {
    let text = std::fs::read_to_string(upstream(&format!("manifests/{file}"))?).unwrap();
    let addon = addon(name, variables);
    assert!(
        format!("{:?}", addon.sources)
            .contains(&bootstrap::base::digest::Digest::of(&text).short())
    );
    Some(addon.assemble(yaml::objects(&text).unwrap()).unwrap_or_else(|error| panic!("{error}")))
}

#[track_caller]
fn find<'a>(bundle: &'a ManifestSet, kind: &str, name: &str) -> &'a Value {
    bundle.objects.iter().find(|it| it["kind"] == kind && it["metadata"]["name"] == name).unwrap()
}

fn container(workload: &Value) -> &Value {
    &workload["spec"]["template"]["spec"]["containers"][0]
}

fn variable<'a>(container: &'a Value, name: &str) -> &'a Value {
    &container["env"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()["value"]
}

#[test]
fn flannel() {
    let plugin = "kube_network_plugin: flannel\nkube_pods_subnet: 10.99.0.0/16";
    let variables = format!("{plugin}\nflannel_mtu: 1400\ngithub_image_repo: mirror.example:5000");
    let Some(bundle) = assembled("flannel", "flannel-v0.28.9.yaml", &variables) else { return };
    let config = |bundle: &ManifestSet| -> Value {
        serde_json::from_str(
            find(bundle, "ConfigMap", "kube-flannel-cfg")["data"]["net-conf.json"]
                .as_str()
                .unwrap(),
        )
        .unwrap()
    };
    let arguments = |bundle: &ManifestSet| {
        container(find(bundle, "DaemonSet", "kube-flannel-ds"))["args"].to_string()
    };
    assert_eq!(config(&bundle)["Network"], "10.99.0.0/16");
    assert_eq!(
        config(&bundle)["Backend"],
        json!({ "Type": "vxlan", "VNI": 1, "Port": 8472, "DirectRouting": false, "MTU": 1400 })
    );
    assert!(arguments(&bundle).contains("--iface=$(POD_IP)"));
    let images = ["flannel-cni-plugin:v1.9.1-flannel3", "flannel:v0.28.9"]
        .map(|it| format!("mirror.example:5000/flannel-io/{it}"));
    assert!(bundle.images.iter().eq(&images), "{:?}", bundle.images);

    let variables = format!("{plugin}\nflannel_backend_type: host-gw\nflannel_interface: 'a b'");
    let other = assembled("flannel", "flannel-v0.28.9.yaml", &variables).unwrap();
    assert_eq!(config(&other)["Backend"], json!({ "Type": "host-gw" }));
    assert!(
        arguments(&other).contains(r#""--iface=a b""#) && !arguments(&other).contains("POD_IP")
    );
    let stamp = |bundle| {
        &find(bundle, "DaemonSet", "kube-flannel-ds")["spec"]["template"]["metadata"]["annotations"]
    };
    assert_ne!(stamp(&bundle), stamp(&other), "a new configuration must roll the pods");
}

#[test]
fn calico() {
    let variables = "kube_network_plugin: calico\nkube_pods_subnet: 10.99.0.0/16\ncalico_pool_blocksize: 27\n\
                     calico_mtu: 1400\ncalico_ip_auto_method: interface=eth1\nquay_image_repo: mirror.example";
    let Some(bundle) = assembled("calico", "calico-v3.32.1.yaml", variables) else { return };
    let pool = find(&bundle, "IPPool", "default-pool");
    assert_eq!(pool["metadata"], json!({ "name": "default-pool" }));
    let fields = ["cidr", "blockSize", "vxlanMode", "ipipMode"].map(|field| &pool["spec"][field]);
    assert_eq!(json!(fields), json!(["10.99.0.0/16", 27, "Always", "Never"]));
    let (config, node) = (
        &find(&bundle, "ConfigMap", "calico-config")["data"],
        container(find(&bundle, "DaemonSet", "calico-node")),
    );
    assert_eq!(json!([config["calico_backend"], config["veth_mtu"]]), json!(["vxlan", "1400"]));
    assert_eq!(variable(node, "IP_AUTODETECTION_METHOD"), "interface=eth1");
    assert_eq!(variable(node, "FELIX_VXLANMTU"), "1400");
    assert!(!node.to_string().contains("-bird-"));
    assert!(
        bundle.images.len() == 3
            && bundle.images.iter().all(|it| it.starts_with("mirror.example/calico/"))
    );
}

#[test]
fn calico_peers_with_routers_and_reflectors() {
    let variables = "kube_network_plugin: calico\ncalico_network_backend: bird\ncalico_vxlan_mode: Never\n\
                     peer_with_router: true\npeers: [{router_id: 192.0.2.1, as: 64600, scope: global}]\nglobal_as_num: '65400'";
    let text = with(STACKED, variables)
        + "calico_rr: {hosts: {rr1: {ansible_host: 192.0.2.40, cluster_id: 1.0.0.7}}}\n";
    let text = with_for(&text, "calico_rr: ", variables);
    let cluster = cluster(&text);
    let reflector = &cluster.nodes["rr1"];
    assert_eq!(reflector.annotations["projectcalico.org/RouteReflectorClusterID"], "1.0.0.7");
    assert_eq!(reflector.taints[0].key, "node-role.kubernetes.io/route-reflector");
    assert_eq!(cluster.network.fabric.to_string(), "calico-bgp");
    assert_eq!(cluster.addons.variables["calico_mesh"], false);
    let peerings = &cluster.addons.variables["calico_peerings"];
    assert!(peerings.as_object().unwrap().keys().eq([
        "global-192.0.2.1",
        "peer-to-rrs",
        "rr-mesh"
    ]));
    assert_eq!(
        peerings["peer-to-rrs"]["peerSelector"],
        format!("has({})", reflector.labels.keys().next().unwrap())
    );
}

#[test]
fn cilium() {
    let variables = "kube_network_plugin: cilium\nkube_pods_subnet: 10.99.0.0/16\ncilium_tunnel_mode: disabled\n\
                     cilium_auto_direct_node_routes: true\n\
                     cilium_kube_proxy_replacement: strict\ncilium_mtu: 1400\ncilium_devices: eth1\nquay_image_repo: mirror.example\n\
                     cilium_extra_values: {ipam: {mode: kubernetes}, debug: {enabled: '{% raw %}{{ text }}{% endraw %}'}}";
    let values = addon("cilium", variables).values;
    let fields = ["routingMode", "ipv4NativeRoutingCIDR", "kubeProxyReplacement", "MTU", "devices"]
        .map(|it| &values[it]);
    assert_eq!(json!(fields), json!(["native", "10.99.0.0/16", "true", 1400, "eth1"]));
    assert_eq!(values["ipam"]["mode"], "kubernetes");
    assert_eq!(values["ipam"]["operator"]["clusterPoolIPv4PodCIDRList"], json!(["10.99.0.0/16"]));
    assert_eq!(values["image"]["repository"], "mirror.example/cilium/cilium");
    assert_eq!(values["debug"]["enabled"], "{{ text }}");
    assert!(
        cluster(&with(STACKED, variables)).nodes.values().all(|node| node.kube_proxy.is_none())
    );
}

#[test]
fn local_path_provisioner() {
    let variables = "local_path_provisioner_enabled: true\nlocal_path_provisioner_claim_root: /data/\ndocker_image_repo: mirror.example";
    let Some(bundle) =
        assembled("local-path-provisioner", "local-path-provisioner-v0.0.37.yaml", variables)
    else {
        return;
    };
    let config = find(&bundle, "ConfigMap", "local-path-config")["data"].to_string();
    assert!(
        config.contains(r#"\"/data\""#) && config.contains("mirror.example/library/busybox:latest"),
        "{config}"
    );
    assert!(
        bundle.images.len() == 2
            && bundle.images.iter().all(|it| it.starts_with("mirror.example/"))
    );
}

/// The settings that no lab scenario has, against sources that are not at hand in CI.
#[tokio::test]
#[ignore = "needs upstream's sources in LAB_FILES_REPO, and helm on PATH"]
async fn the_rarer_settings_find_their_targets() {
    let mirror = format!(
        "files_repo: 'file://{}'\nquay_image_repo: mirror.example",
        std::env::var("LAB_FILES_REPO").unwrap()
    );
    let ipv6 = "ipv6_stack: true\nipv4_stack: false";
    let cases = [
        (
            "cilium",
            "kube_network_plugin: cilium\ncilium_enable_hubble: true\ncilium_mtu: 1400",
            r#""mtu":"1400""#,
        ),
        ("cilium", &format!("kube_network_plugin: cilium\n{ipv6}"), r#""enable-ipv4":"false""#),
        (
            "calico",
            &format!("kube_network_plugin: calico\n{ipv6}"),
            r#"\"assign_ipv4\": \"false\""#,
        ),
        ("flannel", &format!("kube_network_plugin: flannel\n{ipv6}"), r#"\"IPv6Network\": \"fd85"#),
        (
            "gateway-api",
            "gateway_api_enabled: true\ngateway_api_channel: experimental",
            "udproutes",
        ),
        (
            "ingress-nginx",
            "ingress_nginx_enabled: true\ningress_nginx_webhook_enabled: true",
            "kube-webhook-certgen",
        ),
        (
            "ingress-nginx",
            "ingress_nginx_enabled: true\ningress_nginx_host_network: true\ningress_nginx_secure_port: 444",
            r#""containerPort":444"#,
        ),
        ("cert-manager", "cert_manager_enabled: true", "solver-image=mirror.example/jetstack/"),
        (
            "metallb",
            "metallb_enabled: true\nmetallb_speaker_enabled: false\nmetallb_config: {controller: {nodeselector: {a: b}}}",
            r#""a":"b""#,
        ),
        (
            "metrics-server",
            "metrics_server_enabled: true\nmetrics_server_host_network: true\nmetrics_server_container_port: 4443",
            r#""containerPort":4443"#,
        ),
    ];
    let dir = tempfile::tempdir().unwrap();
    let cache = bootstrap::artifacts::Cache::at(dir.path().into());
    for (name, variables, expected) in cases {
        let mut cluster =
            spec::sketch(&inventory(&with(SINGLE, &format!("{mirror}\n{variables}")))).unwrap();
        cluster.addons.helm = None;
        let bundles = cache
            .bundles(&RoleCatalog::built_in().addons_of(&cluster).unwrap(), &cluster)
            .await
            .unwrap();
        let objects = json!(bundles.iter().find(|it| it.name == name).unwrap().objects).to_string();
        assert!(
            objects.contains(expected) && !objects.contains(r#""image":"quay.io"#),
            "{variables}"
        );
    }
}

#[test]
fn dns_settings_reach_the_corefiles() {
    let variables = "enable_nodelocaldns: true\nenable_dns_autoscaler: true\nupstream_dns_servers: [192.0.2.53]\n\
                     coredns_external_zones: [{zones: [corp.example], nameservers: [192.0.2.54], cache: 0}]\n\
                     nodelocaldns_external_zones: [{zones: [lab.example], nameservers: [192.0.2.55]}]\ndns_etchosts: 192.0.2.7 printer";
    let (cluster, library) = (cluster(&with(STACKED, variables)), RoleCatalog::built_in());
    assert_eq!(
        cluster.nodes["w1"].machine.as_ref().unwrap().kubelet.config["clusterDNS"],
        json!(["169.254.25.10"])
    );
    let addons = library
        .addons_of(&cluster)
        .unwrap()
        .into_iter()
        .map(|it| it.assemble(Vec::new()).unwrap())
        .collect();
    let desired = Desired::with(cluster, library, addons).unwrap();
    let data = |name, key: &str| {
        find(desired.bundle(name).unwrap(), "ConfigMap", name)["data"][key].as_str().unwrap()
    };
    insta::assert_snapshot!(
        [
            data("coredns", "Corefile"),
            data("nodelocaldns", "Corefile"),
            data("dns-autoscaler", "linear")
        ]
        .join("\n")
    );
    assert!(
        find(desired.bundle("coredns").unwrap(), "Deployment", "coredns")["spec"]["replicas"]
            .is_null()
    );
}

#[test]
fn a_release_is_pinned_or_supplied() {
    let refused = |variables: &str| {
        RoleCatalog::built_in()
            .addons_of(&cluster(&with(SINGLE, variables)))
            .err()
            .map(|it| it.to_string())
    };
    let old = "kube_network_plugin: flannel\nflannel_version: v0.20.0";
    assert_eq!(refused("kube_network_plugin: flannel\nflannel_version: v0.22.0"), None);
    assert!(refused(old).unwrap().contains("set `flannel_version: 0.28.9`"));
    let digest = "0".repeat(64);
    assert_eq!(
        refused(&format!(
            "{old}\naddon_sources: {{flannel: [{{url: 'https://example.com/f.yml', checksum: '{digest}'}}]}}"
        )),
        None
    );
    assert!(
        refused("addon_patches: {flanel: []}")
            .unwrap()
            .contains("flanel, which is not a known add-on")
    );
    assert!(refused("kube_network_plugin: custom_cni").unwrap().contains("nothing to install"));
}

fn users(declaration: &str, manifest: &str) -> Result<ManifestSet, String> {
    let addons = vec![(Path::new("roles/addons/own.yaml").into(), declaration.into())];
    let library = RoleCatalog::new(&RoleSources { addons, ..RoleSources::default() })
        .map_err(|it| it.to_string())?;
    let mut cluster = cluster(SINGLE);
    spec::add_addon_variables(&mut cluster, &inventory(SINGLE), library.addons.variables())
        .unwrap();
    let addon = library
        .addons_of(&cluster)
        .map_err(|it| it.to_string())?
        .into_iter()
        .find(|it| it.name == "own")
        .unwrap();
    addon
        .assemble(yaml::objects(manifest).map_err(|it| format!("{it:#}"))?)
        .map_err(|it| it.to_string())
}

#[test]
fn their_variables_can_be_secrets() {
    let (text, mut cluster) =
        (with(SINGLE, "db_password: hunter22\ndb_user: app"), cluster(SINGLE));
    let defaults = serde_json::from_value(json!({ "db_password": "", "db_user": "" })).unwrap();
    spec::add_addon_variables(&mut cluster, &inventory(&text), defaults).unwrap();
    assert_eq!(
        Vec::from_iter(spec::secrets_of_roles(&cluster).iter().map(ExposeSecret::expose_secret)),
        ["hunter22"]
    );
}

const POD: &str =
    "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {containers: [{name: b, image: c}]}\n";

#[test]
fn what_is_missing_or_wrong_is_named() {
    let with_patch = |patch| format!("sources: [{{file: a.yaml}}]\npatches:\n  - {patch}\n");
    let plain = "sources: [{file: a.yaml}]\n";
    let cases = [
        (with_patch("{target: Pod/x, merge: {}}"), POD),
        (with_patch("{target: Pod/a, container: x, merge: {}}"), POD),
        (with_patch("{target: Pod/a, json: [{op: replace, path: /spec/x, value: 1}]}"), POD),
        (with_patch("{target: Pod/a, merge: {x: '{{ vars.nothing }}'}}"), POD),
        (with_patch("{target: Pod/a, merge: {x: '{{ 1 +'}}"), POD),
        (with_patch("{target: Pod/a, marge: {}}"), POD),
        (format!("{plain}images: {{x: z}}"), POD),
        (format!("{plain}after: [nothing]"), POD),
        (format!("{plain}after: [own]"), POD),
        (format!("{plain}version: 2"), POD),
        ("sources: [{url: 'https://example.com/a.yaml'}]".into(), POD),
        (plain.into(), "kind: Pod\napiVersion: v1\n"),
        (plain.into(), &format!("{POD}---\n{POD}")),
        (plain.into(), "- a\n"),
    ];
    insta::assert_snapshot!(
        cases.map(|(declaration, manifest)| users(&declaration, manifest).unwrap_err()).join("\n")
    );
}

#[test]
fn a_manifest_reads_as_kubectl_reads_it() {
    let manifest = "\u{feff}---\r\n# nothing\r\n---\r\napiVersion: v1\r\nkind: List\r\nitems:\r\n\
                    - {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, mode: 0644, flag: yes, text: '{{ x }}'}\r\n\
                    - {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: b, namespace: c}}\r\n";
    let bundle = users("namespace: here\nsources: [{file: a.yaml}]", manifest).unwrap();
    let expected = json!([
        { "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "a", "namespace": "here" }, "mode": 420, "flag": true, "text": "{{ x }}" },
        { "apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": { "name": "b" } },
    ]);
    assert_eq!(json!(bundle.objects), expected);
}
