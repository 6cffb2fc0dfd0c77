# `await` evaluates quoted commands later, which shellcheck cannot follow.
# shellcheck shell=sh disable=SC2154,SC2016,SC2034
# Objects and nodes, through this node's API server.

# survey_api_servers URL...: which of them are ready.
survey_api_servers() {
  say_process kube-apiserver
  [ -z "$("$kubectl" version --client)" ] || say tool works
  for url; do
    { [ "$(api_ready "$url" 2>/dev/null)" != ok ] || say ready "$url"; } &
  done
  wait
}

await_endpoint() {
  await "the API server is not reachable at $endpoint_url" "api_ready \"\$endpoint_url\"" false \
    "echo Check the load balancer, and that this node can reach it."
}

prepare_joins() { "$bin_dir/kubeadm" init phase bootstrap-token --config "$1" --skip-token-print; }

# A new CRD, or a webhook whose pod has just started, takes a moment to be served. Only the exit
# status decides success; kubectl's error text just ends the retries early.
apply_objects() {
  cat >"$scratch/objects.json"
  await "the API server rejected the objects" \
    'kube --request-timeout 60s $server_side_apply --filename "$scratch/objects.json" >/dev/null' \
    '! grep -qE "no matches for kind|ensure CRDs are installed|failed calling webhook|currently unable to handle" "$scratch/check"' :
}

# Waits briefly for finalizers, but does not fail if one keeps its object.
delete_objects() {
  cat >"$scratch/stale.json"
  kube --request-timeout 60s delete --ignore-not-found --wait=false --filename "$scratch/stale.json" >/dev/null ||
    fail "failed to delete the objects"
  kube wait --for delete --timeout 20s --filename "$scratch/stale.json" >/dev/null 2>&1 || true
}

# patch_object PATCH: takes the object's identity.
patch_object() {
  cat >"$scratch/patched.json"
  kube --request-timeout 60s patch --filename "$scratch/patched.json" --patch "$1" >/dev/null && return
  left=$(kube --request-timeout 60s get --ignore-not-found --output name --filename "$scratch/patched.json") || left=unknown
  [ -z "$left" ] || fail "the API server rejected the patch"
}

# await_condition WHAT CONDITION: takes the object's identity.
await_condition() {
  cat >"$scratch/awaited.json"
  condition=$2
  await "$1 is not $condition" \
    'kube wait --for "condition=$condition" --timeout 5s --filename "$scratch/awaited.json"' false \
    'kube get --filename "$scratch/awaited.json" --output "$conditions"'
}
conditions='jsonpath={range .status.conditions[*]}{.type}={.status}: {.message}{"\n"}{end}'

# A line for each container that holds its pod up: namespace, pod, container and state.
stuck_containers='go-template=
{{- define "state"}}{{with .state.waiting}}{{.reason}}{{with .message}}: {{printf "%q" .}}{{end}}{{end}}
  {{- with .state.terminated}}exited with {{.exitCode}}{{end}}{{if .state.running}}running, but not ready{{end}}{{"\n"}}{{end}}
{{- range $pod := .items}}{{$held := false}}
  {{- range .status.initContainerStatuses}}{{if not (or .ready $held)}}{{$held = true}}
    {{- $pod.metadata.namespace}} {{$pod.metadata.name}} {{.name}} init {{template "state" .}}{{end}}{{end}}
  {{- range .status.containerStatuses}}{{if not (or .ready $held)}}
    {{- $pod.metadata.namespace}} {{$pod.metadata.name}} {{.name}} main {{template "state" .}}{{end}}{{end}}
{{- end}}'

# explain_pods OPTION...: why the pods that kubectl selects so are not ready.
explain_pods() {
  kube --request-timeout 20s get pods "$@" --output "$stuck_containers" | head -n 3 |
    while read -r namespace pod container kind state; do
      if [ "$kind" = init ]; then kind='init container'; else kind=container; fi
      echo "The $kind $container of the pod $namespace/$pod: $state"
      log=$(kube --request-timeout 20s --namespace "$namespace" logs "$pod" --container "$container" --tail 10 2>/dev/null) || log=
      [ -z "$log" ] || printf 'Its log ends with:\n%s\n' "$log"
    done
}

explain_workload() {
  selector=$(kube --namespace "$1" get "$2/$3" --output \
    'go-template={{range $k, $v := .spec.selector.matchLabels}}{{$k}}={{$v}},{{end}}')
  kube --namespace "$1" get pods --selector "${selector%,}" --output wide
  explain_pods --namespace "$1" --selector "${selector%,}"
}

# await_rollout NAMESPACE KIND NAME: one that has moved on to further pods gets more time.
await_rollout() {
  until kube --namespace "$1" rollout status "$2/$3" --timeout "${health_timeout}s" >"$scratch/rollout" 2>&1; do
    [ "$(grep 'out of' "$scratch/rollout" | sort -u | wc -l)" -gt 2 ] ||
      fail "$2 $3 did not become ready within $health_timeout s
$(explain_workload "$@" 2>&1 | cut -c1-400)"
  done
}

list_versions() {
  kube get "$1" --all-namespaces --output \
    'jsonpath={.kind}{"\n"}{range .items[*]}{.metadata.uid}{"\t"}{.metadata.resourceVersion}{"\n"}{end}'
}

# rewrite_objects RESOURCE: prints the objects before, those that were written back, and the objects
# after. Others write too, so kubectl may fail for some; `execute/objects.rs` judges each one.
rewrite_objects() {
  list_versions "$1"
  (umask 077 && kube get "$1" --all-namespaces --output json >"$scratch/objects")
  echo Replaced
  kube replace --validate=false --filename "$scratch/objects" --output 'jsonpath={.metadata.uid}{"\n"}' || true
  list_versions "$1"
}

# A kubelet registers moments after it starts.
patch_node() {
  node=$1 patch=$2
  await "$node did not register; see the journal of its kubelet" \
    'kube --request-timeout 30s patch node "$node" --type merge --patch "$patch" ||
      { kube wait --for create --timeout 5s "node/$node" >/dev/null 2>&1; false; }' \
    '! grep -qE "NotFound|refused|imeout|ServiceUnavailable" "$scratch/check"' :
}

patch_conditions() { kube --request-timeout 30s patch node "$1" --subresource status --patch "$2"; }

# kubectl reads the list and writes it back, which can collide with the node controller.
retry_taints() {
  for _ in 1 2 3 4 5; do (eval "$1") 2>"$scratch/errors" && return; done
  fail "cannot update the taints of $node: $(cat "$scratch/errors")"
}

# add_taints NODE TAINT...
add_taints() {
  node=$1
  shift
  taints=$*
  retry_taints 'kube taint node --overwrite -- "$node" $taints'
}

# remove_taint NODE KEY:EFFECT
remove_taint() {
  node=$1 taint=$2
  retry_taints 'kube taint node -- "$node" "$taint-" || lacks_taint'
}

lacks_taint() {
  present=$(kube get node --output 'jsonpath={.kind}{range .spec.taints[*]} {.key}:{.effect}{end} ' -- "$node") || return
  case $present in *" $taint "*) return 1 ;; Node*) ;; *) return 1 ;; esac
}

await_ready() {
  node=$1
  await "$node did not become Ready" \
    'kube wait --for condition=Ready --timeout 5s "node/$node" || { sleep 0.5 && false; }' false \
    explain_node
}

# A node is not Ready until its CNI pod runs, which is a hostNetwork pod.
explain_node() {
  kube get node "$node" --output "$conditions"
  explain_pods --all-namespaces --field-selector "spec.nodeName=$node,spec.hostNetwork=true,status.phase!=Succeeded"
}

# await_new_tokens PODS-DIRECTORY MARK: until no projected token has the old key's mark.
await_new_tokens() {
  # shellcheck disable=SC2034
  pods=$1 mark=$2
  await "pods still have tokens of the old key" \
    '! grep -rlsF -e "$mark" "$pods"/*/volumes/kubernetes.io~projected | grep .' false :
}
