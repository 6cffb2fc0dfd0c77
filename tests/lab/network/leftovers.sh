# shellcheck shell=sh disable=SC2034
# Lays out what a plugin leaves beside what others own, cleans, and expects only the latter.

for dir in /run /var/lib /etc/sysctl.d /mnt; do mount -t tmpfs none $dir; done
scratch=/run/scratch cni_config_dir=/mnt/net.d cni_bin_dir=/mnt/bin pod_ranges=10.233.64.0/18
mkdir $scratch $cni_config_dir $cni_bin_dir

pair() { ip link add "$1" up type veth peer name "$2" && ip link set "$2" up; }

others() {
  pair eth0 calibrator
  ip address add 192.0.2.5/24 dev eth0
  ip route add 10.0.0.0/8 via 192.0.2.1
  iptables -t nat -N KUBE-SERVICES
  iptables -t nat -A PREROUTING -m comment --comment 'kubernetes service portals' -j KUBE-SERVICES
  iptables -A INPUT -p tcp --dport 22 -j ACCEPT
  nft add table ip kube-proxy
  touch $cni_config_dir/99-loopback.conf $cni_bin_dir/portmap
}

# chain TABLE HOOK NAME
chain() {
  iptables -t "$1" -N "$3"
  iptables -t "$1" -N "$3-inner"
  iptables -t "$1" -A "$3" -g "$3-inner"
  iptables -t "$1" -I "$2" -m comment --comment "$4" -j "$3"
}

calico() {
  pair cali0123456789a inside
  ip link add vxlan.calico up type vxlan id 4096 dstport 4789
  ip route add 10.233.70.5 dev cali0123456789a
  ip route add 10.233.71.0/26 via 192.0.2.6 proto bird
  ip route add blackhole 10.233.70.0/26 proto 80
  for place in 'filter FORWARD' 'nat POSTROUTING' 'mangle PREROUTING' 'raw OUTPUT'; do
    chain "${place% *}" "${place#* }" "cali-${place#* }" cali:wUHhoiAYhphO9Mso
  done
  iptables -A FORWARD -m comment --comment cali:S93hcgKJrXEqnTfs -m mark --mark 0x10000/0x10000 -j ACCEPT
  nft add table ip calico
  mkdir -p /var/lib/calico /run/calico/cgroup
  mount -t tmpfs none /run/calico/cgroup
  touch $cni_config_dir/10-calico.conflist $cni_config_dir/calico-kubeconfig $cni_bin_dir/calico $cni_bin_dir/calico-ipam
}

cilium() {
  pair cilium_host cilium_net
  pair lxc_health inside
  pair lxc0123456789ab inside2
  ip link add cilium_vxlan up type vxlan external dstport 8472
  ip route add 10.233.65.0/24 via 192.0.2.6
  for table in 2004 2005; do
    ip rule add fwmark 0x200/0xf00 lookup $table
    ip route add default dev eth0 table $table
  done
  for place in 'filter FORWARD' 'nat POSTROUTING' 'mangle PREROUTING' 'raw OUTPUT'; do
    chain "${place% *}" "${place#* }" "CILIUM_${place#* }" 'cilium-feeder: CILIUM'
  done
  mkdir -p /run/cilium/cgroupv2
  mount -t tmpfs none /run/cilium/cgroupv2
  mv $cni_config_dir/99-loopback.conf $cni_config_dir/99-loopback.conf.cilium_bak
  touch $cni_config_dir/05-cilium.conflist $cni_bin_dir/cilium-cni /etc/sysctl.d/99-zzz-override_cilium.conf
}

state() {
  ip -brief link | cut -d' ' -f1
  ip -4 route show table all
  ip rule
  iptables-save | grep -E '^(-A|:[^ ]+ -)'
  nft list tables | grep -vE 'filter|nat|mangle|raw'
  find /run /var/lib /etc/sysctl.d /mnt -path $scratch -prune -o -print | grep -v xtables.lock | sort
}

others
state >$scratch/before
"$1"
if state | cmp -s - $scratch/before; then exit 1; fi
remove_cni
remove_cni
state | diff $scratch/before -
