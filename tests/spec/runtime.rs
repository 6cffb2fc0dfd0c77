//! kube-vip, the cloud provider and registry credentials, as far as they are rendered.

use bootstrap::desired::Desired;
use serde_json::{Value, json};

use crate::support::{SINGLE, cluster, file, problems, with};

#[test]
fn kube_vip_holds_the_endpoint() {
    let on =
        "kube_vip_enabled: true\nkube_vip_controlplane_enabled: true\nkube_vip_arp_enabled: true";
    assert!(problems(&with(SINGLE, on)).contains("set `kube_vip_address`"));
    let desired =
        Desired::new(cluster(&with(SINGLE, &format!("{on}\nkube_vip_address: 192.0.2.100"))))
            .unwrap();
    assert_eq!(desired.cluster.endpoint.url(), "https://192.0.2.100:6443");

    let pod: Value = serde_saphyr::from_str(&file(&desired, "manifests/kube-vip.yaml")).unwrap();
    let container = &pod["spec"]["containers"][0];
    assert_eq!(container["image"], "ghcr.io/kube-vip/kube-vip:v1.0.3");
    let wanted = [
        ("address", "192.0.2.100"),
        ("cp_enable", "true"),
        ("vip_leaderelection", "true"),
        ("vip_interface", "eth0"),
    ];
    for (name, value) in wanted {
        assert!(
            container["env"].as_array().unwrap().contains(&json!({ "name": name, "value": value })),
            "{name}: {pod}"
        );
    }
}

#[test]
fn only_an_external_cloud_provider_is_taken() {
    assert!(problems(&with(SINGLE, "cloud_provider: aws")).contains("cloud_provider: external"));
    let desired = Desired::new(cluster(&with(SINGLE, "cloud_provider: external"))).unwrap();
    assert!(file(&desired, "kubelet.service").contains("--cloud-provider=external"));
    assert_eq!(
        desired.cluster.control_plane.controller_manager.args["cloud-provider"],
        ["external"]
    );
}

#[test]
fn credentials_must_be_whole() {
    let half = "containerd_registry_auth: [{registry: example.com, username: me}]";
    assert!(problems(&with(SINGLE, half)).contains("no usable credentials for example.com"));
}
