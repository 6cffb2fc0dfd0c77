# shellcheck shell=sh disable=SC2154
# Removes what a CNI has left on this node. The names come from its description in src/model/cni.

drop_links() {
  for link in $(ip -oneline link show | sed -nE "s/^[0-9]+: ($1)[:@].*/\1/p"); do
    ip link delete "$link" 2>/dev/null || ! ip link show "$link" >/dev/null 2>&1
  done
}

# With the pods' links, which would otherwise stay for as long as their pods.
drop_bridge() {
  ip -oneline link show master "$1" 2>/dev/null | sed -E 's/^[0-9]+: ([^:@]+).*/link delete \1/' |
    ip -force -batch - 2>/dev/null || true
  drop_links "$1"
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

drop_ipsets() {
  ipset list -name 2>/dev/null | grep "^$1" | while read -r name; do ipset destroy "$name"; done
}

take_link_down() {
  if ip link show "$1" >/dev/null 2>&1 && ip address flush dev "$1"; then ip link set "$1" down; fi
}

drop_route_protocol() {
  for family in -4 -6; do ip $family route flush proto "$1" 2>/dev/null || true; done
}

drop_route_tables() {
  for family in -4 -6; do
    for table; do
      while ip $family rule delete lookup "$table" 2>/dev/null; do :; done
      ip $family route flush table "$table" 2>/dev/null || true
    done
  done
}

drop_pod_routes() {
  for range in $pod_ranges; do
    case $range in *:*) ip -6 route flush root "$range" ;; *) ip -4 route flush root "$range" ;; esac
  done
}

# detach_bpf PREFIX
detach_bpf() {
  for link in $(ip -oneline link show | sed -E 's/^[0-9]+: ([^:@]+).*/\1/'); do
    for hook in ingress egress; do
      tc filter show dev "$link" $hook 2>/dev/null | sed -nE "s/.* pref ([0-9]+) .* $1.*/\1/p" | sort -u |
        while read -r preference; do tc filter delete dev "$link" $hook pref "$preference"; done
    done
    if ip link show "$link" | grep -q "prog/xdp.* $1"; then ip link set "$link" xdpgeneric off xdpdrv off; fi
  done
}

drop_mount() { while mountpoint -q "$1"; do umount --lazy "$1"; done; }

# drop_globs PREFIX GLOB...: stays on one file system, as a directory may have cgroups mounted in it.
drop_globs() {
  glob_prefix=$1
  shift
  # shellcheck disable=SC2086
  for glob; do rm -rf --one-file-system "$glob_prefix"$glob; done
}

drop_paths() { drop_globs '' "$@"; }
drop_cni_configs() { drop_globs "$cni_config_dir/" "$@"; }
drop_cni_binaries() { drop_globs "$cni_bin_dir/" "$@"; }

# restore_cni_configs SUFFIX
restore_cni_configs() {
  for file in "$cni_config_dir"/*"$1"; do [ ! -e "$file" ] || mv "$file" "${file%"$1"}"; done
}
