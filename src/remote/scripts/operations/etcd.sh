# shellcheck shell=sh disable=SC2154
# etcd, through this node's member. What etcdctl answers is read in `execute/etcd.rs`.

explain_peers() {
  for peer in $etcd_peers; do
    cause=$(dial "$peer" 2380)
    [ -z "$cause" ] ||
      echo "$node_name cannot reach etcd's peer port 2380 at $peer ($cause). If etcd runs there, a firewall is blocking it."
  done
}

# prefer_staged PATH DIGEST: prints the path of a binary that this run has uploaded, and has yet to
# move into place; or else PATH.
prefer_staged() {
  if [ -f "$(beside "$1")" ] && [ "$(digest "$(beside "$1")")" = "$2" ]; then beside "$1"; else echo "$1"; fi
}

# say_process COMPONENT: reports "none" only when it is certain that no process runs.
say_process() {
  if [ "$1" = etcd ] && [ "$etcd_stacked" = false ]; then
    case $(unit_value etcd MainPID) in 0) ;; *) say process runs && return ;; esac
  elif pod_pid_file "$1" >/dev/null || [ "$(echo a | grep a)" != a ]; then
    say process runs
    return
  fi
  say process none
}

# survey_members URL...: prints the member list from each endpoint that has quorum.
survey_members() {
  say_process etcd
  [ -z "$("$etcdctl" version)" ] || say tool works
  for url; do
    { members=$(etcd_members "$url" 3s 2>/dev/null) && say view "$members"; } &
  done
  wait
}

require_no_v2_content() {
  cause=$(v2store_objection)
  [ -z "$cause" ] || fail "etcd 3.6 would not start: $cause. See docs/runbooks/upgrade.md#etcds-v2-store."
}

# snapshot_etcd RUN: a run's first snapshot predates all its changes, so later ones do not overwrite
# it. Keeps those of the last three runs.
snapshot_etcd() {
  make_directory "$state_dir/snapshots" 0700
  snapshot=$state_dir/snapshots/$1.db
  [ ! -e "$snapshot" ] || snapshot=$state_dir/snapshots/$1.latest
  find "$state_dir/snapshots" -name '*.db' ! -name "$1.db" | sort | head -n -2 | xargs -r rm
  find "$state_dir/snapshots" -name '*.latest' -delete
  save_snapshot "$snapshot"
}

# set_data_aside NAME: within the data directory, which may be a mount.
set_data_aside() {
  if [ "$etcd_stacked" = true ]; then stop_pod etcd; else retire_service etcd; fi
  mv -T "$etcd_data_dir/member" "$etcd_data_dir/$1"
  sync -f "$etcd_data_dir"
}
