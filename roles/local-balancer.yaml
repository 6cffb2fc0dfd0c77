# Without a shared endpoint, each worker balances over the API servers for itself.
when: kubernetes and not node.roles.control_plane and cluster.endpoint.balancer.kind == 'local'
resources:
  - package: haproxy
  - file: /etc/haproxy/haproxy.cfg
    template: haproxy.cfg.j2
  - each: "['nginx-proxy', 'haproxy']"
    command: stop kubespray's {{ item }} pod
    unless: test ! -e {{ paths.manifest_dir }}/{{ item }}.yml
    run: keep_originals {{ paths.manifest_dir }}/{{ item }}.yml && rm {{ paths.manifest_dir }}/{{ item }}.yml && stop_pod {{ item }}
  - service: haproxy
    inputs:
      - /etc/haproxy/haproxy.cfg
      - "{{ health_check_certificate }}"
    reload: true
    validate: haproxy -c -f /etc/haproxy/haproxy.cfg
    check: listening {{ cluster.endpoint.port }}
