# `await` evaluates quoted commands later, which shellcheck cannot follow.
# shellcheck shell=sh disable=SC2154,SC2016,SC2034
# Objects and nodes, through this node's API server.

require_api_servers() {
  for url; do
    await_for 20 "the API server at $url is down, so this one is left running" "api_ready \"\$url\"" false :
  done
}

await_endpoint() {
  await "the API does not answer at $endpoint_url" "api_ready \"\$endpoint_url\"" false \
    "echo Check the load balancer, and that this node can reach it."
}

prepare_joins() { "$bin_dir/kubeadm" init phase bootstrap-token --config "$1" --skip-token-print; }

# shellcheck disable=SC2086
apply_objects() { kube --request-timeout 60s $server_side_apply --filename -; }

delete_objects() { kube --request-timeout 60s delete --ignore-not-found --wait=false --filename -; }

explain_workload() {
  selector=$(kube --namespace "$1" get "$2/$3" --output \
    'go-template={{range $k, $v := .spec.selector.matchLabels}}{{$k}}={{$v}},{{end}}')
  kube --namespace "$1" get pods --selector "${selector%,}" --output wide
  kube --namespace "$1" logs --selector "${selector%,}" --tail 5 --prefix --ignore-errors
}

# await_rollout NAMESPACE KIND NAME
await_rollout() {
  kube --namespace "$1" rollout status "$2/$3" --timeout "${health_timeout}s" 2>&1 ||
    fail "$2 $3 does not become ready within $health_timeout s
$(explain_workload "$@" 2>&1 | cut -c1-400)"
}

# An object that somebody else changed or deleted meanwhile needs no rewriting.
rewrite_objects() {
  for resource; do
    (umask 077 && kube get "$resource" --all-namespaces --output json >"$scratch/objects")
    grep -q '"uid"' "$scratch/objects" || continue
    kube replace --validate=false --filename "$scratch/objects" >/dev/null 2>"$scratch/errors" && continue
    ! grep -vE '^Error from server \((Conflict|NotFound)\)|^Warning:' "$scratch/errors" >&2 || fail "not all $resource were rewritten"
  done
}

# A kubelet registers moments after it starts.
patch_node() {
  node=$1 patch=$2
  await "$node does not register; see the journal of its kubelet" \
    'kube --request-timeout 30s patch node "$node" --type merge --patch "$patch" || { sleep 0.5 && false; }' \
    '! grep -qE "NotFound|refused|imeout|ServiceUnavailable" "$scratch/check"' :
}

# kubectl reads the list and writes it back, which can collide with the node controller.
edit_taints() {
  for _ in 1 2 3 4 5; do kube taint node "$@" 2>"$scratch/errors" && return; done
  grep -qE 'taint .* not found' "$scratch/errors" || fail "$(cat "$scratch/errors")"
}
add_taints() { edit_taints --overwrite -- "$@"; }
remove_taint() { edit_taints -- "$1" "$2-"; }

await_ready() {
  node=$1
  await "$node does not become Ready" \
    'kube wait --for condition=Ready --timeout 5s "node/$node" || { sleep 0.5 && false; }' false \
    'kube get node "$node" --output "jsonpath={range .status.conditions[*]}{.type}={.status}: {.message}{\"\n\"}{end}"'
}
