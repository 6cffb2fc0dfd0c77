# `await` evaluates quoted commands later, which shellcheck cannot follow.
# shellcheck shell=sh disable=SC2154,SC2016,SC2034
# The steps of a switch from one CNI to another.

old_pod=bootstrap.k8s/old-network

label_nodes() { kube label nodes --all --overwrite "$1" >/dev/null; }

# pods_of NAMESPACE DAEMONSET
pods_of() {
  kube --namespace "$1" get pods --output \
    'jsonpath={range .items[*]}{.metadata.ownerReferences[0].name} on {.spec.nodeName}{"\n"}{end}' >"$scratch/pods" &&
    { grep "^$2 on " "$scratch/pods" || true; }
}

await_no_pods() {
  namespace=$1 name=$2
  await "the pods of $name did not stop" 'left=$(pods_of "$namespace" "$name") && echo "$left" && [ -z "$left" ]' false :
}

# A hostNetwork sandbox has no network namespace in its spec.
pod_network_sandboxes() {
  grep -lsF '"io.kubernetes.cri.container-type":"sandbox"' \
    "$containerd_state_dir"/io.containerd.runtime.v2.task/k8s.io/*/config.json |
    while read -r spec; do
      ! grep -qsF '"type":"network"' "$spec" || basename "${spec%/*}"
    done
}

# Services still point to the old pods' addresses for a while, so host-local IPAM must go on after
# the last address that it gave out.
save_last_ips() {
  mkdir "$scratch/marks"
  for mark in /var/lib/cni/networks/*/last_reserved_ip.*; do [ ! -f "$mark" ] || cp "$mark" "$scratch/marks"; done
}

# restore_last_ips NETWORK
restore_last_ips() { mkdir -p "/var/lib/cni/networks/$1" && cp -R "$scratch/marks/." "/var/lib/cni/networks/$1"; }

note_old_sandboxes() { pod_network_sandboxes >"$state_dir/old-sandboxes"; }

await_network_config() {
  name=$1
  await "$name has not written its CNI config on this node" 'ls "$cni_config_dir"/*"$name"*.conf*' false :
}

# Marks the pods that have an address of the old network, and a controller to replace them.
mark_old_pods() {
  await_for 60 "cannot label the pods of the old CNI" mark_listed_pods false :
}

# It fails for a pod that has ended since the listing, and is then tried again.
mark_listed_pods() {
  kube get pods --all-namespaces --field-selector \
    'spec.hostNetwork=false,status.podIP!=,status.phase!=Succeeded,status.phase!=Failed' --output 'go-template=
    {{- range $pod := .items}}{{range .metadata.ownerReferences}}{{if and .controller (ne .kind "Node")}}
    {"apiVersion":"v1","kind":"Pod","metadata":{"namespace":"{{$pod.metadata.namespace}}","name":"{{$pod.metadata.name}}"}}
    {{- end}}{{end}}{{end}}' >"$scratch/old.json" || return
  [ -s "$scratch/old.json" ] || return 0
  kube label --overwrite --filename "$scratch/old.json" "$old_pod=true" >/dev/null
}

# replace_pods [NAMESPACE SELECTOR]: those of one Service are waited for.
replace_pods() {
  if [ $# = 0 ]; then
    kube delete pods --all-namespaces --selector $old_pod --wait=false
    return
  fi
  namespace=$1 selector=$2
  kube --namespace "$namespace" delete pods --selector "$selector,$old_pod" --wait=false
  await "no new pod with $selector in $namespace became ready" \
    'kube --namespace "$namespace" get pods --selector "$selector,!$old_pod" --output \
      "jsonpath={.items[*].status.conditions[?(@.type==\"Ready\")].status}" | grep -qw True' false \
    'kube --namespace "$namespace" get pods --selector "$selector" --output wide'
}

# kubelet recreates a dead sandbox, so pods without a controller move to the new CNI and survive.
renew_sandboxes() {
  [ -f "$state_dir/old-sandboxes" ] || return 0
  pod_network_sandboxes | { grep -xFf "$state_dir/old-sandboxes" || true; } | while read -r sandbox; do
    containerd_ctl tasks kill --signal KILL "$sandbox" 2>/dev/null || true
  done
  # A pod may take as long as it likes to end, so this wait does not fail.
  deadline=$(($(date +%s) + 60))
  while [ "$(date +%s)" -lt "$deadline" ] &&
    grep -qsFf "$state_dir/old-sandboxes" "$containerd_state_dir"/io.containerd.runtime.v2.task/k8s.io/*/config.json; do
    sleep 0.5
  done
  rm "$state_dir/old-sandboxes"
}
