# What the operating system must provide.
after: [egress, security, firewall, time]
resources:
  - block: /etc/hosts
    content: "{{ hosts }}"

  - when: machine.set_hostname
    file: /etc/hostname
    content: "{{ node.name }}\n"
    keep: true
  - when: machine.set_hostname
    command: set the hostname
    unless: test "$(uname -n)" = {{ node.name | sh }}
    run: hostname {{ node.name | sh }}

  # Without nft, a reset or a switch of networks could not remove the tables that pods have made.
  - when: kubernetes
    each: "['iptables', 'nftables', 'conntrack']"
    package: "{{ item }}"
  - when: machine.system.modules_package
    package: "{{ machine.system.modules_package }}"
  - when: kubernetes and node.kube_proxy and node.kube_proxy.mode == 'ipvs'
    each: "['ipset', 'ipvsadm']"
    package: "{{ item }}"

  - when: machine.system.prefer_ipv4
    block: /etc/gai.conf
    content: "precedence ::ffff:0:0/96 100\n"
  - when: machine.system.network_manager
    file: /etc/NetworkManager/conf.d/bootstrap.conf
    content: |
      # Managed by bootstrap. These links belong to the cluster's network.
      [keyfile]
      {% for link in cni.unmanaged_links + ['kube-ipvs0', 'nodelocaldns'] %}
      {{ 'unmanaged-devices+=' if loop.first else ';' }}interface-name:{{ link }}{{ '\n' if loop.last else '' }}
      {%- endfor %}
    activate: "! systemctl --quiet is-active NetworkManager || systemctl reload NetworkManager"

  # An empty unit is a masked one. Through this target, systemd starts the swap of /etc/fstab, of
  # the partition table and of zram-generator.
  - when: machine.disable_swap
    file: "{{ paths.unit_dir }}/swap.target"
    content: ""
  - when: machine.disable_swap
    command: comment out swap in /etc/fstab
    unless: "! grep -qsE '^\\s*[^#[:space:]]\\S*\\s+\\S+\\s+swap(\\s|$)' /etc/fstab"
    run: sed -i --follow-symlinks -E '/^\s*[^#[:space:]]\S*\s+\S+\s+swap(\s|$)/ s/^/# /' /etc/fstab
  - when: machine.disable_swap
    command: disable the units that turn swap on
    unless: each_swap_link false
    run: each_swap_link rm
  - when: machine.disable_swap
    command: turn swap off
    unless: "! grep -qs ^/ /proc/swaps"
    run: swapoff -a

  # A feature that is built into the kernel has no entry under /sys/module.
  - when: kubernetes
    module: overlay
    provides: grep -qw overlay /proc/filesystems
  - when: kubernetes
    module: br_netfilter
    provides: test -d /proc/sys/net/bridge
  - when: kubernetes and node.kube_proxy and node.kube_proxy.mode == 'ipvs'
    module: ip_vs
    provides: test -e /proc/net/ip_vs

  - when: kubernetes
    each: "['net.ipv4.ip_forward', 'net.bridge.bridge-nf-call-iptables']"
    sysctl: "{{ item }}"
    value: "1"
  # Before forwarding, which drops the routes that the kernel has from router advertisements.
  - each: machine.extra_sysctls | items | selectattr('0', 'endingwith', '.accept_ra')
    sysctl: "{{ item[0] }}"
    value: "{{ item[1] }}"
  - when: kubernetes and ipv6
    each: "['net.ipv6.conf.all.forwarding', 'net.bridge.bridge-nf-call-ip6tables']"
    sysctl: "{{ item }}"
    value: "1"
  # With this setting, kubelet refuses to start instead of setting them itself.
  - when: kubernetes and machine.kubelet.config.protectKernelDefaults | default(false)
    each: >-
      {'kernel.keys.root_maxbytes': 25000000, 'kernel.keys.root_maxkeys': 1000000, 'kernel.panic': 10,
      'kernel.panic_on_oops': 1, 'vm.overcommit_memory': 1, 'vm.panic_on_oom': 0} | items
    sysctl: "{{ item[0] }}"
    value: "{{ item[1] }}"
  - each: machine.system.sysctls | items
    sysctl: "{{ item[0] }}"
    value: "{{ item[1] }}"
  - each: machine.extra_sysctls | items | rejectattr('0', 'endingwith', '.accept_ra')
    sysctl: "{{ item[0] }}"
    value: "{{ item[1] }}"
