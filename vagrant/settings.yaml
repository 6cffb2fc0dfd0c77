# docs/vagrant.md explains these.
topology: stacked # single, stacked or external
endpoint: virtual # virtual or local

control_plane: 3
workers: 2
etcd: 3 # only with `external`

# Vagrant keeps the download under the name `box`, so change the two together.
box: bootstrap/rocky-9
box_url:
  libvirt: https://dl.rockylinux.org/pub/rocky/9/images/x86_64/Rocky-9-Vagrant-Libvirt.latest.x86_64.box
  virtualbox: https://dl.rockylinux.org/pub/rocky/9/images/x86_64/Rocky-9-Vagrant-Vbox.latest.x86_64.box
cpus: 2
memory: 2560 # MiB a machine
subnet: 192.168.56 # a /24

# For the group `all`.
variables:
  kube_network_plugin: bridge
  enable_nodelocaldns: false
