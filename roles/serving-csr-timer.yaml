# Approves the serving CSRs with which kubelets renew their certificates, with no operator present.
when: hardening.approvable
after: [kubeadm]
resources:
  - package: openssl
  - file: "{{ paths.bin_dir }}/bootstrap-approve-csrs"
    template: bootstrap-approve-csrs.sh.j2
    mode: "0755"
  - file: "{{ paths.unit_dir }}/bootstrap-approve-csrs.service"
    content: |
      # Managed by bootstrap.
      [Unit]
      Description=Approval of the kubelets' serving CSRs

      [Service]
      Type=oneshot
      TimeoutStartSec=10min
      ExecStart={{ paths.bin_dir }}/bootstrap-approve-csrs
  - file: "{{ paths.unit_dir }}/bootstrap-approve-csrs.timer"
    content: |
      # Managed by bootstrap. A kubelet waits 15 minutes for an approval before it asks again.
      [Timer]
      OnCalendar=*:0/5
      RandomizedDelaySec=1min

      [Install]
      WantedBy=timers.target
  - service: bootstrap-approve-csrs.timer
    inputs:
      - "{{ paths.unit_dir }}/bootstrap-approve-csrs.timer"
      - "{{ paths.unit_dir }}/bootstrap-approve-csrs.service"
