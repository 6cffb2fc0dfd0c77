# Three control-plane nodes that also run etcd and hold a virtual address, and two workers.
all:
  vars:
    ansible_user: ubuntu # root, or anyone with sudo
    kube_version: 1.34.3
    kube_network_plugin: bridge # the nodes must share a subnet
    enable_nodelocaldns: false
    etcd_deployment_type: kubeadm # static pods on the control plane
    # A free address in that subnet. The API servers have port 6443, so haproxy needs another.
    loadbalancer_apiserver: {address: 192.0.2.100, port: 8443}
  hosts:
    # `ansible_host` is for SSH. Add `ip` where the cluster is not on the default route's network.
    cp1: {ansible_host: 192.0.2.11}
    cp2: {ansible_host: 192.0.2.12}
    cp3: {ansible_host: 192.0.2.13}
    w1: {ansible_host: 192.0.2.21}
    w2: {ansible_host: 192.0.2.22}
  children:
    kube_control_plane: {hosts: {cp1: , cp2: , cp3: }}
    etcd: {children: {kube_control_plane: }}
    kube_load_balancer: {children: {kube_control_plane: }} # haproxy and keepalived
    kube_node: {hosts: {w1: , w2: }}
