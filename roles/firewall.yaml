# Opens an active firewall for cluster traffic, or disables it on request.
when: machine.system.firewall
resources:
  - when: machine.system.firewall.disable and machine.system.firewall.program == 'firewalld'
    command: turn firewalld off
    unless: unit_is_off firewalld
    run: systemctl disable --now firewalld
  - when: machine.system.firewall.disable and machine.system.firewall.program == 'ufw'
    command: turn ufw off
    unless: "! grep -qs ^ENABLED=yes /etc/ufw/ufw.conf"
    run: ufw disable

  - when: not machine.system.firewall.disable
    file: "{{ paths.bin_dir }}/bootstrap-firewall"
    template: bootstrap-firewall.sh.j2
    mode: "0755"
    activate: "{{ paths.bin_dir }}/bootstrap-firewall apply"
  - when: not machine.system.firewall.disable
    command: allow cluster traffic in {{ machine.system.firewall.program }}
    unless: "{{ paths.bin_dir }}/bootstrap-firewall check"
    run: "{{ paths.bin_dir }}/bootstrap-firewall apply"
