//! CNI settings. Only those of the selected CNI are read.

use super::Kind::*;
use super::Sink::Resources;
use super::common::*;
use super::{CALICO, CALICO_NODE, CILIUM};

/// A CNI's main topic has its name as the title.
pub static CNI_TOPICS: &[&super::Topic] =
    &[&BRIDGE, &CALICO, &CALICO_NODE, &CILIUM, &FLANNEL, &CUSTOM_CNI];

topic! { BRIDGE, "bridge", Kubernetes;
    /// `direct` needs all nodes in one subnet. `vxlan` works across subnets.
    bridge_backend: Choice(&["direct", "vxlan"]), "direct";
    /// The UDP port of `vxlan`.
    bridge_vxlan_port: PORT, "4789";
}

topic! { FLANNEL, "flannel", Kubernetes;
    /// Defaults to the running version, or else the newest built-in one.
    flannel_version: Version;
    /// `host-gw` needs all nodes in one subnet.
    flannel_backend_type: Choice(&["vxlan", "host-gw"]), "vxlan";
    /// Interface for inter-node traffic. Defaults to the one that has `ip`.
    flannel_interface: Line;
    /// Regex for that interface's name or address.
    flannel_interface_regexp: Line;
    /// MTU between nodes; VXLAN subtracts 50. 0 uses the interface's MTU.
    flannel_mtu: MTU, "0";
    /// VXLAN's UDP port.
    flannel_vxlan_port: PORT, "8472";
    /// VXLAN network identifier (VNI).
    flannel_vxlan_vni: Int(1, 16777215), "1";
    /// Routes directly within a subnet.
    flannel_vxlan_direct_routing: Bool, "false";
    /// The daemon's image.
    flannel_image_repo: Name(&REPOSITORY), "{{ github_image_repo }}/flannel-io/flannel";
    /// The CNI plugin's image.
    flannel_init_image_repo: Name(&REPOSITORY), "{{ github_image_repo }}/flannel-io/flannel-cni-plugin";
    /// Overrides the daemon's tag.
    flannel_image_tag: TAG;
    /// Overrides the CNI plugin's version, which is that of the release.
    flannel_cni_version: TAG;
    /// Overrides the CNI plugin's tag.
    flannel_init_image_tag: TAG;
    flannel_cpu_requests: AMOUNT, "150m" => Resources(FLANNEL_AGENT).when_set("requests.cpu");
    flannel_memory_requests: AMOUNT, "64M" => Resources(FLANNEL_AGENT).when_set("requests.memory");
    flannel_cpu_limit: AMOUNT, "300m" => Resources(FLANNEL_AGENT).when_set("limits.cpu");
    flannel_memory_limit: AMOUNT, "500M" => Resources(FLANNEL_AGENT).when_set("limits.memory");
}

topic! { CUSTOM_CNI, "custom_cni", Kubernetes;
    /// Paths of manifests or a chart, relative to the inventory directory. URLs go in
    /// `addon_sources`.
    custom_cni_manifests: List(&Line), "[]";
    /// Namespace for the chart, and for objects without one.
    custom_cni_chart_namespace: Name(&DNS_LABEL), "kube-system";
    /// The chart's release name.
    custom_cni_chart_release_name: Name(&DNS_LABEL), "custom-cni";
    /// The URL of a Helm repository that has the chart.
    custom_cni_chart_repository_url: Url;
    /// The chart's name there, with or without the repository's own name and a slash before it.
    custom_cni_chart_ref: Line;
    /// The chart's version.
    custom_cni_chart_version: TAG;
    /// The user at that repository.
    custom_cni_chart_repository_username: Line;
    /// That user's password.
    custom_cni_chart_repository_password: Text;
    /// The chart's values.
    custom_cni_chart_values: DOCUMENT, "{}";
}
