//! Directories that can be moved, and the one that cannot.

use bootstrap::desired::Desired;

use crate::support::*;

#[test]
fn kubeadms_directory_cannot_move() {
    assert_refused(&with(SINGLE, "kube_config_dir: /opt/kube"), "works only with /etc/kubernetes");
    assert_eq!(problems(&with(SINGLE, "kube_config_dir: /etc/kubernetes/")), "");
}

#[test]
fn nothing_refers_to_a_directory_that_has_moved() {
    let everything = |inventory: &str| {
        let desired = Desired::new(cluster(inventory)).unwrap();
        let files = desired.setups.values().flat_map(|setup| setup.files());
        String::from_iter(files.map(|file| format!("{}\n{}\n", file.path, &*file.content)))
    };
    let usual = everything(STACKED);
    for (variable, default) in [
        ("kube_cert_dir", "/etc/kubernetes/pki"),
        ("kube_manifest_dir", "/etc/kubernetes/manifests"),
        ("containerd_cfg_dir", "/etc/containerd"),
        ("containerd_storage_dir", "/var/lib/containerd"),
        ("etcd_data_dir", "/var/lib/etcd"),
    ] {
        let moved = everything(&with(STACKED, &format!("{variable}: /srv/moved")));
        assert!(usual.contains(default) && moved.contains("/srv/moved"), "{variable}");
        assert_eq!(moved.lines().find(|line| line.contains(default)), None, "{variable}");
    }
}
