# One machine, and a role of its own from roles/ beside this file. See docs/roles.md.
all:
  vars:
    kube_network_plugin: bridge
    kube_proxy_mode: iptables
    enable_nodelocaldns: false
    heartbeat_message: still here
  hosts:
    cp1: {ansible_host: 192.0.2.11}
  children:
    kube_control_plane: {hosts: {cp1: }}
    etcd: {hosts: {cp1: }}
    kube_node: {hosts: {cp1: }}
