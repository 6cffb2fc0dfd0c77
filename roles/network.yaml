# The bridge network: the standard CNI plugin on each node, and routes or a tunnel between nodes.
when: kubernetes and cluster.network.plugin == 'bridge'
after: [preinstall]
resources:
  - package: iproute2
  - file: "{{ paths.cni_config_dir }}/10-bridge.conflist"
    content: "{{ documents.bridge_network }}"
  - file: /etc/bootstrap/routes
    content: "{{ route_table }}"
  - file: "{{ paths.bin_dir }}/bootstrap-routes"
    template: bootstrap-routes.sh.j2
    mode: "0755"
  - file: "{{ paths.unit_dir }}/bootstrap-routes.service"
    template: bootstrap-routes.service.j2
  - service: bootstrap-routes
    inputs:
      - /etc/bootstrap/routes
      - "{{ paths.bin_dir }}/bootstrap-routes"
      - "{{ paths.unit_dir }}/bootstrap-routes.service"
    check: "{{ paths.bin_dir }}/bootstrap-routes check"
