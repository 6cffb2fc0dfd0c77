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
      - {apiGroups: [apps], resources: [deployments/scale], resourceNames: "{{ ['coredns'] + (['coredns-secondary'] if 'secondary_address' in dns.settings else []) }}", verbs: [get, update]}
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
        min=dns.replicas, **({} if vars.dns_prevent_single_point_failure is none
        else dict(preventSinglePointFailure=vars.dns_prevent_single_point_failure))) | tojson }}
  - each: "[''] + (['-secondary'] if 'secondary_address' in dns.settings else [])"
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: "dns-autoscaler{{ item }}", labels: &labels {k8s-app: "dns-autoscaler{{ item }}"}}
    spec:
      selector: {matchLabels: *labels}
      template:
        metadata: {labels: *labels}
        spec:
          serviceAccountName: dns-autoscaler
          priorityClassName: system-cluster-critical
          nodeSelector: {kubernetes.io/os: linux}
          tolerations: "{{ [dict(key='node-role.kubernetes.io/control-plane', effect='NoSchedule')] + dns.tolerations }}"
          securityContext: {runAsNonRoot: true, runAsUser: 65534, seccompProfile: {type: RuntimeDefault}}
          containers:
            - name: autoscaler
              image: "{{ vars.dnsautoscaler_image_repo | tagged(vars.dnsautoscaler_image_tag or 'v' ~ release) }}"
              command: [/cluster-proportional-autoscaler]
              args: [--namespace=kube-system, --configmap=dns-autoscaler, "--target=deployment/coredns{{ item }}", --logtostderr=true]
              resources: {requests: {cpu: 20m, memory: 10Mi}}
              securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
