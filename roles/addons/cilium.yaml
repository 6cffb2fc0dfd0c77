when: network.plugin == 'cilium'
after: [gateway-api]
namespace: kube-system
release_variable: cilium_version
releases:
  1.18.2:
    - url: https://raw.githubusercontent.com/cilium/charts/009b5e9582173785abfdedb3fda7a26d85ab7aca/cilium-1.18.2.tgz
      sha256: 39b62a72f0892dd16548bd08ee97d5db2e975f7c1f57155578a144186e22992f
  1.18.4:
    - url: https://raw.githubusercontent.com/cilium/charts/009b5e9582173785abfdedb3fda7a26d85ab7aca/cilium-1.18.4.tgz
      sha256: c361ca567b319af64b82736ab4c5927a201b1f5dbae4e909c7aeaabce0571299
  1.18.6:
    - url: https://raw.githubusercontent.com/cilium/charts/009b5e9582173785abfdedb3fda7a26d85ab7aca/cilium-1.18.6.tgz
      sha256: fb2af7f257395f5f9e5c2144febabf2b49b883f222345247ba107e36edb8794b
  1.19.3:
    - url: https://raw.githubusercontent.com/cilium/charts/009b5e9582173785abfdedb3fda7a26d85ab7aca/cilium-1.19.3.tgz
      sha256: c8e05df9eabf9019e62f5103e1f35814b4f1b43916f88519e5ae4e36c69aa42b
  1.20.0:
    - url: https://raw.githubusercontent.com/cilium/charts/009b5e9582173785abfdedb3fda7a26d85ab7aca/cilium-1.20.0.tgz
      sha256: c5f013912360d1a334f44ef25f36da59ba3414cdb48f466ee12d0c4fdff27883
any_release:
  since: 1.15.0
  sources:
    - url: https://helm.cilium.io/cilium-{{ release }}.tgz
objects:
  - when: vars.cilium_encryption_enabled and vars.cilium_encryption_type == 'ipsec'
    apiVersion: v1
    kind: Secret
    metadata: {name: cilium-ipsec-keys}
    data: {keys: "{{ vars.cilium_ipsec_key }}"}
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
        clusterPoolIPv4PodCIDRList: "{{ [vars.cilium_pool_cidr] if pod_range else [] }}"
        clusterPoolIPv4MaskSize: "{{ network.node_prefixes[0] if pod_range else 24 }}"
        clusterPoolIPv6PodCIDRList: "{{ [vars.cilium_pool_cidr_ipv6] if pod_range_ipv6 else [] }}"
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
      relay:
        enabled: "{{ vars.cilium_enable_hubble }}"
        image: {repository: "{{ vars.cilium_hubble_relay_image_repo }}"}
      ui:
        enabled: "{{ vars.cilium_enable_hubble and vars.cilium_enable_hubble_ui }}"
        frontend: {image: {repository: "{{ vars.cilium_hubble_ui_image_repo }}"}}
        backend: {image: {repository: "{{ vars.cilium_hubble_ui_backend_image_repo }}"}}
    rollOutCiliumPods: true
    image: {repository: "{{ vars.cilium_image_repo }}"}
    certgen: {image: {repository: "{{ vars.cilium_certgen_image_repo }}"}}
    envoy: {image: {repository: "{{ vars.cilium_envoy_image_repo }}"}}
    operator:
      image: {repository: "{{ vars.cilium_operator_image_repo }}"}
      replicas: "{{ [vars.cilium_operator_replicas, vars.node_count] | min }}"
  - "{{ {'cni': {'chainingMode': 'portmap'} } if vars.cilium_enable_portmap else {} }}"
  - "{{ vars.cilium_values }}"
  - "{{ vars.cilium_extra_values }}"
