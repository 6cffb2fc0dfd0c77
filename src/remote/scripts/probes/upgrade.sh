# shellcheck shell=sh disable=SC2154
# What could stop an upgrade halfway. Changes nothing.

# probe_storage DIRECTORY...
probe_storage() {
  for dir; do
    existing=$dir
    until [ -d "$existing/" ]; do existing=${existing%/*}; done
    blocks=$(stat -f -c '%a %S' "$existing/") || return
    say free "$dir" $((${blocks% *} * ${blocks#* }))
  done
  [ ! -e "$etcd_data_dir/member/snap/db" ] || say etcd-size "$(stat -c %s "$etcd_data_dir/member/snap/db")"
}

probe_v2store() {
  cause=$(v2store_objection) || return
  [ -z "$cause" ] || say v2-content "$cause"
}

# All metrics are some megabytes.
deprecated_apis() {
  kube --request-timeout 60s get --raw /metrics >"$scratch/metrics" || return
  grep -q '^apiserver_request_total' "$scratch/metrics" || return
  sed -n 's/^apiserver_requested_deprecated_apis{\(.*\)} 1$/deprecated\t\1/p' "$scratch/metrics"
}
