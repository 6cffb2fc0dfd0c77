# Upstream publishes only a chart in its source tree, so these objects are bootstrap's.
when: vars.local_volume_provisioner_enabled
namespace: &namespace "{{ vars.local_volume_provisioner_namespace }}"
release_variable: local_volume_provisioner_version
releases: {2.5.0: []}
objects:
  - when: vars.local_volume_provisioner_namespace not in ['default', 'kube-system']
    apiVersion: v1
    kind: Namespace
    metadata: {name: "{{ vars.local_volume_provisioner_namespace }}"}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: &name local-volume-provisioner}}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: &role local-volume-provisioner-node-clusterrole}
    rules:
      - {apiGroups: [""], resources: [nodes], verbs: [get]}
      - {apiGroups: [""], resources: [persistentvolumes], verbs: [create, delete, get, list, watch]}
      - {apiGroups: ["", events.k8s.io], resources: [events], verbs: [create, patch, update, watch]}
      - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [get, list, watch]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: local-volume-provisioner-system-node}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: *role}
    subjects: [{kind: ServiceAccount, name: *name, namespace: *namespace}]
  - each: vars.local_volume_classes | items
    apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata: {name: "{{ item[0] }}"}
    provisioner: kubernetes.io/no-provisioner
    volumeBindingMode: WaitForFirstConsumer
    reclaimPolicy: "{{ item[1].reclaimPolicy | default(none) }}"
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: *name}
    data:
      storageClassMap: "{{ vars.local_volume_classes | tojson }}"
      nodeLabelsForPV: "{{ vars.local_volume_provisioner_nodelabels | tojson }}"
      useNodeNameOnly: "{{ vars.local_volume_provisioner_use_node_name_only | tojson }}"
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: *name, labels: &labels {k8s-app: *name}}
    spec:
      selector: {matchLabels: *labels}
      template:
        metadata: {labels: *labels}
        spec:
          serviceAccountName: *name
          priorityClassName: system-node-critical
          nodeSelector: {kubernetes.io/os: linux}
          tolerations: "{{ vars.local_volume_provisioner_tolerations or none }}"
          containers:
            - name: provisioner
              image: >-
                {{ vars.local_volume_provisioner_image_repo | tagged(vars.local_volume_provisioner_image_tag or 'v' ~ release) }}
              args: ["-v={{ vars.local_volume_provisioner_log_level }}"]
              env:
                - {name: MY_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
                - {name: MY_NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
              securityContext: {privileged: true}
              volumeMounts:
                - {name: config, mountPath: /etc/provisioner/config, readOnly: true}
                - {name: dev, mountPath: /dev}
          volumes:
            - {name: config, configMap: {name: *name}}
            - {name: dev, hostPath: {path: /dev}}
patches:
  - each: vars.local_volume_classes | items
    target: DaemonSet/local-volume-provisioner
    pod: true
    merge:
      volumes: [{name: &volume "class-{{ item[0] }}", hostPath: {path: "{{ item[1].hostDir }}", type: DirectoryOrCreate}}]
      containers:
        - name: provisioner
          volumeMounts: [{name: *volume, mountPath: "{{ item[1].mountDir }}", mountPropagation: HostToContainer}]
