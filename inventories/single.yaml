# One machine that is the control plane and runs workloads too.
all:
  vars:
    ansible_user: ubuntu # root, or anyone with sudo
    kube_version: 1.34.3
    kube_network_plugin: bridge
    enable_nodelocaldns: false
    etcd_deployment_type: kubeadm
  hosts:
    node1: {ansible_host: 192.0.2.11}
  children:
    kube_control_plane: {hosts: {node1: }}
    etcd: {hosts: {node1: }}
    kube_node: {hosts: {node1: }}
