//! kube-vip, for inventories that use it for the control-plane VIP.

use super::Kind::*;
use super::Sink::KubeVip;
use super::common::*;

topic! { KUBE_VIP_ENDPOINT, "kube-vip's VIP", Kubernetes;
    /// Runs kube-vip as a static pod on the control plane.
    kube_vip_enabled: Bool, "false";
    /// Makes `kube_vip_address` the API endpoint, unless `loadbalancer_apiserver` is set.
    kube_vip_controlplane_enabled: Bool, "false" => KubeVip.always("cp_enable");
    kube_vip_address: Address => KubeVip.when_set("address");
}

topic! { KUBE_VIP, "kube-vip", Host;
    /// Image version, without the `v`.
    kube_vip_version: Version, "1.0.3";
    /// Overrides the image repository, which defaults to one in `github_image_repo`.
    kube_vip_image_repo: Name(&REPOSITORY);
    /// Overrides the image tag.
    kube_vip_image_tag: Name(&IMAGE_TAG);
    /// Defaults to the interface that has `ip`.
    kube_vip_interface: Name(&WORD) => KubeVip.when_set("vip_interface");
    /// Defaults to `kube_vip_arp_enabled`.
    kube_vip_leader_election_enabled: Bool => KubeVip.when_set("vip_leaderelection");
    kube_vip_arp_enabled: Bool, "false" => KubeVip.always("vip_arp");
    /// Prefix length of the VIP. Defaults to 128 for IPv6.
    kube_vip_cidr: Int(0, 128), "32" => KubeVip.always("vip_subnet");
    kube_vip_dns_mode: Name(&WORD), "first" => KubeVip.always("dns_mode");
    kube_vip_ddns_enabled: Bool, "false" => KubeVip.when_set("vip_ddns");
    kube_vip_cp_detect: Bool, "false" => KubeVip.when_set("cp_detect");
    kube_vip_leasename: Name(&WORD), "plndr-cp-lock" => KubeVip.always("vip_leasename");
    kube_vip_leaseduration: COUNT, "5" => KubeVip.always("vip_leaseduration");
    kube_vip_renewdeadline: COUNT, "3" => KubeVip.always("vip_renewdeadline");
    kube_vip_retryperiod: COUNT, "1" => KubeVip.always("vip_retryperiod");
    kube_vip_services_enabled: Bool, "false" => KubeVip.when_set("svc_enable");
    kube_vip_services_interface: Name(&WORD) => KubeVip.when_set("vip_servicesinterface");
    kube_vip_svc_leasename: Name(&WORD), "plndr-svcs-lock" => KubeVip.always("svc_leasename");
    kube_vip_enableServicesElection: Bool, "false" => KubeVip.when_set("svc_election");
    kube_vip_enable_node_labeling: Bool, "false" => KubeVip.when_set("enable_node_labeling");
    kube_vip_lb_enable: Bool, "false" => KubeVip.when_set("lb_enable");
    kube_vip_lb_fwdmethod: Name(&WORD), "local" => KubeVip.always("lb_fwdmethod");
    kube_vip_bgp_enabled: Bool, "false" => KubeVip.when_set("bgp_enable");
    /// If unset, the node's IPv4 address.
    kube_vip_bgp_routerid: Address => KubeVip.when_set("bgp_routerid");
    kube_vip_local_as: SIZE, "65000" => KubeVip.always("bgp_as");
    kube_vip_bgp_peeraddress: Address => KubeVip.when_set("bgp_peeraddress");
    kube_vip_bgp_peerpass: Text => KubeVip.when_set("bgp_peerpass");
    kube_vip_bgp_peeras: SIZE, "65000" => KubeVip.always("bgp_peeras");
    kube_vip_bgp_sourceip: Address => KubeVip.when_set("bgp_sourceip");
    kube_vip_bgp_sourceif: Name(&WORD) => KubeVip.when_set("bgp_sourceif");
    /// Extra peers, each `ADDRESS:AS` or `ADDRESS:AS:PASSWORD:MULTIHOP`.
    kube_vip_bgppeers: List(&Line) => KubeVip.when_set("bgp_peers");
    /// Serves metrics.
    kube_vip_metrics_enabled: Bool, "false";
    /// Metrics port.
    kube_vip_metrics_port: PORT, "2112";
}
