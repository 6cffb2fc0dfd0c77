# The API's highly available endpoint: keepalived holds the address, haproxy serves it.
when: node.roles.load_balancer and cluster.endpoint.balancer.kind == 'virtual'
rollout: load_balancer
resources:
  - package: haproxy
  - package: keepalived
  - file: /etc/haproxy/haproxy.cfg
    template: haproxy.cfg.j2
  - file: /etc/keepalived/keepalived.conf
    template: keepalived.conf.j2

  - service: haproxy
    inputs: [/etc/haproxy/haproxy.cfg]
    reload: true
    validate: haproxy -c -f /etc/haproxy/haproxy.cfg
    check: listening {{ cluster.endpoint.port }}
  - service: keepalived
    inputs: [/etc/keepalived/keepalived.conf]
    reload: true
    validate: keepalived --config-test
