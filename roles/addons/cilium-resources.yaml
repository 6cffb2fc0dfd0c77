# cilium's operator creates these kinds, so they cannot be applied along with it.
when: >-
  network.plugin == 'cilium' and (vars.cilium_loadbalancer_ip_pools or vars.cilium_bgp_cluster_configs
  or vars.cilium_bgp_peer_configs or vars.cilium_bgp_advertisements or vars.cilium_bgp_node_config_overrides
  or vars.cilium_bgp_peering_policies)
after: [cilium]
objects:
  - each: vars.cilium_loadbalancer_ip_pools
    apiVersion: &version "cilium.io/{{ 'v2' if releases.cilium is at_least('1.18.0') else 'v2alpha1' }}"
    kind: CiliumLoadBalancerIPPool
    metadata: {name: "{{ item.name }}"}
    spec:
      blocks: "{{ item.cidrs | default([]) | keyed('cidr') + item.ranges | default([]) }}"
  - each: vars.cilium_bgp_cluster_configs
    apiVersion: *version
    kind: CiliumBGPClusterConfig
    metadata: &metadata {name: "{{ item.name }}", labels: "{{ item.labels | default(none) }}"}
    spec: "{{ item.spec }}"
  - each: vars.cilium_bgp_peer_configs
    apiVersion: *version
    kind: CiliumBGPPeerConfig
    metadata: *metadata
    spec: "{{ item.spec }}"
  - each: vars.cilium_bgp_advertisements
    apiVersion: *version
    kind: CiliumBGPAdvertisement
    metadata: *metadata
    spec: "{{ item.spec }}"
  - each: vars.cilium_bgp_node_config_overrides
    apiVersion: *version
    kind: CiliumBGPNodeConfigOverride
    metadata: *metadata
    spec: "{{ item.spec }}"
  - each: vars.cilium_bgp_peering_policies
    apiVersion: cilium.io/v2alpha1
    kind: CiliumBGPPeeringPolicy
    metadata: *metadata
    spec: "{{ item.spec }}"
