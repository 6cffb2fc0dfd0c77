# `await` evaluates quoted commands later, which shellcheck cannot follow.
# shellcheck shell=sh disable=SC2154,SC2016,SC2034
# Drains, removals, upgrades and etcd maintenance.

node_field() { kube --request-timeout 30s get node "$1" --output "jsonpath={$2}"; }

# set_cordon NODE MARK MARK-VALUE UNSCHEDULABLE: the cordon and its mark change in one write.
set_cordon() {
  kube --request-timeout 30s patch node "$1" --type merge \
    --patch "{\"metadata\": {\"annotations\": {\"$2\": $3}}, \"spec\": {\"unschedulable\": $4}}"
}

# uncordon_node NODE MARK
uncordon_node() {
  node=$1 mark=$2
  await "cannot uncordon $node" \
    'marked=$(node_field "$node" ".metadata.annotations.$mark") && { [ -z "$marked" ] || set_cordon "$node" "$mark" null null; }' false :
}

# cordon_node NODE MARK
cordon_node() {
  cordoned=$(node_field "$1" .spec.unschedulable)
  [ "$cordoned" = true ] || set_cordon "$1" "$2" '"1"' true
}

# drain_node NODE RETRIES DELAY KUBECTL-OPTION...
drain_node() {
  node=$1 retries=$2 delay=$3
  shift 3
  until kube drain --ignore-daemonsets --delete-emptydir-data --force "$@" -- "$node" 2>"$scratch/drain"; do
    [ "$retries" -gt 0 ] || return 1
    retries=$((retries - 1))
    sleep "$delay"
  done
}

# give_up_drain NODE MARK STAYS-CORDONED
give_up_drain() {
  cause=$(blocking_budgets | grep . || tail -n 5 "$scratch/drain" | cut -c1-400)
  if "$3"; then state=cordoned; else state='in service' && uncordon_node "$1" "$2"; fi
  fail "$1 cannot be drained, so it stays $state.
$cause"
}

# kubectl names only the pod. The PodDisruptionBudget is in the body of the eviction response.
blocking_budgets() {
  sed -n 's|^error when evicting pods/"\([^"]*\)" -n "\([^"]*\)".*|\2 \1|p' "$scratch/drain" | sort -u |
    while read -r namespace pod; do
      printf '{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "%s"}}' "$pod" |
        kube --request-timeout 15s -v 8 create --filename - \
          --raw "/api/v1/namespaces/$namespace/pods/$pod/eviction?dryRun=All" 2>&1 |
        grep -oE 'The disruption budget [^"\\]*' | sed -n "1s|.*|The pod $namespace/$pod cannot be evicted. &.|p"
    done
}

# withdraw IS-BALANCER: haproxy stays, for the connections that it still carries.
withdraw() {
  if "$1"; then give_up_vip; fi
  rm -f "$manifest_dir/kube-controller-manager.yaml" "$manifest_dir/kube-scheduler.yaml"
  [ ! -e "$manifest_dir/kube-apiserver.yaml" ] || stop_pod kube-apiserver
}

delete_node() {
  node=$1
  await "cannot delete the Node $node" 'kube --request-timeout 30s delete node --ignore-not-found --wait=false -- "$node"' false :
}

# pull_image IMAGE SNAPSHOTTER MIRRORS: crictl has containerd's credentials, ctr only its mirrors.
pull_image() (
  if containerd_ctl images ls --quiet | grep -qxF "$1"; then exit; fi
  use_proxy
  if [ -x "$bin_dir/crictl" ]; then
    "$bin_dir/crictl" --runtime-endpoint "unix://$containerd_socket" pull "$1"
  else
    containerd_ctl images pull --local --snapshotter "$2" --hosts-dir "$3" "$1"
  fi >/dev/null 2>"$scratch/pull" || fail "cannot pull $1: $(tail -n 3 "$scratch/pull")"
)

# keep_snapshot PATH RECORD: removes the old record first, so it never describes the wrong snapshot.
keep_snapshot() {
  save_snapshot "$1.new"
  rm -f "$2"
  mv -f "$1.new" "$1"
}

# await_kubelet NODE VERSION: until the new kubelet reports, the Node shows the old one's status.
await_kubelet() {
  node=$1 version=$2
  await "$node did not report kubelet $version" \
    'node_field "$node" .status.nodeInfo.kubeletVersion | grep -E "^$version([-+]|\$)" || { sleep 0.5 && false; }' false :
  await_ready "$node"
}

# are_steady POD...: whether they are healthy, and have had the same pids for 30 seconds.
are_steady() {
  for pod; do pod_pids "$pod" || true; done >"$scratch/now"
  [ "$(digest "$scratch/now")" = "$(digest "$scratch/pids")" ] || mv "$scratch/now" "$scratch/pids"
  [ $(($(date +%s) - $(stat -c %Y "$scratch/pids"))) -ge 30 ] || { sleep 1 && return 1; }
  for pod; do is_healthy "$pod" || return; done
}

await_steady_pods() {
  pods=$*
  await "the control plane's pods did not stabilize" 'are_steady $pods' false 'journal kubelet'
}

# await_new_boot NODE EARLIER-BOOT-ID
await_new_boot() {
  node=$1 earlier=$2
  await "the kubelet of $node did not report after the reboot" \
    'node_field "$node" .status.nodeInfo.bootID | grep -vxF "$earlier" || { sleep 0.5 && false; }' false :
  await_ready "$node"
}

defragment_etcd() { local_etcd --command-timeout "${health_timeout}s" defrag; }
