# One node with calico, two built-in add-ons, and two of your own from roles/addons.
all:
  vars:
    ansible_user: root
    metrics_server_enabled: true
    local_path_provisioner_enabled: true
    notes_enabled: true
    greeter_enabled: true
  hosts:
    node1: {ansible_host: 192.0.2.11}
  children:
    kube_control_plane: {hosts: {node1: }}
    etcd: {hosts: {node1: }}
    kube_node: {hosts: {node1: }}
