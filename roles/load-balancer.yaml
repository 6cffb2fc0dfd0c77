# The highly available API endpoint: keepalived holds the VIP, and haproxy balances behind it.
when: node.roles.load_balancer and cluster.endpoint.balancer.kind == 'virtual'
rollout: load_balancer
resources:
  - package: haproxy
  - package: keepalived
  - file: /etc/haproxy/haproxy.cfg
    template: haproxy.cfg.j2
  # SELinux lets only the scripts in this directory run systemctl for keepalived.
  - file: /usr/libexec/keepalived/bootstrap-check-haproxy
    content: |
      #!/bin/sh
      # Managed by bootstrap.
      exec /bin/systemctl --quiet is-active haproxy
    mode: "0755"
  - file: /etc/keepalived/keepalived.conf
    template: keepalived.conf.j2

  - service: haproxy
    inputs:
      - /etc/haproxy/haproxy.cfg
      - "{{ health_check_certificate }}"
    reload: true
    validate: haproxy -c -f /etc/haproxy/haproxy.cfg
    check: listening {{ cluster.endpoint.port }}
  - service: keepalived
    # keepalived ignores a script that was missing when it last read its configuration.
    inputs: [/etc/keepalived/keepalived.conf, /usr/libexec/keepalived/bootstrap-check-haproxy]
    reload: true
    validate: keepalived --config-test
