//! Storage add-ons. A topic's first variable enables the add-on; the rest are read only if it is true.

use super::Kind::{self, *};
use super::common::*;

const ANNOTATIONS: Kind = Map(&Name(&LABEL_KEY), &Text);

topic! { LOCAL_PATH, "local-path-provisioner", Kubernetes;
    /// Provisions PersistentVolumes from directories on the nodes.
    local_path_provisioner_enabled: Bool, "false";
    /// Defaults to the running version, or else the newest built-in one.
    local_path_provisioner_version: Version;
    /// Parent directory of the volumes.
    local_path_provisioner_claim_root: Path, "/opt/local-path-provisioner";
    /// StorageClass name.
    local_path_provisioner_storage_class: Name(&DNS_NAME), "local-path";
    /// Makes it the default StorageClass.
    local_path_provisioner_is_default_storageclass: Bool, "true";
    /// The StorageClass's `reclaimPolicy`.
    local_path_provisioner_reclaim_policy: Choice(&["Delete", "Retain"]), "Delete";
    /// Image repository.
    local_path_provisioner_image_repo: Name(&REPOSITORY), "{{ docker_image_repo }}/rancher/local-path-provisioner";
    /// Overrides the image tag.
    local_path_provisioner_image_tag: TAG;
    /// The container's `resources`.
    local_path_provisioner_resources: DOCUMENT, "{}";
    /// Image of the helper pod, which creates and removes directories.
    local_path_provisioner_helper_image_repo: Name(&REPOSITORY), "{{ docker_image_repo }}/library/busybox";
    /// Tag of the helper image.
    local_path_provisioner_helper_image_tag: Name(&IMAGE_TAG), "latest";
}

topic! { LOCAL_VOLUMES, "local-volume-provisioner", Kubernetes;
    /// Makes a PersistentVolume of each disk that is mounted in a directory of the nodes.
    local_volume_provisioner_enabled: Bool, "false";
    /// Defaults to the running version, or else the newest built-in one.
    local_volume_provisioner_version: Version;
    /// Its namespace.
    local_volume_provisioner_namespace: Name(&DNS_LABEL), "kube-system";
    /// By StorageClass: `host_dir`, `mount_dir` and further settings. Replaces the next three.
    local_volume_provisioner_storage_classes: Yaml(&Map(&Name(&DNS_LABEL), &Record(&[
        ("host_dir", Path), ("mount_dir", Path), ("volume_mode?", Choice(&["Filesystem", "Block"])),
        ("fs_type?", Name(&WORD)), ("block_cleaner_command?", List(&Line)), ("name_pattern?", Line),
        ("reclaim_policy?", Choice(&["Delete", "Retain"])),
    ])));
    /// The name of the only StorageClass.
    local_volume_provisioner_storage_class: Name(&DNS_LABEL), "local-storage";
    /// Its directory on the nodes.
    local_volume_provisioner_base_dir: Path, "/mnt/disks";
    /// Its directory in the pod.
    local_volume_provisioner_mount_dir: Path, "/mnt/disks";
    /// Node labels to copy to each PersistentVolume.
    local_volume_provisioner_nodelabels: Words(&Name(&LABEL_KEY)), "[]";
    /// Tolerations.
    local_volume_provisioner_tolerations: DOCUMENTS, "[]";
    /// Keeps a node's volumes when its Node object is recreated.
    local_volume_provisioner_use_node_name_only: Bool, "false";
    /// Log verbosity.
    local_volume_provisioner_log_level: Int(0, 10), "2";
    /// Image repository.
    local_volume_provisioner_image_repo:
        Name(&REPOSITORY), "{{ kube_image_repo }}/sig-storage/local-volume-provisioner";
    /// Overrides the image tag.
    local_volume_provisioner_image_tag: TAG;
}

topic! { SNAPSHOTS, "CSI snapshot controller", Kubernetes;
    /// Installs the VolumeSnapshot CRDs and their controller.
    csi_snapshot_controller_enabled: Bool, "false";
    /// Defaults to the running version, or else the newest built-in one.
    snapshot_controller_version: Version;
    /// Its namespace.
    snapshot_controller_namespace: Name(&DNS_LABEL), "kube-system";
    /// Number of replicas.
    snapshot_controller_replicas: Int(1, 100), "1";
    /// Image repository.
    snapshot_controller_image_repo: Name(&REPOSITORY), "{{ kube_image_repo }}/sig-storage/snapshot-controller";
    /// Overrides the image tag.
    snapshot_controller_image_tag: TAG;
}

topic! { IMAGE_REGISTRY, "Registry", Kubernetes;
    /// Runs an image registry in the cluster.
    registry_enabled: Bool, "false";
    /// Defaults to the running version, or else the newest built-in one.
    registry_version: Version;
    /// Its namespace.
    registry_namespace: Name(&DNS_LABEL), "kube-system";
    /// The StorageClass of its volume. Without one, its images are lost with its pod.
    registry_storage_class: Name(&DNS_NAME);
    /// The volume's access mode.
    registry_storage_access_mode: Choice(&["ReadWriteOnce", "ReadWriteMany"]), "ReadWriteOnce";
    /// The volume's size.
    registry_disk_size: AMOUNT, "10Gi";
    /// Number of replicas, on a `ReadWriteMany` volume.
    registry_replica_count: Int(1, 100), "1";
    /// Listen port.
    registry_port: PORT, "5000";
    /// Replaces its `config.yml`.
    registry_config: DOCUMENT;
    /// Its users, as the lines of an htpasswd file.
    registry_htpasswd: Text;
    /// A TLS Secret with which it serves HTTPS.
    registry_tls_secret: Name(&DNS_NAME);
    /// Service type.
    registry_service_type: Choice(&["ClusterIP", "NodePort", "LoadBalancer"]), "ClusterIP";
    /// The Service's ClusterIP.
    registry_service_cluster_ip: Address;
    /// The Service's `loadBalancerIP`.
    registry_service_loadbalancer_ip: Address;
    /// The Service's node port.
    registry_service_nodeport: PORT;
    /// Service annotations.
    registry_service_annotations: ANNOTATIONS, "{}";
    /// Creates an Ingress for this host.
    registry_ingress_host: Name(&DNS_NAME);
    /// The Ingress's TLS Secret.
    registry_ingress_tls_secret: Name(&DNS_NAME);
    /// Ingress annotations.
    registry_ingress_annotations: ANNOTATIONS, "{}";
    /// Image repository.
    registry_image_repo: Name(&REPOSITORY), "{{ docker_image_repo }}/library/registry";
    /// Overrides the image tag.
    registry_image_tag: TAG;
}
