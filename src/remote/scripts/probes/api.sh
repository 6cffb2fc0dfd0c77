# shellcheck shell=sh disable=SC2154
# The probes of the API. Each prints a label, whether kubectl succeeded, its output and its errors.

# Returns once the API server has lost etcd. Without this, every request would time out.
api_has_etcd() { while sleep 2 && kube --request-timeout 10s get --raw /readyz/etcd; do :; done; }

# ask_api LABEL KUBECTL-ARGUMENT...
ask_api() {
  label=$1 succeeded=true
  shift
  output=$(mktemp "$scratch/api.XXXXXX") || return
  kube --request-timeout 60s "$@" >"$output" 2>"$output.errors" || succeeded=false
  printed=$(encode "$output") && errors=$(encode "$output.errors") && say "$label" "$succeeded" "$printed" "$errors"
}

probe_api() { ask_api "$@" --output json; }

keep() { cat >"$scratch/$1"; }

# shellcheck disable=SC2086
dry_run() { probe_api applied $server_side_apply --dry-run=server --filename "$1"; }

# dry_replace LABEL: what the kept object would be without the fields that others have set.
dry_replace() { probe_api "$1" replace --dry-run=server --validate=false --filename "$scratch/$1.json"; }

# Takes a file with one object per line. If the batch fails, reports each object separately.
dry_run_each() {
  together=$(dry_run "$1") || return
  case $together in 'applied	true'*) echo "$together" && return ;; esac
  while IFS= read -r object; do printf %s "$object" >"$1.one" && dry_run "$1.one" || return; done <"$1"
}

probe_daemons() {
  ask_api daemons --namespace "$1" get pods --output 'jsonpath={.kind}{"\n"}{range .items[*]}{.metadata.namespace}{"\t"}{.metadata.ownerReferences[0].kind}{"\t"}{.metadata.ownerReferences[0].name}{"\t"}{.spec.nodeName}{"\t"}{.status.conditions[?(@.type=="Ready")].status}{"\n"}{end}'
}
