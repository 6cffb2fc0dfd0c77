# Upstream publishes only examples, so these objects are bootstrap's.
when: vars.enable_dns_autoscaler
namespace: kube-system
tolerates_gates: true
release_variable: dnsautoscaler_version
releases: {1.8.8: []}
objects:
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: dns-autoscaler}}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: "system:dns-autoscaler"}
    rules:
      - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
      - {apiGroups: [""], resources: [configmaps], resourceNames: [dns-autoscaler], verbs: [get]}
      - {apiGroups: [apps], resources: [deployments/scale], resourceNames: [coredns], verbs: [get, update]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: "system:dns-autoscaler"}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:dns-autoscaler"}
    subjects: [{kind: ServiceAccount, name: dns-autoscaler, namespace: kube-system}]
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: dns-autoscaler}
    data:
      linear: >-
        {{ dict(coresPerReplica=vars.dns_cores_per_replica, nodesPerReplica=vars.dns_nodes_per_replica,
        min=dns.replicas) | tojson }}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: dns-autoscaler, labels: {k8s-app: dns-autoscaler}}
    spec:
      selector: {matchLabels: {k8s-app: dns-autoscaler}}
      template:
        metadata: {labels: {k8s-app: dns-autoscaler}}
        spec:
          serviceAccountName: dns-autoscaler
          priorityClassName: system-cluster-critical
          nodeSelector: {kubernetes.io/os: linux}
          tolerations: "{{ [dict(key='node-role.kubernetes.io/control-plane', effect='NoSchedule')] + dns.tolerations }}"
          securityContext: {runAsNonRoot: true, runAsUser: 65534, seccompProfile: {type: RuntimeDefault}}
          containers:
            - name: autoscaler
              image: "{{ vars.dnsautoscaler_image_repo }}:v{{ release }}"
              command: [/cluster-proportional-autoscaler]
              args: [--namespace=kube-system, --configmap=dns-autoscaler, --target=deployment/coredns, --logtostderr=true]
              resources: {requests: {cpu: 20m, memory: 10Mi}}
              securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
