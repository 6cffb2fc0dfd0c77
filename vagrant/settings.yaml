# docs/vagrant.md explains these.
topology: stacked # single, stacked or external
endpoint: virtual # virtual or local

control_plane: 3
workers: 2
etcd: 3 # only with `external`

box: debian/bookworm64
cpus: 2
memory: 2560 # MiB a machine
subnet: 192.168.56 # a /24

# For the group `all`.
variables:
  kube_network_plugin: bridge
  enable_nodelocaldns: false
