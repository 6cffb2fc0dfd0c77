# shellcheck shell=sh disable=SC2154,SC2016
# Removes what bootstrap put on a node. Each function is safe to rerun after an interruption.

end_containers() {
  retire_service kubelet
  # runc needs no working containerd. What other runtimes run ends with the pods' slice.
  runtime_root=/run/containerd/runc/k8s.io
  for container in "$runtime_root"/*; do
    [ ! -d "$container" ] || "$bin_dir/runc" --root "$runtime_root" delete --force "${container##*/}" || true
  done
  systemctl kill --signal KILL containerd 2>/dev/null || true
  retire_service containerd
  systemctl stop kubepods.slice 2>/dev/null || true
}

retire_services() {
  for name; do
    retire_service "$name"
    systemctl reset-failed "$name" 2>/dev/null || true
  done
}

# The deepest first, with /proc's octal escapes in the form that printf reads.
mounts_below() {
  cut -d' ' -f2 /proc/self/mounts | sed 's/\\/\\0/g' | sort -r | while read -r escaped; do
    target=$(printf %b "$escaped")
    case $target in "$1"/*) printf '%s\n' "$target" ;; esac
  done
}

# remove_within DIR PATTERN...: a volume that is still mounted would lose its data, so that fails.
# The directory may be a disk of its own, or a link to one.
remove_within() {
  [ -d "$1" ] || return 0
  folder=$(realpath "$1")
  shift
  for pattern; do
    for entry in "$folder"/$pattern; do
      mounts_below "$folder" | while read -r target; do
        case $target in "$entry" | "$entry"/*) umount "$target" 2>/dev/null || umount --lazy "$target" 2>/dev/null || true ;; esac
      done
      if mounts_below "$folder" | sed 's|$|/|' | grep -qF "$entry/"; then fail "something is still mounted in $entry"; fi
      rm -rf --one-file-system "$entry"
    done
  done
  remove_if_empty "$folder"
}

remove_if_empty() { rmdir "$@" 2>/dev/null || true; }

# remove_pod_data KUBELET-DIR CONTAINERD-DIR
remove_pod_data() {
  # A disk of its own may hold others' files too.
  remove_within "$kubelet_root" pods plugins plugins_registry pod-resources checkpoints image_manager userns \
    '*_manager_state' '*_pods_state'
  remove_within "$1" '*'
  remove_within "$containerd_state_dir" 'io.containerd.*'
  remove_within /run/containerd 'containerd.sock*' runc s fifo
  remove_within "$2" 'io.containerd.*' tmpmounts
  remove_within /run/netns 'cni-*'
  rm -rf /var/log/pods /var/log/containers /var/lib/cni
}

# What kube-proxy, kubelet, nodelocaldns and the portmap plugin leave in the kernel. Others' rules stay.
clean_service_rules() {
  drop_chains 'KUBE-|CNI-' '--comment "NodeLocal DNS Cache: '
  drop_links nodelocaldns
  drop_nft_tables kube-proxy
  if ip link delete kube-ipvs0 2>/dev/null; then
    ipvsadm --clear || true
    ipset list -name | grep ^KUBE- | xargs -r -n1 ipset destroy || true
  fi
}

drop_address() {
  ip -o address show to "$1" | while read -r _ link _ address _; do ip address delete "$address" dev "$link"; done
}

close_firewall() { [ ! -x "$bin_dir/bootstrap-firewall" ] || "$bin_dir/bootstrap-firewall" remove; }

# Only on a node that bootstrap gave etcd: elsewhere, the directory is somebody else's.
remove_etcd_data() {
  [ ! -f "$state_dir/artifacts/etcd" ] || remove_within "$etcd_data_dir" member unpacked 'replaced-*'
}

# Puts back the files that were there before bootstrap, and removes the others.
give_back() {
  for path; do
    original=$state_dir/originals$path
    if [ -f "$original" ] && ! grep -q 'Managed by bootstrap' "$original"; then
      write_file "$path" "$(stat -c %a "$path" 2>/dev/null || echo 600)" <"$original"
    else
      rm -f "$path"
    fi
  done
}

remove_blocks() {
  for path; do
    grep -qsx '# END bootstrap' "$path" || continue
    sed '/^# BEGIN bootstrap$/,/^# END bootstrap$/d' "$path" >"$scratch/rest"
    write_file "$path" "$(stat -c %a "$path")" <"$scratch/rest"
  done
}

remove_programs() {
  for receipt in "$state_dir"/artifacts/*; do
    [ ! -f "$receipt" ] || tail -n +2 "$receipt" | while read -r _ _ path; do rm -f "$path" "$(beside "$path")"; done
  done
  rm -f "$bin_dir"/.*.bootstrap-new
}

remove_records() {
  systemctl daemon-reload
  remove_if_empty /etc/bootstrap
  find "$state_dir/" -mindepth 1 -maxdepth 1 ! -name record.json -exec rm -rf {} +
  remove_within "$state_dir" record.json
}
