when: network.plugin == 'calico'
after: []
release_variable: calico_version
releases:
  3.30.3:
    - url: https://raw.githubusercontent.com/projectcalico/calico/3302e8bfd48e6375013d1d79ccb2c693306400a9/manifests/calico.yaml
      sha256: 9382d2b27a76f40c170454b408653e6d71e2205ef0aef069e942bb690e7381d0
      when: not vars.typha_enabled
    - url: https://raw.githubusercontent.com/projectcalico/calico/3302e8bfd48e6375013d1d79ccb2c693306400a9/manifests/calico-typha.yaml
      sha256: b132c5e8c745ebd8ca002625a11887f0fe127b103b8b618e682adedf9890ac2c
      when: vars.typha_enabled
  3.30.5:
    - url: https://raw.githubusercontent.com/projectcalico/calico/ad8eb20c55e7f79ad4a98ebaec6ba1fc055b7c7c/manifests/calico.yaml
      sha256: 55af477d939927a87d2383725e2986bca71497d00913becefabeca3795e9288a
      when: not vars.typha_enabled
    - url: https://raw.githubusercontent.com/projectcalico/calico/ad8eb20c55e7f79ad4a98ebaec6ba1fc055b7c7c/manifests/calico-typha.yaml
      sha256: 63337b681d1b662c969d43ff49a322cb060e72ddac74442fc676c41ae144ffd0
      when: vars.typha_enabled
  3.30.6:
    - url: https://raw.githubusercontent.com/projectcalico/calico/abdc2feacfd38ff6efad9e016e85c32ca47c66c7/manifests/calico.yaml
      sha256: e194d60ea738c4bf19e623523d6e63814a398af6a064e7495cbcb765340b759a
      when: not vars.typha_enabled
    - url: https://raw.githubusercontent.com/projectcalico/calico/abdc2feacfd38ff6efad9e016e85c32ca47c66c7/manifests/calico-typha.yaml
      sha256: 5b1190f2b14766d60dc328c1b6a4e8b849a77a81f03ea9237d888aee7e2a402b
      when: vars.typha_enabled
  3.31.5:
    - url: https://raw.githubusercontent.com/projectcalico/calico/2e4da40144aac869e1ed2cc220b6c4b62f32efdd/manifests/calico.yaml
      sha256: d45842abe9f95afb4d346278eafb2e454dacdfb502d48cf1d5cede71a9046997
      when: not vars.typha_enabled
    - url: https://raw.githubusercontent.com/projectcalico/calico/2e4da40144aac869e1ed2cc220b6c4b62f32efdd/manifests/calico-typha.yaml
      sha256: 2ae3bd12dc6df2e38dc2afc5f976e517b416a2c86746be52fc66b8f398aad3ed
      when: vars.typha_enabled
  3.31.7:
    - url: https://raw.githubusercontent.com/projectcalico/calico/94bd1d5b0e04459d4d1c83653e0335a9201248b8/manifests/calico.yaml
      sha256: d6d8a489a4ed8e5b8efd8b339047b496ca657b55ee2e3618e791507b0a853e8d
      when: not vars.typha_enabled
    - url: https://raw.githubusercontent.com/projectcalico/calico/94bd1d5b0e04459d4d1c83653e0335a9201248b8/manifests/calico-typha.yaml
      sha256: 86bdaabf6098f98320773a257f3408f70a8654e9ccf26a48e717ef2d028d71b7
      when: vars.typha_enabled
  3.32.1:
    - url: https://raw.githubusercontent.com/projectcalico/calico/0ca9d1b93644778cafdf1812f3dda02ac0c361e8/manifests/calico.yaml
      sha256: a1df919d9721cf667accdc3e72848911b0cb25cfab7d2478ad0c996302c95744
      when: not vars.typha_enabled
    - url: https://raw.githubusercontent.com/projectcalico/calico/0ca9d1b93644778cafdf1812f3dda02ac0c361e8/manifests/calico-typha.yaml
      sha256: 7ecc42a5ca2bd47764384f5c52b89b007c06cbf907fd3214c1cf4abc75ead76f
      when: vars.typha_enabled
any_release:
  since: 3.24.0
  sources:
    - url: https://raw.githubusercontent.com/projectcalico/calico/v{{ release }}/manifests/calico{{ '-typha' if vars.typha_enabled else '' }}.yaml
# kubespray's copy names an API endpoint that may go away.
replaces: [ConfigMap/kube-system/kubernetes-services-endpoint]
images:
  "*/calico/node": "{{ vars.calico_node_image_repo | tagged(vars.calico_node_image_tag or 'v' ~ release) }}"
  "*/calico/cni": "{{ vars.calico_cni_image_repo | tagged(vars.calico_cni_image_tag or 'v' ~ release) }}"
  "*/calico/kube-controllers": "{{ vars.calico_policy_image_repo | tagged(vars.calico_policy_image_tag or 'v' ~ release) }}"
  "*/calico/typha": >-
    {{ vars.calico_typha_image_repo | tagged(vars.calico_typha_image_tag or 'v' ~ release) if vars.typha_enabled else none }}

# calico-node would make a pool from its variables once, and never change it.
objects:
  - when: pod_range
    apiVersion: crd.projectcalico.org/v1
    kind: IPPool
    metadata: {name: "{{ vars.calico_pool_name }}"}
    spec:
      cidr: "{{ vars.calico_pool_cidr }}"
      blockSize: "{{ vars.calico_pool_blocksize }}"
      ipipMode: "{{ vars.calico_ipip_mode }}"
      vxlanMode: "{{ vars.calico_vxlan_mode }}"
      natOutgoing: "{{ vars.nat_outgoing }}"
      nodeSelector: all()
      allowedUses: [Workload, Tunnel]
  - when: pod_range_ipv6
    apiVersion: crd.projectcalico.org/v1
    kind: IPPool
    metadata: {name: "{{ vars.calico_pool_name }}-ipv6"}
    spec:
      cidr: "{{ vars.calico_pool_cidr_ipv6 }}"
      blockSize: "{{ vars.calico_pool_blocksize_ipv6 }}"
      ipipMode: Never
      vxlanMode: "{{ vars.calico_vxlan_mode_ipv6 }}"
      natOutgoing: "{{ vars.nat_outgoing_ipv6 }}"
      nodeSelector: all()
      allowedUses: [Workload, Tunnel]
  - when: vars.calico_network_backend == 'bird'
    apiVersion: crd.projectcalico.org/v1
    kind: BGPConfiguration
    metadata: {name: default}
    spec:
      asNumber: "{{ none if vars.calico_no_global_as_num else vars.global_as_num }}"
      nodeToNodeMeshEnabled: "{{ vars.calico_mesh }}"
      listenPort: "{{ none if vars.calico_bgp_listen_port == 179 else vars.calico_bgp_listen_port }}"
      serviceClusterIPs: "{{ network.service_ranges | keyed('cidr') if vars.calico_advertise_cluster_ips else none }}"
      serviceExternalIPs: "{{ vars.calico_advertise_service_external_ips | keyed('cidr') or none }}"
      serviceLoadBalancerIPs: "{{ vars.calico_advertise_service_loadbalancer_ips | keyed('cidr') or none }}"
  - each: vars.calico_peerings | items
    apiVersion: crd.projectcalico.org/v1
    kind: BGPPeer
    metadata: {name: "{{ item[0] }}"}
    spec: "{{ item[1] }}"
  - when: >-
      not vars.calico_ipam_host_local and (vars.calico_ipam_strictaffinity
      or vars.calico_ipam_maxblocksperhost or not vars.calico_ipam_autoallocateblocks)
    apiVersion: crd.projectcalico.org/v1
    kind: IPAMConfig
    metadata: {name: default}
    spec:
      strictAffinity: "{{ vars.calico_ipam_strictaffinity }}"
      autoAllocateBlocks: "{{ vars.calico_ipam_autoallocateblocks }}"
      maxBlocksPerHost: "{{ vars.calico_ipam_maxblocksperhost }}"
  # With eBPF, the `kubernetes` Service does not work before calico does.
  - when: vars.calico_bpf_enabled
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: kubernetes-services-endpoint, namespace: kube-system}
    data:
      KUBERNETES_SERVICE_HOST: "{{ endpoint.host }}"
      KUBERNETES_SERVICE_PORT: "{{ endpoint.port | string }}"

patches:
  - target: ConfigMap/calico-config
    merge:
      data:
        calico_backend: "{{ vars.calico_network_backend }}"
        veth_mtu: "{{ vars.calico_veth_mtu | string }}"
  # The CNI configuration is a template of calico's installer, and no valid JSON.
  - when: vars.calico_cni_name != 'k8s-pod-network'
    target: ConfigMap/calico-config
    document: cni_network_config
    replace: ['"name": "k8s-pod-network"', '"name": {{ vars.calico_cni_name | tojson }}']
  - when: vars.calico_cni_log_file_path != '/var/log/calico/cni/cni.log'
    target: ConfigMap/calico-config
    document: cni_network_config
    replace:
      - '"/var/log/calico/cni/cni.log"'
      - "{{ ('' if vars.calico_cni_log_file_path | lower == 'false' else vars.calico_cni_log_file_path) | tojson }}"
  - each: >-
      dict(container_settings=vars.calico_allow_ip_forwarding and dict(allow_ip_forwarding=true),
      feature_control=vars.calico_feature_control) | items
    when: item[1]
    target: ConfigMap/calico-config
    document: cni_network_config
    replace: ['"type": "calico",', '"type": "calico", "{{ item[0] }}": {{ item[1] | tojson }},']
  # Older releases chain it themselves.
  - when: vars.calico_cni_bandwidth and release is at_least('3.30.0')
    target: ConfigMap/calico-config
    document: cni_network_config
    replace:
      - '{"portMappings": true}'
      - '{"portMappings": true} }, {"type": "bandwidth", "capabilities": {"bandwidth": true}'
  - when: vars.calico_ipam_host_local
    target: ConfigMap/calico-config
    document: cni_network_config
    replace:
      - '"type": "calico-ipam"'
      - >-
        "type": "host-local", "ranges":
        {{ [pod_range and 'usePodCidr', pod_range_ipv6 and 'usePodCidrIPv6'] | select | keyed('subnet') | batch(1) | tojson }}
  # This container would move host-local's leases into calico's own IPAM.
  - when: vars.calico_ipam_host_local
    target: DaemonSet/calico-node
    pod: true
    merge: {initContainers: [{name: upgrade-ipam, $patch: delete}]}
  - when: vars.calico_ipam_host_local
    target: DaemonSet/calico-node
    container: calico-node
    merge: &use-pod-cidr {env: [{name: USE_POD_CIDR, value: "true"}]}
  - when: vars.calico_ipam_host_local and vars.typha_enabled
    target: Deployment/calico-typha
    container: calico-typha
    merge: *use-pod-cidr
  - when: pod_range_ipv6 and not vars.calico_ipam_host_local
    target: ConfigMap/calico-config
    document: cni_network_config
    replace:
      - '"type": "calico-ipam"'
      - >-
        "type": "calico-ipam", "assign_ipv4": "{{ 'true' if pod_range else 'false' }}", "assign_ipv6": "true"
  # At each start of its pod, calico would replace the node's CNI plugins with its own builds of them.
  - target: DaemonSet/calico-node
    container: install-cni
    merge: {env: [{name: SKIP_CNI_BINARIES, value: "bandwidth,flannel,host-local,loopback,portmap,tuning"}]}
  - target: DaemonSet/calico-node
    container: calico-node
    merge:
      env:
        - {name: NO_DEFAULT_POOLS, value: "true"}
        - {name: CALICO_IPV4POOL_IPIP, $patch: delete}
        - {name: CALICO_IPV4POOL_VXLAN, $patch: delete}
        - {name: CALICO_IPV6POOL_VXLAN, $patch: delete}
        - {name: IP, value: "{{ 'autodetect' if pod_range else 'none' }}"}
        - {name: IP_AUTODETECTION_METHOD, value: "{{ vars.calico_ip_auto_method }}"}
        - {name: FELIX_IPINIPMTU, valueFrom: null, value: "{{ vars.calico_mtu | string }}"}
        - {name: FELIX_VXLANMTU, valueFrom: null, value: "{{ vars.calico_mtu | string }}"}
        - {name: FELIX_VXLANPORT, value: "{{ vars.calico_vxlan_port | string }}"}
        - {name: FELIX_VXLANVNI, value: "{{ vars.calico_vxlan_vni | string }}"}
  - when: pod_range_ipv6
    target: DaemonSet/calico-node
    container: calico-node
    merge:
      env:
        - {name: IP6, value: autodetect}
        - {name: IP6_AUTODETECTION_METHOD, value: "{{ vars.calico_ip6_auto_method }}"}
        - {name: FELIX_IPV6SUPPORT, value: "true"}
  - when: not pod_range
    target: DaemonSet/calico-node
    container: calico-node
    merge: {env: [{name: CALICO_ROUTER_ID, value: hash}]}
  - when: vars.calico_network_backend == 'vxlan'
    target: DaemonSet/calico-node
    container: calico-node
    merge:
      livenessProbe: {exec: {command: [/bin/calico-node, -felix-live]}}
      readinessProbe: {exec: {command: [/bin/calico-node, -felix-ready]}}
  - each: "[['livenessProbe', vars.calico_node_livenessprobe_timeout], ['readinessProbe', vars.calico_node_readinessprobe_timeout]]"
    when: item[1]
    target: DaemonSet/calico-node
    container: calico-node
    json: [{op: add, path: "/{{ item[0] }}/timeoutSeconds", value: "{{ item[1] }}"}]
  - when: vars.calico_use_default_route_src_ipaddr
    target: DaemonSet/calico-node
    container: calico-node
    merge: {env: [{name: FELIX_DEVICEROUTESOURCEADDRESS, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}]}
  - each: >-
      [['DaemonSet/calico-node', vars.calico_felix_prometheusmetricsenabled, vars.calico_felix_prometheusmetricsport],
      ['Deployment/calico-typha', vars.typha_enabled and vars.typha_prometheusmetricsenabled, vars.typha_prometheusmetricsport]]
    when: item[1]
    target: "{{ item[0] }}"
    merge:
      spec: {template: {metadata: {annotations: {prometheus.io/scrape: "true", prometheus.io/port: "{{ item[2] | string }}"}}}}
  - when: vars.typha_enabled
    target: Deployment/calico-typha
    merge: {spec: {replicas: "{{ [vars.typha_replicas, vars.node_count] | min }}"}}
  - when: vars.typha_enabled
    target: Deployment/calico-typha
    container: calico-typha
    merge:
      env:
        - {name: TYPHA_MAXCONNECTIONSLOWERLIMIT, value: "{{ vars.typha_max_connections_lower_limit | string }}"}
        - {name: TYPHA_PROMETHEUSMETRICSENABLED, value: "{{ vars.typha_prometheusmetricsenabled | tojson }}"}
        - {name: TYPHA_PROMETHEUSMETRICSPORT, value: "{{ vars.typha_prometheusmetricsport | string }}"}
  - when: vars.typha_enabled and vars.typha_prometheusmetricsenabled
    target: Service/calico-typha
    merge: {spec: {ports: [{name: metrics, protocol: TCP, port: "{{ vars.typha_prometheusmetricsport }}"}]}}
  - each: vars.calico_node_extra_envs | items
    target: DaemonSet/calico-node
    container: calico-node
    merge: {env: [{name: "{{ item[0] }}", valueFrom: null, value: "{{ item[1] }}"}]}
