# shellcheck shell=bash
# Gives a node its keys, name and address. Each function takes its name, and runs in the root of its disk.

# Nodes on the host's kernel need no more than this.
personalise() {
  install -m 600 "$RUN/nodes/$1/ssh_host_ed25519_key" etc/ssh/
  install -m 644 "$RUN/nodes/$1/ssh_host_ed25519_key.pub" etc/ssh/
  install -d -m 700 root/.ssh
  install -m 600 "$RUN/id_ed25519.pub" root/.ssh/authorized_keys
  tr -d - < /proc/sys/kernel/random/uuid > etc/machine-id
  echo "bare-$1" > etc/hostname
  echo "nameserver $GATEWAY" > etc/resolv.conf
}

personalise_bare() {
  local address
  address=$(address_of "$1")
  personalise "$1"
  printf '%s\n' 'link set vec0 up' "address add $address/24 dev vec0" "route add default via ${address%.*}.1" > etc/lab-network
}

personalise_firewalld() {
  local address
  address=$(address_of "$1")
  personalise "$1"
  install -m 600 /dev/stdin etc/NetworkManager/system-connections/lab.nmconnection << END
[connection]
id=lab
type=ethernet
interface-name=vec0
[ipv4]
method=manual
address1=$address/24,${address%.*}.1
dns=$GATEWAY
[ipv6]
method=link-local
END
}

# What Proxmox gives a new machine. cloud-init then writes /etc/hosts at every boot.
personalise_cloud() {
  local address seed=var/lib/cloud/seed/nocloud key=$RUN/nodes/$1/ssh_host_ed25519_key
  address=$(address_of "$1")
  tr -d - < /proc/sys/kernel/random/uuid > etc/machine-id
  install -d -m 700 "$seed"
  echo "instance-id: $(< etc/machine-id)" > "$seed/meta-data"
  cat > "$seed/user-data" << END
#cloud-config
hostname: bare-$1
manage_etc_hosts: true
user: {name: ops}
disable_root: false
apt: {preserve_sources_list: true}
resize_rootfs: false
ssh_authorized_keys: [$(< "$RUN/id_ed25519.pub")]
ssh_keys:
  ed25519_public: $(< "$key.pub")
  ed25519_private: |
$(sed 's/^/    /' "$key")
END
  cat > "$seed/network-config" << END
version: 1
config:
  - type: physical
    name: vec0
    subnets: [{type: static, address: $address/24, gateway: ${address%.*}.1, dns_nameservers: [$GATEWAY]}]
END
}
