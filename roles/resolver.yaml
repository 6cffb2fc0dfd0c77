# The cluster's DNS among the node's resolvers, and a resolv.conf without it for pods.
when: machine.system.resolver
resources:
  - file: "{{ paths.bin_dir }}/bootstrap-resolver"
    template: bootstrap-resolver.sh.j2
    mode: "0755"
  - file: "{{ paths.unit_dir }}/bootstrap-resolver.service"
    content: |
      # Managed by bootstrap.
      [Unit]
      Description=The cluster's DNS among this node's resolvers
      Wants=network-online.target bootstrap-resolver-refresh.path
      After=network-online.target systemd-resolved.service
      Before=kubelet.service

      [Service]
      RemainAfterExit=yes
      ExecStartPre={{ paths.bin_dir }}/bootstrap-resolver start
      ExecStart={{ paths.bin_dir }}/bootstrap-resolver await-cluster
      ExecStopPost={{ paths.bin_dir }}/bootstrap-resolver stop

      [Install]
      WantedBy=multi-user.target
  # One watch serves NetworkManager, dhclient, and whatever else rewrites these files.
  - file: "{{ paths.unit_dir }}/bootstrap-resolver-refresh.path"
    content: |
      # Managed by bootstrap.
      [Unit]
      Description=Changes to this node's resolvers
      PartOf=bootstrap-resolver.service

      [Path]
      PathChanged=/etc/resolv.conf
      PathChanged=/run/systemd/resolve/resolv.conf
  - file: "{{ paths.unit_dir }}/bootstrap-resolver-refresh.service"
    content: |
      # Managed by bootstrap.
      [Unit]
      Description=Follow a change to this node's resolvers
      StartLimitIntervalSec=0

      [Service]
      Type=oneshot
      # Lets the writer finish.
      ExecStartPre=sleep 1
      ExecStart={{ paths.bin_dir }}/bootstrap-resolver refresh
  - service: bootstrap-resolver
    inputs:
      - "{{ paths.bin_dir }}/bootstrap-resolver"
      - "{{ paths.unit_dir }}/bootstrap-resolver.service"
      - "{{ paths.unit_dir }}/bootstrap-resolver-refresh.path"
      - "{{ paths.unit_dir }}/bootstrap-resolver-refresh.service"
    check: "{{ paths.bin_dir }}/bootstrap-resolver check"
