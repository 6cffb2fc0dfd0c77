# cloud-init may rewrite /etc/hosts and the hostname at every boot, whatever a drop-in says. The API
# endpoint's name may resolve nowhere else, so kubelet needs it restored.
after: [preinstall]
resources:
  - file: /etc/bootstrap/hosts
    content: "{{ hosts }}"
  - file: "{{ paths.bin_dir }}/bootstrap-hosts"
    template: bootstrap-hosts.sh.j2
    mode: "0755"
  - file: "{{ paths.unit_dir }}/bootstrap-hosts.service"
    content: |
      # Managed by bootstrap.
      [Unit]
      Description=Put the cluster's names back after a boot
      After=cloud-init.service cloud-init-network.service
      Before=kubelet.service etcd.service

      [Service]
      Type=oneshot
      RemainAfterExit=yes
      ExecStart={{ paths.bin_dir }}/bootstrap-hosts

      [Install]
      WantedBy=multi-user.target
  - service: bootstrap-hosts
