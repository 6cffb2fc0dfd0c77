# Without a shared endpoint, each worker balances over the API servers for itself.
when: kubernetes and not node.roles.control_plane and cluster.endpoint.balancer.kind == 'local'
resources:
  - package: haproxy
  - file: /etc/haproxy/haproxy.cfg
    template: haproxy.cfg.j2
  - service: haproxy
    inputs: [/etc/haproxy/haproxy.cfg]
    reload: true
    validate: haproxy -c -f /etc/haproxy/haproxy.cfg
    check: listening {{ cluster.endpoint.port }}
