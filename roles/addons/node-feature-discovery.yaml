when: vars.node_feature_discovery_enabled
namespace: "{{ vars.node_feature_discovery_namespace }}"
release_variable: node_feature_discovery_version
releases:
  0.19.0:
    - url: https://github.com/kubernetes-sigs/node-feature-discovery/releases/download/v0.19.0/node-feature-discovery-chart-0.19.0.tgz
      sha256: 9e93b360e6167b782759026de40ba9d68d44c3e8b0b53b735592ad48fd3339ad
any_release:
  since: 0.16.0
  sources:
    - url: https://github.com/kubernetes-sigs/node-feature-discovery/releases/download/v{{ release }}/node-feature-discovery-chart-{{ release }}.tgz
values:
  - image:
      repository: "{{ vars.node_feature_discovery_image_repo }}"
      tag: "{{ vars.node_feature_discovery_image_tag or 'v' ~ release }}"
    master:
      replicaCount: "{{ vars.node_feature_discovery_master_replicas }}"
      instance: "{{ vars.node_feature_discovery_master_instance }}"
      config: "{{ vars.node_feature_discovery_master_config }}"
    worker:
      config: "{{ vars.node_feature_discovery_worker_config }}"
      tolerations: "{{ vars.node_feature_discovery_worker_tolerations }}"
    gc:
      replicaCount: "{{ vars.node_feature_discovery_gc_replicas }}"
      interval: "{{ vars.node_feature_discovery_gc_interval }}"
objects:
  - when: vars.node_feature_discovery_namespace not in ['default', 'kube-system']
    apiVersion: v1
    kind: Namespace
    metadata:
      name: "{{ vars.node_feature_discovery_namespace }}"
      # The workers mount the host's /sys.
      labels: {pod-security.kubernetes.io/enforce: privileged}
