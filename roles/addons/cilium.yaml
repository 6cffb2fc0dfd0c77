when: network.plugin == 'cilium'
after: [gateway-api]
namespace: kube-system
release_variable: cilium_version
releases:
  1.20.0:
    - url: https://raw.githubusercontent.com/cilium/charts/009b5e9582173785abfdedb3fda7a26d85ab7aca/cilium-1.20.0.tgz
      sha256: c5f013912360d1a334f44ef25f36da59ba3414cdb48f466ee12d0c4fdff27883
values:
  - routingMode: "{{ 'native' if network.mode == 'native' else 'tunnel' }}"
    tunnelProtocol: "{{ '' if network.mode == 'native' else network.mode }}"
    autoDirectNodeRoutes: "{{ vars.cilium_auto_direct_node_routes and network.mode == 'native' }}"
    ipv4: {enabled: "{{ pod_range is not none }}"}
    ipv6: {enabled: "{{ pod_range_ipv6 is not none }}"}
    ipv4NativeRoutingCIDR: "{{ vars.cilium_native_routing_cidr if pod_range and network.mode == 'native' else '' }}"
    ipv6NativeRoutingCIDR: "{{ vars.cilium_native_routing_cidr_ipv6 if pod_range_ipv6 and network.mode == 'native' else '' }}"
    ipam:
      mode: "{{ vars.cilium_ipam_mode }}"
      operator:
        clusterPoolIPv4PodCIDRList: "{{ [pod_range] | select | list }}"
        clusterPoolIPv4MaskSize: "{{ network.node_prefixes[0] if pod_range else 24 }}"
        clusterPoolIPv6PodCIDRList: "{{ [pod_range_ipv6] | select | list }}"
        clusterPoolIPv6MaskSize: "{{ network.node_prefixes[-1] if pod_range_ipv6 else 120 }}"
    MTU: "{{ vars.cilium_mtu }}"
    devices: "{{ vars.cilium_devices | join(' ') }}"
    kubeProxyReplacement: "{{ 'true' if vars.replaces_kube_proxy else 'false' }}"
    # The `kubernetes` Service may not work before cilium does.
    k8sServiceHost: "{{ endpoint.host }}"
    k8sServicePort: "{{ endpoint.port | string }}"
    l2announcements: {enabled: "{{ vars.cilium_l2announcements }}"}
    gatewayAPI:
      enabled: "{{ vars.cilium_gateway_api_enabled }}"
      # `auto` looks for the CRD in a cluster, and helm sees none.
      gatewayClass: {create: "{{ 'true' if vars.cilium_gateway_api_enabled else 'auto' }}"}
    extraConfig: "{{ vars.cilium_config_extra_vars }}"
    # helm would make new certificates each time.
    hubble:
      enabled: "{{ vars.cilium_enable_hubble }}"
      peerService: {clusterDomain: "{{ dns.domain }}"}
      tls: {auto: {method: cronJob}}
    rollOutCiliumPods: true
    image: {repository: "{{ vars.cilium_image_repo }}"}
    certgen: {image: {repository: "{{ vars.cilium_certgen_image_repo }}"}}
    envoy: {image: {repository: "{{ vars.cilium_envoy_image_repo }}"}}
    operator:
      image: {repository: "{{ vars.cilium_operator_image_repo }}"}
      replicas: "{{ [vars.cilium_operator_replicas, vars.node_count] | min }}"
  - "{{ {'cni': {'chainingMode': 'portmap'} } if vars.cilium_enable_portmap else {} }}"
  - "{{ vars.cilium_extra_values }}"
