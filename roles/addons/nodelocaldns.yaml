# Upstream's manifest is a template for its own installer, so these objects are bootstrap's.
when: vars.enable_nodelocaldns
after: []
namespace: kube-system
tolerates_gates: true
release_variable: nodelocaldns_version
releases: {1.25.0: []}
objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: nodelocaldns}
    data: {Corefile: "{% include 'nodelocaldns.Corefile.j2' %}"}
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: nodelocaldns, labels: {k8s-app: node-local-dns}}
    spec:
      selector: {matchLabels: {k8s-app: node-local-dns}}
      template:
        metadata: {labels: {k8s-app: node-local-dns}}
        spec:
          hostNetwork: true
          dnsPolicy: Default
          priorityClassName: system-node-critical
          automountServiceAccountToken: false
          nodeSelector: {kubernetes.io/os: linux}
          tolerations: [{operator: Exists}]
          containers:
            - name: node-cache
              image: "{{ vars.nodelocaldns_image_repo | tagged(vars.nodelocaldns_image_tag or release) }}"
              args: [-localip, "{{ dns.cache_address }}", -conf, /etc/coredns/Corefile, -upstreamsvc, kube-dns]
              resources: {requests: {cpu: 100m, memory: 70Mi}, limits: {memory: 200Mi}}
              securityContext: {capabilities: {add: [NET_ADMIN]}}
              readinessProbe: &health
                httpGet: {host: "{{ dns.cache_address }}", port: "{{ vars.nodelocaldns_health_port }}", path: /health}
                periodSeconds: 2
                timeoutSeconds: 5
                failureThreshold: 30
              livenessProbe: *health
              volumeMounts:
                - {name: config, mountPath: /etc/coredns}
                - {name: xtables-lock, mountPath: /run/xtables.lock}
          volumes:
            - {name: config, configMap: {name: nodelocaldns}}
            - {name: xtables-lock, hostPath: {path: /run/xtables.lock, type: FileOrCreate}}
