# shellcheck shell=sh disable=SC2154
# Discovers how a node that another tool set up runs its components, wherever their files are.

main_pid() { systemctl show --value --property MainPID "$1" | grep -vx 0; }

# The value of a flag of a process, in either spelling.
flag_of() { tr '\0' '\n' <"/proc/$1/cmdline" | sed -n "s/^--$2=//p; /^--$2\$/{n;p;}" | tail -n 1; }

# say_version NAME BINARY
say_version() { say version "$1" "$("$2" --version | grep -oE '[0-9]+\.[0-9]+\.[0-9]+' | head -n 1)"; }

sight_kubelet() {
  pid=$(main_pid kubelet) || return 0
  say_version kubelet "/proc/$pid/exe"
  config=$(flag_of "$pid" config)
  say kubelet "$(flag_of "$pid" kubeconfig)" "$(encode "$config")"
  say root "$(flag_of "$pid" root-dir)"
  for manifest in "$manifest_dir"/*.yaml; do
    [ ! -f "$manifest" ] || say manifest "$(basename "$manifest" .yaml)" "$(encode "$manifest")"
  done
  if pid=$(main_pid containerd) && [ -d "$containerd_state_dir/io.containerd.runtime.v2.task/k8s.io" ]; then
    say_version containerd "/proc/$pid/exe"
  fi
  if command -v runc >/dev/null; then say_version runc runc; fi
  # The container runtime reads only the first CNI config.
  for network in "$1"/*; do
    case $network in *.conf | *.conflist | *.json) say network "$network" "$(encode "$network")" && break ;; esac
  done
  if [ -d "$2/io.containerd.metadata.v1.bolt" ]; then say storage; fi
}

sight_etcd_service() {
  pid=$(main_pid etcd) || return 0
  say_version etcd "/proc/$pid/exe"
  say etcd "$(cat "/proc/$pid/environ" "/proc/$pid/cmdline" | encode)"
}

sight_api() {
  admin() { "$kubectl" --kubeconfig "$config_dir/admin.conf" --cache-dir "$scratch/kubectl" --request-timeout 30s "$@"; }
  list() { admin get --output json "$@"; }
  kinds=$(admin get customresourcedefinitions --output name) || return
  calico=$(echo "$kinds" | grep -oE '(ippools|(bgp|felix)configurations|ipamconfigs)\.crd\.projectcalico\.org$' | paste -sd,)
  {
    list nodes && list --namespace kube-system services,configmaps && list --namespace kube-flannel configmaps &&
      list --all-namespaces --show-managed-fields daemonsets,deployments,statefulsets &&
      list --all-namespaces --selector k8s-app=registry replicasets &&
      list --field-selector metadata.name=gatewayclasses.gateway.networking.k8s.io customresourcedefinitions &&
      { [ -z "$calico" ] || list "$calico"; }
  } >"$scratch/api" && say api "$(encode "$scratch/api")"
}

# sight_copy FROM TO
sight_copy() { [ ! -f "$1" ] || say copy "$1" "$2" "$(encode "$1")"; }

# With the node's own kubeadm, wherever that is.
sight_rendering() (
  [ -x "$bin_dir/kubeadm" ] || bin_dir=$(dirname "$(command -v kubeadm)")
  render_manifests 2>/dev/null && say_manifests "$scratch/manifests"
)
