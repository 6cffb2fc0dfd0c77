//! Where things are on the nodes.

use crate::model::Paths;
use crate::spec::reader::Settings;
use crate::spec::variables as var;

/// kubeadm's manifests mount the controller manager's and the scheduler's kubeconfigs from here.
const KUBEADM_DIR: &str = "/etc/kubernetes";

pub fn read(settings: Settings, stacked_etcd: bool) -> Paths {
    if let Some(other) =
        settings.get::<String>(&var::kube_config_dir).filter(|it| it != KUBEADM_DIR)
    {
        settings.refuse(
            &var::kube_config_dir,
            format!("is {other}, but kubeadm works only with {KUBEADM_DIR}"),
            "remove it; `kube_cert_dir` and `kube_manifest_dir` can be elsewhere",
        );
    }
    let cert_dir = settings.text(&var::kube_cert_dir);
    let containerd_state_dir = settings.text(&var::containerd_state_dir);
    Paths {
        bin_dir: settings.text(&var::bin_dir),
        config_dir: settings.text(&var::kube_config_dir),
        manifest_dir: settings.text(&var::kube_manifest_dir),
        etcd_cert_dir: match stacked_etcd {
            true => format!("{cert_dir}/etcd"),
            false => settings.text(&var::etcd_cert_dir),
        },
        cert_dir,
        etcd_data_dir: settings.text(&var::etcd_data_dir),
        kubelet_dir: "/var/lib/kubelet".into(),
        containerd_config_dir: settings.text(&var::containerd_cfg_dir),
        containerd_storage_dir: settings.text(&var::containerd_storage_dir),
        containerd_state_dir,
        containerd_socket: "/run/containerd/containerd.sock".into(),
        cni_bin_dir: "/opt/cni/bin".into(),
        cni_config_dir: "/etc/cni/net.d".into(),
        unit_dir: "/etc/systemd/system".into(),
    }
}

pub fn dir_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(dir, _)| dir)
}
