# shellcheck shell=sh disable=SC2154
# Takes what a pod network has left off this node.

drop_links() {
  for link in $(ip -oneline link show | sed -nE "s/^[0-9]+: ($1)[:@].*/\1/p"); do
    ip link delete "$link" 2>/dev/null || ! ip link show "$link" >/dev/null 2>&1
  done
}

# With the pods' links, which would otherwise stay for as long as their pods.
drop_bridge() {
  ip -oneline link show master cni0 2>/dev/null | sed -E 's/^[0-9]+: ([^:@]+).*/link delete \1/' |
    ip -force -batch - 2>/dev/null || true
  drop_links cni0
}

# drop_chains CHAINS [RULES]: the chains whose names start so, the jumps to them, and further rules.
# kube-proxy writes to the same tables, so nothing else in them is rewritten.
drop_chains() {
  for program in iptables iptables-legacy iptables-nft ip6tables ip6tables-legacy ip6tables-nft; do
    "$program-save" >"$scratch/saved" 2>/dev/null || continue
    for table in filter nat mangle raw; do
      sed -n "/^\*$table\$/,/^COMMIT/p" "$scratch/saved" >"$scratch/table"
      {
        grep -vE "^-A ($1)" "$scratch/table" | grep -E -- "-[jg] ($1)${2:+|$2}" | sed -n 's/^-A/-D/p'
        for action in F X; do sed -nE "s/^:(($1)[^ ]*) .*/-$action \1/p" "$scratch/table"; done
      } >"$scratch/edits"
      [ ! -s "$scratch/edits" ] ||
        { echo "*$table" && cat "$scratch/edits" && echo COMMIT; } | "$program-restore" --wait --noflush
    done
  done
}

drop_nft_tables() {
  nft list tables 2>/dev/null | grep -E " ($1)\$" | while read -r _ family name; do nft delete table "$family" "$name"; done
}

# A folder may have the kernel's cgroups mounted in it.
drop_paths() { rm -rf --one-file-system "$@"; }
drop_mount() { while mountpoint -q "$1"; do umount --lazy "$1"; done; }

clean_bridge() {
  retire_service bootstrap-routes
  drop_bridge
  drop_links 'bootstrap\.vxlan'
  drop_chains CNI- '--comment bootstrap( |$)'
  drop_paths "$cni_config_dir/10-bridge.conflist" /var/lib/cni/networks/bridge /var/lib/cni/results/bridge-*
}

clean_flannel() {
  drop_bridge
  drop_links 'flannel\.[0-9]+|flannel-v6\.[0-9]+|flannel-wg|flannel-wg-v6|flannel\.ipip'
  drop_chains 'CNI-|FLANNEL-'
  drop_nft_tables 'flannel-ipv[46]'
  drop_paths "$cni_config_dir/10-flannel.conflist" "$cni_bin_dir/flannel" /run/flannel \
    /var/lib/cni/flannel /var/lib/cni/networks/cbr0 /var/lib/cni/results/cbr0-*
}

clean_calico() {
  drop_links 'cali[0-9a-f]{11}|vxlan(-v6)?\.calico|(wireguard|wg-v6|bpfin|bpfout)\.cali'
  # The kernel keeps this link for as long as it has the module.
  if ip link show tunl0 >/dev/null 2>&1; then ip address flush dev tunl0 && ip link set tunl0 down; fi
  for family in -4 -6; do ip $family route flush proto 80 2>/dev/null || true; done
  drop_chains 'CNI-|cali-' '--comment "cali:'
  drop_nft_tables 'calico|calico-arp'
  ipset list -name 2>/dev/null | grep '^cali' | while read -r name; do ipset destroy "$name"; done
  drop_mount /run/calico/cgroup
  drop_paths "$cni_config_dir/10-calico.conflist" "$cni_config_dir/calico-kubeconfig" "$cni_bin_dir"/calico \
    "$cni_bin_dir"/calico-ipam /run/calico /var/lib/calico /sys/fs/bpf/calico /sys/fs/bpf/tc/globals/cali_* \
    /var/lib/cni/results/k8s-pod-network-*
}

# Newer kernels hold cilium's programs by their pins; on older ones they are filters of the interfaces.
detach_cilium() {
  for link in $(ip -oneline link show | sed -E 's/^[0-9]+: ([^:@]+).*/\1/'); do
    for hook in ingress egress; do
      tc filter show dev "$link" $hook 2>/dev/null | sed -nE 's/.* pref ([0-9]+) .* cil_.*/\1/p' | sort -u |
        while read -r preference; do tc filter delete dev "$link" $hook pref "$preference"; done
    done
    if ip link show "$link" | grep -q 'prog/xdp.* cil_'; then ip link set "$link" xdpgeneric off xdpdrv off; fi
  done
}

clean_cilium() {
  drop_paths /sys/fs/bpf/cilium /sys/fs/bpf/tc/globals/cilium_*
  drop_links 'cilium_[a-z0-9]+|lxc_health|lxc[0-9a-f]{12}'
  detach_cilium
  for family in -4 -6; do
    for table in 200 202 2004 2005; do
      while ip $family rule delete lookup $table 2>/dev/null; do :; done
      ip $family route flush table $table 2>/dev/null || true
    done
  done
  drop_chains 'CNI-|(OLD_)?CILIUM_'
  drop_mount /run/cilium/cgroupv2
  drop_paths "$cni_config_dir"/05-cilium.conf* "$cni_bin_dir/cilium-cni" /run/cilium \
    /var/lib/cni/results/cilium-* /etc/sysctl.d/99-zzz-override_cilium.conf
  for file in "$cni_config_dir"/*.cilium_bak; do [ ! -e "$file" ] || mv "$file" "${file%.cilium_bak}"; done
}

# clean_network PLUGIN: its agent must have stopped. Of other networks, only the routes are known.
clean_network() {
  case $1 in bridge | calico | cilium | flannel) "clean_$1" ;; esac
  drop_nft_tables 'cni_plugins_masquerade|cni_hostport'
  for range in $pod_ranges; do
    case $range in *:*) ip -6 route flush root "$range" ;; *) ip -4 route flush root "$range" ;; esac
  done
}
