# SELinux and fapolicyd, which can block the cluster's binaries. Runs before package installs.
resources:
  - when: machine.system.selinux
    command: make SELinux {{ machine.system.selinux }} at boot
    unless: grep -qx SELINUX={{ machine.system.selinux }} /etc/selinux/config
    run: >-
      sed -i --follow-symlinks '/^\s*SELINUX\s*=/d' /etc/selinux/config &&
      echo SELINUX={{ machine.system.selinux }} >>/etc/selinux/config
  - when: machine.system.selinux and machine.system.selinux != 'enforcing'
    command: stop enforcing SELinux
    unless: grep -qx 0 /sys/fs/selinux/enforce
    run: setenforce 0
  - when: machine.system.selinux == 'enforcing'
    command: enforce SELinux
    unless: grep -qx 1 /sys/fs/selinux/enforce
    run: setenforce 1
  - when: machine.system.selinux == 'enforcing'
    command: let haproxy reach the API servers
    unless: getsebool haproxy_connect_any | grep -q 'on$'
    run: setsebool -P haproxy_connect_any on
  - when: machine.system.selinux == 'enforcing' and kubernetes
    package: container-selinux

  - when: machine.system.stop_fapolicyd
    command: turn fapolicyd off
    unless: unit_is_off fapolicyd
    run: systemctl disable --now fapolicyd
