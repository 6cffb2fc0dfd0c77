# shellcheck shell=sh disable=SC2154,SC2004
# Saves etcd snapshots, and restores them into the data directory.

# Silent unless the command fails.
quietly() { "$@" >"$scratch/quiet" 2>&1 || fail "$(tail -n 5 "$scratch/quiet" | cut -c1-400)"; }

# require_room DIRECTORY BYTES: it may share its disk with etcd, which dies if it cannot write its log.
require_room() {
  blocks=$(stat -f -c '%a * %S' "$1")
  free=$((($blocks) >> 20)) needed=$((($2 >> 20) + 128))
  [ "$free" -ge "$needed" ] ||
    fail "$1 has $free MiB free, and a copy of etcd's database needs $needed MiB with room for etcd itself; free some space"
}

# make_room_for_database PATH
make_room_for_database() {
  (umask 077 && mkdir -p "${1%/*}")
  size=$(stat -c %s "$etcd_data_dir/member/snap/db")
  require_room "${1%/*}" "$size"
}

# Leaves no file behind unless the snapshot is intact.
save_snapshot() {
  make_room_for_database "$1"
  (quietly local_etcd snapshot save "$1" && check_snapshot "$1") && return
  rm -f "$1" "$1.part"
  exit 1
}

etcdutl=$bin_dir/etcdutl

# Leaves its status in $scratch/status. etcdutl panics at some damage, and says why first.
check_snapshot() {
  "$etcdutl" snapshot status "$1" --write-out json >"$scratch/status" 2>&1 ||
    fail "the snapshot is damaged: $(head -n 1 "$scratch/status" | cut -c1-400)"
}

# A member that started without quorum answers no client. Then nothing writes to its database.
salvage_data() {
  make_room_for_database "$1"
  local_etcd --command-timeout 3s endpoint status >/dev/null 2>&1 || {
    copy_file "$etcd_data_dir/member/snap/db" "$1"
    return
  }
  save_snapshot "$1"
}

copy_file() { write_file "$2" 600 <"$1"; }

# unpack_data SNAPSHOT REVISION OWNER OPTION...: within the data directory, which may be a mount.
unpack_data() {
  snapshot=$1 revision=$2 owner=$3
  shift 3
  trap 'rm -rf "$scratch" "$snapshot"' EXIT
  check_snapshot "$snapshot"
  bump=$((revision - $(sed -n 's/.*"revision":\([0-9]*\).*/\1/p' "$scratch/status")))
  [ "$bump" -gt 0 ] || bump=1000000000
  [ -d "$etcd_data_dir" ] || make_directory "$etcd_data_dir" 0700
  rm -rf "$etcd_data_dir/unpacked"
  size=$(stat -c %s "$snapshot")
  require_room "$etcd_data_dir" "$size"
  quietly "$etcdutl" snapshot restore "$snapshot" --data-dir "$etcd_data_dir/unpacked" \
    --initial-advertise-peer-urls "$etcd_peer_url" --bump-revision "$bump" --mark-compacted "$@"
  id "$owner" >/dev/null 2>&1 || add_system_user "$owner"
  chown -R "$owner:$(id -g "$owner")" "$etcd_data_dir/unpacked"
}

# Kills the pods directly: kubelet would wait out a graceful shutdown that serves no purpose here.
halt_cluster() {
  if systemctl cat kubelet >/dev/null 2>&1; then systemctl stop kubelet; fi
  end_pods kube-controller-manager kube-scheduler kube-apiserver
  if [ "$etcd_stacked" = true ]; then end_pods etcd; else retire_service etcd; fi
}

all_pod_pids() { for pod; do pod_pids "$pod" || true; done | grep .; }

end_pods() {
  for pod; do rm -f "$manifest_dir/$pod.yaml"; done
  all_pod_pids "$@" | xargs -r kill 2>/dev/null || true
  (await_for 10 "" "! all_pod_pids $*" false :) 2>/dev/null && return
  all_pod_pids "$@" | xargs -r kill -KILL 2>/dev/null || true
  await "$* did not stop" "! all_pod_pids $*" false :
}

swap_data() {
  [ -d "$etcd_data_dir/unpacked/member" ] || fail "the restored etcd data is missing"
  [ ! -e "$etcd_data_dir/member" ] || mv -T "$etcd_data_dir/member" "$etcd_data_dir/replaced-$1"
  mv -T "$etcd_data_dir/unpacked/member" "$etcd_data_dir/member"
  rmdir "$etcd_data_dir/unpacked"
  sync -f "$etcd_data_dir"
}

permit_start() {
  (umask 077 && mkdir -p "${1%/*}")
  write_link "$1" "$etcd_cert_dir/ca.crt"
}
