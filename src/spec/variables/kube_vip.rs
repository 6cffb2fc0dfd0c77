//! kube-vip, for inventories that hold the API's address with it.

use super::Kind::*;
use super::Sink::KubeVip;
use super::common::*;

topic! { KUBE_VIP_ENDPOINT, "kube-vip's address", Kubernetes;
    /// Runs kube-vip as a static pod on the control plane.
    kube_vip_enabled: Bool, "false";
    /// Makes `kube_vip_address` the API's endpoint, unless `loadbalancer_apiserver` names one.
    kube_vip_controlplane_enabled: Bool, "false" => KubeVip.always("cp_enable");
    kube_vip_address: Address => KubeVip.when_set("address");
}

topic! { KUBE_VIP, "kube-vip", Host;
    /// The tag of its image, without the `v`.
    kube_vip_version: Version, "1.0.3";
    /// Replaces the image's repository, which is in `github_image_repo`.
    kube_vip_image_repo: Name(&REPOSITORY);
    /// Replaces its tag.
    kube_vip_image_tag: Name(&IMAGE_TAG);
    /// If unset, the one that holds `ip`.
    kube_vip_interface: Name(&WORD) => KubeVip.when_set("vip_interface");
    /// If unset, on together with ARP.
    kube_vip_leader_election_enabled: Bool => KubeVip.when_set("vip_leaderelection");
    kube_vip_arp_enabled: Bool, "false" => KubeVip.always("vip_arp");
    /// The address's prefix length. 128 for an IPv6 address, unless it is set.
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
    /// Further peers, each `ADDRESS:AS` or `ADDRESS:AS:PASSWORD:MULTIHOP`.
    kube_vip_bgppeers: List(&Line) => KubeVip.when_set("bgp_peers");
    /// Serves metrics.
    kube_vip_metrics_enabled: Bool, "false";
    /// On this port.
    kube_vip_metrics_port: PORT, "2112";
}
