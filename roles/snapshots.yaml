# Snapshots that each etcd member takes of itself, on a schedule. They stay if it is turned off.
when: node.roles.etcd and cluster.etcd.snapshots
after: [etcdctl]
resources:
  - file: "{{ paths.bin_dir }}/bootstrap-snapshot"
    template: bootstrap-snapshot.sh.j2
    mode: "0755"
  - file: "{{ paths.unit_dir }}/bootstrap-snapshot.service"
    content: |
      # Managed by bootstrap.
      [Unit]
      Description=Snapshot of etcd

      [Service]
      Type=oneshot
      ExecStart={{ paths.bin_dir }}/bootstrap-snapshot
  - file: "{{ paths.unit_dir }}/bootstrap-snapshot.timer"
    content: |
      # Managed by bootstrap.
      [Timer]
      OnCalendar={{ cluster.etcd.snapshots.calendar }}
      AccuracySec=1s

      [Install]
      WantedBy=timers.target
  - service: bootstrap-snapshot.timer
    inputs:
      - "{{ paths.unit_dir }}/bootstrap-snapshot.timer"
      - "{{ paths.unit_dir }}/bootstrap-snapshot.service"
    validate: systemd-analyze calendar -- {{ cluster.etcd.snapshots.calendar | sh }}
