when: network.plugin == 'flannel'
after: []
release_variable: flannel_version
releases:
  0.28.9:
    - url: https://raw.githubusercontent.com/flannel-io/flannel/5cd0d52648e891d73a6dcb9bb2c67d7c365cf7aa/Documentation/kube-flannel.yml
      sha256: e875824be2f552b45711dbda91af81b17eb961d00025d914d9fef18fad8f09c0
images:
  ghcr.io/flannel-io/flannel: "{{ vars.flannel_image_repo }}"
  ghcr.io/flannel-io/flannel-cni-plugin: "{{ vars.flannel_init_image_repo }}"
patches:
  - target: ConfigMap/kube-flannel-cfg
    document: net-conf.json
    merge:
      EnableIPv4: "{{ pod_range is not none }}"
      Network: "{{ pod_range }}"
      EnableIPv6: "{{ pod_range_ipv6 is not none }}"
      IPv6Network: "{{ pod_range_ipv6 }}"
      EnableNFTables: "{{ proxy_mode == 'nftables' }}"
      Backend: {Type: "{{ network.mode }}"}
  - when: network.mode == 'vxlan'
    target: ConfigMap/kube-flannel-cfg
    document: net-conf.json
    merge:
      Backend:
        VNI: "{{ vars.flannel_vxlan_vni }}"
        Port: "{{ vars.flannel_vxlan_port }}"
        DirectRouting: "{{ vars.flannel_vxlan_direct_routing }}"
        MTU: "{{ vars.flannel_mtu or none }}"
  # With hostNetwork, the pod IP is the node's `ip`.
  - target: DaemonSet/kube-flannel-ds
    container: kube-flannel
    flags:
      iface: "{{ vars.flannel_interface or (none if vars.flannel_interface_regexp else '$(POD_IP)') }}"
      iface-regex: "{{ vars.flannel_interface_regexp }}"
    merge:
      env: [{name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]
      readinessProbe: {initialDelaySeconds: null, periodSeconds: 1, failureThreshold: 30}
