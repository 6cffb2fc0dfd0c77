# Lets the control plane and etcd renew their own certificates, one node after another.
when: renewal
resources:
  - package: openssl
  - file: "{{ paths.bin_dir }}/bootstrap-renew"
    template: bootstrap-renew.sh.j2
    mode: "0755"
  - file: "{{ paths.unit_dir }}/bootstrap-renew.service"
    content: |
      # Managed by bootstrap.
      [Unit]
      Description=Renewal of certificates

      [Service]
      Type=oneshot
      ExecStartPre=/bin/sleep {{ renewal.delay_seconds }}
      ExecStart={{ paths.bin_dir }}/bootstrap-renew
  - file: "{{ paths.unit_dir }}/bootstrap-renew.timer"
    content: |
      # Managed by bootstrap.
      [Timer]
      OnCalendar={{ renewal.calendar }}
      AccuracySec=1s
      Persistent=yes

      [Install]
      WantedBy=timers.target
  - service: bootstrap-renew.timer
    inputs:
      - "{{ paths.unit_dir }}/bootstrap-renew.timer"
      - "{{ paths.unit_dir }}/bootstrap-renew.service"
    validate: systemd-analyze calendar -- {{ renewal.calendar | sh }}
