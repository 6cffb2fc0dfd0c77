# etcd on three machines of its own, two control-plane nodes that hold a virtual address, a worker.
all:
  vars:
    ansible_user: ubuntu # root, or anyone with sudo
    kube_version: 1.34.3
    kube_network_plugin: bridge # the nodes must share a subnet
    enable_nodelocaldns: false
    etcd_deployment_type: host # a systemd service on the group `etcd`
    loadbalancer_apiserver: {address: 192.0.2.100, port: 8443}
  hosts:
    etcd1: {ansible_host: 192.0.2.31}
    etcd2: {ansible_host: 192.0.2.32}
    etcd3: {ansible_host: 192.0.2.33}
    cp1: {ansible_host: 192.0.2.11}
    cp2: {ansible_host: 192.0.2.12}
    w1: {ansible_host: 192.0.2.21}
  children:
    etcd: {hosts: {etcd1: , etcd2: , etcd3: }}
    kube_control_plane: {hosts: {cp1: , cp2: }}
    # Leave this group out if the address is somebody else's load balancer.
    kube_load_balancer: {children: {kube_control_plane: }}
    kube_node:
      hosts: {w1: }
      vars:
        node_labels: {example.com/rack: a}
