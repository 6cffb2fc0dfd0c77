when: vars.kube_network_plugin_multus
# It derives its configuration from the CNI's.
after: [calico, cilium, custom_cni, flannel]
tolerates_gates: true
release_variable: multus_version
releases:
  4.2.2:
    - url: https://raw.githubusercontent.com/k8snetworkplumbingwg/multus-cni/00adf22482945de41ff702258593aaf867a48e2d/deployments/multus-daemonset.yml
      sha256: e79898f936e32e50426d6b23e75f85a71d134918e8f82b612b531146fb2a5a45
any_release:
  since: 4.1.0
  sources:
    - url: https://raw.githubusercontent.com/k8snetworkplumbingwg/multus-cni/v{{ release }}/deployments/multus-daemonset.yml
replaces: [DaemonSet/kube-system/kube-multus-ds-amd64, DaemonSet/kube-system/kube-multus-ds-arm64]
# The manifest's own tag is `snapshot`.
images:
  "*/multus-cni": "{{ vars.multus_image_repo | tagged(vars.multus_image_tag or 'v' ~ release) }}"
patches:
  - target: DaemonSet/kube-multus-ds
    pod: true
    merge:
      priorityClassName: system-node-critical
      nodeSelector: {kubernetes.io/os: linux}
  - target: DaemonSet/kube-multus-ds
    container: kube-multus
    flags:
      multus-conf-file: "{{ vars.multus_conf_file }}"
      namespace-isolation: "{{ vars.multus_namespace_isolation }}"
    merge: {resources: {requests: &memory {memory: 90Mi}, limits: *memory}}
