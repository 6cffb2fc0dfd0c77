when: network.plugin == 'flannel'
after: []
release_variable: flannel_version
releases:
  0.27.3:
    - url: https://raw.githubusercontent.com/flannel-io/flannel/b243632fbf70280bc46b949d9ea5ace5d91ef105/Documentation/kube-flannel.yml
      sha256: 2797f01352f60d8ba3f176c80566a416cd2a67bca0730e088828638c0343c07a
  0.28.4:
    - url: https://raw.githubusercontent.com/flannel-io/flannel/3adfe3e04407869b9f84be0a68a6cebb73df9c6e/Documentation/kube-flannel.yml
      sha256: 0bd380eb4954227c903bdea96dc9254650badd2d45ebe31978a47c3ffe2e9727
  0.28.9:
    - url: https://raw.githubusercontent.com/flannel-io/flannel/5cd0d52648e891d73a6dcb9bb2c67d7c365cf7aa/Documentation/kube-flannel.yml
      sha256: e875824be2f552b45711dbda91af81b17eb961d00025d914d9fef18fad8f09c0
any_release:
  since: 0.21.0
  sources:
    - url: https://raw.githubusercontent.com/flannel-io/flannel/v{{ release }}/Documentation/kube-flannel.yml
replaces:
  - DaemonSet/kube-system/kube-flannel
  - DaemonSet/kube-system/kube-flannel-ds
  - DaemonSet/kube-system/kube-flannel-ds-arm
  - DaemonSet/kube-system/kube-flannel-ds-arm64
  - DaemonSet/kube-system/kube-flannel-ds-ppc64le
  - DaemonSet/kube-system/kube-flannel-ds-s390x
  - ConfigMap/kube-system/kube-flannel-cfg
# Older releases are on Docker Hub only, so the default repositories leave the manifest's.
images:
  "*/flannel": >-
    {{ ('' if vars.flannel_image_repo == 'ghcr.io/flannel-io/flannel' else vars.flannel_image_repo)
    | tagged(vars.flannel_image_tag or 'v' ~ release) }}
  "*/flannel-cni-plugin": >-
    {{ ('' if vars.flannel_init_image_repo == 'ghcr.io/flannel-io/flannel-cni-plugin' else vars.flannel_init_image_repo)
    | tagged(vars.flannel_init_image_tag or (vars.flannel_cni_version and 'v' ~ vars.flannel_cni_version | trim('v'))) }}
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
  - when: release is at_least('0.28.9')
    target: DaemonSet/kube-flannel-ds
    container: kube-flannel
    merge:
      readinessProbe: {initialDelaySeconds: null, periodSeconds: 1, failureThreshold: 30}
