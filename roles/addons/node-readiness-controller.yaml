when: vars.node_readiness_controller_enabled
namespace: nrr-system
tolerates_gates: true
release_variable: node_readiness_controller_version
releases:
  0.5.0:
    - url: https://raw.githubusercontent.com/kubernetes-sigs/node-readiness-controller/704b65442f11cce0a4f629a48bb2305087906d44/config/crd/bases/readiness.node.x-k8s.io_nodereadinessrules.yaml
      sha256: 9e163706d57ca535b60b274ad3f420e694e3946f41e5e5e5f16a61bffb45db9a
    - url: https://raw.githubusercontent.com/kubernetes-sigs/node-readiness-controller/704b65442f11cce0a4f629a48bb2305087906d44/config/manager/manager.yaml
      sha256: 71e8cc60eeac8cbcb15cfafe20623bd6e5a65368357d2865ed4f70a38aaad879
    - url: https://raw.githubusercontent.com/kubernetes-sigs/node-readiness-controller/704b65442f11cce0a4f629a48bb2305087906d44/config/rbac/service_account.yaml
      sha256: e10388a3cefc16bc25c074e0c108371ba80d2612a11265f78a37a3bcc0823473
    - url: https://raw.githubusercontent.com/kubernetes-sigs/node-readiness-controller/704b65442f11cce0a4f629a48bb2305087906d44/config/rbac/role.yaml
      sha256: 8867d0ad52c4177441f1a9112a1f026f5222077823e9520b31c58c73f332a9d1
    - url: https://raw.githubusercontent.com/kubernetes-sigs/node-readiness-controller/704b65442f11cce0a4f629a48bb2305087906d44/config/rbac/role_binding.yaml
      sha256: 8d42cf30255409a4a6371b10515cb2cf9bd0df4269aeba3fe0faffa2aef3ed87
    - url: https://raw.githubusercontent.com/kubernetes-sigs/node-readiness-controller/704b65442f11cce0a4f629a48bb2305087906d44/config/rbac/leader_election_role.yaml
      sha256: 8c6942cc86e5efc6c8ef9e375107cca0cd36eb0f167f924779fa7a727fa3277c
    - url: https://raw.githubusercontent.com/kubernetes-sigs/node-readiness-controller/704b65442f11cce0a4f629a48bb2305087906d44/config/rbac/leader_election_role_binding.yaml
      sha256: e4c11b3ea36a9cd54cc3a44ee91290d08469c4a0f7906ccbea44540c8e742401
objects:
  - each: readiness_rules | items
    apiVersion: readiness.node.x-k8s.io/v1alpha1
    kind: NodeReadinessRule
    metadata: {name: "{{ item[0] }}"}
    spec: "{{ item[1] }}"
images:
  controller: "{{ vars.node_readiness_controller_image_repo }}:v{{ release }}"
# The names are those that upstream's release build gives.
patches:
  - target: Deployment/controller-manager
    pod: true
    merge: {serviceAccountName: nrr-controller-manager, nodeSelector: {kubernetes.io/os: linux}}
  - each: "[['ClusterRoleBinding', 'manager'], ['RoleBinding', 'leader-election']]"
    target: "{{ item[0] }}/{{ item[1] }}-rolebinding"
    merge:
      roleRef: {name: "nrr-{{ item[1] }}-role"}
      subjects: [{$patch: replace}, {kind: ServiceAccount, name: nrr-controller-manager, namespace: nrr-system}]
  - each: >-
      ['Namespace/system', 'Deployment/controller-manager', 'ServiceAccount/controller-manager',
      'ClusterRole/manager-role', 'ClusterRoleBinding/manager-rolebinding', 'Role/leader-election-role',
      'RoleBinding/leader-election-rolebinding']
    target: "{{ item }}"
    merge: {metadata: {name: "nrr-{{ item | split('/') | last }}", namespace: null}}
