//! The patches of CNIs and add-ons fit each pinned release, and the oldest that may be named.

use std::process::Command;

use bootstrap::artifacts::Cache;
use bootstrap::base::digest::Digest;
use bootstrap::desired::RoleCatalog;
use bootstrap::spec;

use crate::support::*;

const CALICO: &str =
    "kube_network_plugin: calico\ncalico_network_backend: bird\ntypha_enabled: true
    typha_prometheusmetricsenabled: true\ncalico_ipam_host_local: true\ncalico_cni_bandwidth: true
    calico_cni_name: cni0\ncalico_cni_log_file_path: 'false'\ncalico_allow_ip_forwarding: true
    calico_feature_control: {floating_ips: true}\ncalico_node_memory_limit: 1Gi\nipv6_stack: true";
const CILIUM: &str = "kube_network_plugin: cilium\ncilium_enable_hubble: true\ncilium_cpu_limit: 2";

const CASES: &[(&str, &str, &[&str])] = &[
    (
        "calico",
        CALICO,
        &["3.24.0", "3.29.1", "3.30.3", "3.30.5", "3.30.6", "3.31.5", "3.31.7", "3.32.1"],
    ),
    ("cilium", CILIUM, &["1.15.0", "1.18.2", "1.18.4", "1.18.6", "1.19.3", "1.20.0"]),
    ("flannel", "kube_network_plugin: flannel", &["0.21.0", "0.27.3", "0.28.4", "0.28.9"]),
    ("argocd", "argocd_enabled: true\nargocd_redis_image_repo: r", &["2.11.0", "2.14.21", "3.5.1"]),
    ("local-path-provisioner", "local_path_provisioner_enabled: true", &["0.0.24", "0.0.37"]),
    ("metallb", "metallb_enabled: true", &["0.13.9", "0.16.1"]),
    ("metrics-server", "metrics_server_enabled: true", &["0.6.0", "0.8.1"]),
    ("multus", "kube_network_plugin_multus: true", &["4.1.0", "4.2.2"]),
    ("snapshot-controller", "csi_snapshot_controller_enabled: true", &["6.3.0", "8.6.0"]),
];

/// `plan` pins a release that is not built in. Here, `addon_sources` stands in for that.
fn sources(mirror: &str, name: &str, release: &str) -> Option<String> {
    let github = |repository: &str, path: &str| {
        format!("raw.githubusercontent.com/{repository}/v{release}/{path}")
    };
    let pattern = match name {
        "calico" => github("projectcalico/calico", "manifests/calico-typha.yaml"),
        "cilium" => format!("helm.cilium.io/cilium-{release}.tgz"),
        "argocd" => github("argoproj/argo-cd", "**/*.y*ml"),
        "multus" => github("*/multus-cni", "**/*.y*ml"),
        "snapshot-controller" => github("*/external-snapshotter", "**/*.y*ml"),
        _ => github(&format!("*/{name}"), "**/*.y*ml"),
    };
    let files =
        glob::glob(&format!("{mirror}/{pattern}")).unwrap().map(Result::unwrap).map(|path| {
            format!(
                "{{url: 'file://{}', checksum: '{}'}}",
                path.display(),
                Digest::of(std::fs::read(&path).unwrap())
            )
        });
    let files = Vec::from_iter(files);
    (!files.is_empty()).then(|| format!("addon_sources: {{{name}: [{}]}}", files.join(", ")))
}

#[tokio::test]
#[ignore = "needs upstream's sources in LAB_FILES_REPO, and helm on PATH"]
async fn each_release_takes_the_settings() {
    assert!(Command::new("helm").arg("version").output().is_ok(), "helm is not on PATH");
    let mirror = std::env::var("LAB_FILES_REPO").unwrap();
    let dir = tempfile::tempdir().unwrap();
    let cache = Cache::at(dir.path().into());
    for (name, variables, releases) in CASES {
        for release in *releases {
            let text = format!(
                "{}\n{}_version: {release}\nfiles_repo: 'file://{mirror}'\n{}",
                variables.replace("\n    ", "\n"),
                name.replace('-', "_"),
                sources(&mirror, name, release).unwrap_or_default(),
            );
            let mut cluster = spec::sketch(&inventory(&with(SINGLE, &text))).unwrap();
            cluster.addons.helm = None;
            let addons = RoleCatalog::built_in().addons_of(&cluster).unwrap();
            let sets = cache
                .bundles(&addons, &cluster)
                .await
                .unwrap_or_else(|it| panic!("{release}: {it}"));
            let set = sets.iter().find(|set| set.name == *name).unwrap();
            let has_tag = |image: &String| {
                image.contains(&format!(":v{release}")) || image.contains("cilium@")
            };
            assert!(set.images.iter().any(has_tag), "{release}: {:?}", set.images);
            for config in
                set.objects.iter().filter_map(|it| it["data"]["cni_network_config"].as_str())
            {
                let config: serde_json::Value =
                    serde_json::from_str(&config.replace("__CNI_MTU__", "0")).unwrap();
                let types = Vec::from_iter(
                    config["plugins"].as_array().unwrap().iter().map(|it| &it["type"]),
                );
                assert_eq!(types, ["calico", "portmap", "bandwidth"], "{release}");
                assert_eq!(
                    config["plugins"][0]["ipam"]["ranges"][1][0]["subnet"],
                    "usePodCidrIPv6"
                );
            }
        }
    }
}
