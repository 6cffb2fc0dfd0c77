# A Service through which Prometheus finds etcd's members, named as in kubespray.
when: vars.etcd_metrics_service
after: []
namespace: kube-system
objects:
  - apiVersion: v1
    kind: Service
    metadata: &metadata {name: etcd-metrics, labels: "{{ vars.etcd_metrics_service.labels }}"}
    spec:
      ports: &ports [{name: http-metrics, protocol: TCP, port: "{{ vars.etcd_metrics_service.port }}"}]
  - apiVersion: v1
    kind: Endpoints
    metadata: *metadata
    subsets: [{addresses: "{{ vars.etcd_metrics_service.members }}", ports: *ports}]
