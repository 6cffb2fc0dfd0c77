when: vars.metrics_server_enabled
release_variable: metrics_server_version
releases:
  0.8.1:
    - url: https://raw.githubusercontent.com/kubernetes-sigs/metrics-server/9ce65a47f9262e19e482c259ace815f01135a898/manifests/base/rbac.yaml
      sha256: 510be174d47ae7d05ae6908ccb7ca7111008f18b5d1a920ebc6de6582c23b854
    - url: https://raw.githubusercontent.com/kubernetes-sigs/metrics-server/9ce65a47f9262e19e482c259ace815f01135a898/manifests/base/service.yaml
      sha256: 1ce19a57f4769906255c3410a38a01fb0f803e21976ce160f506a90638cbb5c7
    - url: https://raw.githubusercontent.com/kubernetes-sigs/metrics-server/9ce65a47f9262e19e482c259ace815f01135a898/manifests/base/deployment.yaml
      sha256: 18970227f17d0c6cb8e7a4a1cdde847117703afd3b0777badf8a006cfea252c2
    - url: https://raw.githubusercontent.com/kubernetes-sigs/metrics-server/9ce65a47f9262e19e482c259ace815f01135a898/manifests/base/apiservice.yaml
      sha256: 03266df7891b56dfffebb855a031b524ed20c6736846417ccd491dd91c6c0ec3
any_release:
  since: 0.6.0
  sources:
    - each: "['rbac', 'service', 'deployment', 'apiservice']"
      url: https://raw.githubusercontent.com/kubernetes-sigs/metrics-server/v{{ release }}/manifests/base/{{ item }}.yaml
patches:
  # Upstream's release build adds the labels and the image.
  - target: Service/metrics-server
    merge: {spec: {selector: &labels {k8s-app: metrics-server}}}
  - target: Deployment/metrics-server
    merge:
      spec:
        replicas: "{{ vars.metrics_server_replicas }}"
        selector: {matchLabels: *labels}
        template: {metadata: {labels: *labels}}
  - target: Deployment/metrics-server
    container: metrics-server
    flags:
      secure-port: "{{ vars.metrics_server_container_port }}"
      kubelet-insecure-tls: "{{ vars.metrics_server_kubelet_insecure_tls or none }}"
      kubelet-preferred-address-types: "{{ vars.metrics_server_kubelet_preferred_address_types | join(',') }}"
      metric-resolution: "{{ vars.metrics_server_metric_resolution }}"
    merge:
      image: "{{ vars.metrics_server_image_repo | tagged(vars.metrics_server_image_tag or 'v' ~ release) }}"
    json:
      - {op: replace, path: /ports/0/containerPort, value: "{{ vars.metrics_server_container_port }}"}
  - target: Deployment/metrics-server
    pod: true
    merge:
      hostNetwork: "{{ vars.metrics_server_host_network or none }}"
      nodeSelector: "{{ vars.metrics_server_nodeselector }}"
    append:
      tolerations: "{{ [dict(key='node-role.kubernetes.io/control-plane', effect='NoSchedule')] + vars.metrics_server_extra_tolerations }}"
  # A new pod cannot start beside the old one while that has the node's port.
  - when: vars.metrics_server_host_network
    target: Deployment/metrics-server
    merge: {spec: {strategy: {rollingUpdate: {maxUnavailable: 1}}}}
