when: network.plugin == 'calico'
after: []
release_variable: calico_version
releases:
  3.32.1:
    - url: https://raw.githubusercontent.com/projectcalico/calico/0ca9d1b93644778cafdf1812f3dda02ac0c361e8/manifests/calico.yaml
      sha256: a1df919d9721cf667accdc3e72848911b0cb25cfab7d2478ad0c996302c95744
images:
  quay.io/calico/node: "{{ vars.calico_node_image_repo }}"
  quay.io/calico/cni: "{{ vars.calico_cni_image_repo }}"
  quay.io/calico/kube-controllers: "{{ vars.calico_policy_image_repo }}"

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
      cidr: "{{ pod_range_ipv6 }}"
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
      asNumber: "{{ vars.global_as_num }}"
      nodeToNodeMeshEnabled: "{{ vars.calico_mesh }}"
  - each: vars.calico_peerings | items
    apiVersion: crd.projectcalico.org/v1
    kind: BGPPeer
    metadata: {name: "{{ item[0] }}"}
    spec: "{{ item[1] }}"

patches:
  - target: ConfigMap/calico-config
    merge:
      data:
        calico_backend: "{{ vars.calico_network_backend }}"
        veth_mtu: "{{ vars.calico_veth_mtu | string }}"
  - when: pod_range_ipv6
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
  - each: vars.calico_node_extra_envs | items
    target: DaemonSet/calico-node
    container: calico-node
    merge: {env: [{name: "{{ item[0] }}", valueFrom: null, value: "{{ item[1] }}"}]}
