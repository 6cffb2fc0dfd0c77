# kubespray's clusters have it, so users' manifests name it.
after: []
objects:
  - apiVersion: scheduling.k8s.io/v1
    kind: PriorityClass
    metadata: {name: k8s-cluster-critical}
    value: 1000000000
    description: For pods that the cluster relies on, in any namespace.
