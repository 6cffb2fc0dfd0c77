# shellcheck shell=sh disable=SC2154
# Functions that probes and operations share. Their variables come from `Script::for_node`.

# Changes whenever a file's bytes may have, without reading them.
fingerprint_format=%i.%s.%.9Z
fingerprint() { stat -c "$fingerprint_format" "$1"; }
digest() { hashed=$(sha256sum <"$1") && [ ${#hashed} -gt 64 ] && echo "${hashed%% *}"; }

# A cluster that is being adopted may have it elsewhere.
if [ -x "$bin_dir/kubectl" ]; then kubectl=$bin_dir/kubectl; else kubectl=kubectl; fi

# This node's own API server, with rights that do not depend on any RBAC object.
kube() {
  "$kubectl" --kubeconfig "$config_dir/super-admin.conf" --server "$api_url" \
    --cache-dir "$scratch/kubectl" "$@"
}

# shellcheck disable=SC2034
server_side_apply='apply --server-side --force-conflicts --field-manager bootstrap --validate=false'

etcdctl=$bin_dir/etcdctl
etcd_ctl() {
  "$etcdctl" --cacert "$etcd_cert_dir/ca.crt" --cert "$etcd_cert_dir/healthcheck-client.crt" \
    --key "$etcd_cert_dir/healthcheck-client.key" --dial-timeout 3s "$@"
}
local_etcd() { etcd_ctl --endpoints "$etcd_local_url" "$@"; }

# Listing the members goes through consensus, so an answer proves health. Unlike `endpoint health`,
# it passes a member that is only out of space, which may have to restart with a larger quota.
etcd_members() { etcd_ctl --endpoints "$1" --command-timeout "$2" member list --write-out json; }

# Prints why etcd 3.6 would refuse this member's data. etcdutl can tell from 3.5.18 on, and only reads.
v2store_objection() {
  "$bin_dir/etcdutl" check v2store --data-dir "$etcd_data_dir" >"$scratch/v2" 2>&1 ||
    grep -m 1 -o 'detected custom .*' "$scratch/v2" || grep -q 'unknown command' "$scratch/v2" ||
    { tail -n 1 "$scratch/v2" >&2 && false; }
}

containerd_ctl() {
  [ -S "$containerd_socket" ] &&
    "$bin_dir/ctr" --address "$containerd_socket" --namespace k8s.io --connect-timeout 3s "$@"
}

listening() { ss -Hltn "sport = :$1" | grep -q .; }

# unit_listens UNIT PORT: another process on the port does not count.
unit_listens() {
  ss -Hltnp "sport = :$2" | grep -qF "pid=$(systemctl show --value --property MainPID "$1"),"
}

unit_is_on() { systemctl --quiet is-active "$1" && systemctl --quiet is-enabled "$1"; }
unit_is_off() { ! systemctl --quiet is-active "$1" && ! systemctl --quiet is-enabled "$1"; }

# is_activated PATH DIGEST: whether the file has that content, and has not been written since its
# `activate` command ran.
is_activated() {
  read -r known <"$state_dir/activated$1" && [ "$(fingerprint "$1")" = "$known" ] && [ "$(digest "$1")" = "$2" ]
}

# dial ADDRESS PORT: prints why a TCP connection fails. Prints nothing if bash is missing.
dial() (
  # shellcheck disable=SC2016
  error=$(timeout 5 bash -c ': <"/dev/tcp/$0/$1"' "$1" "$2" 2>&1) || case $? in
    124) echo 'no answer within 5 s' ;;
    1) echo "${error##*: }" ;;
  esac
)

# http_get HOST PORT PATH: whether the whole answer arrives, and is a success. `in_pod` is a command
# that moves the request into a pod's network.
http_get() (
  # shellcheck disable=SC2016,SC2086
  answer=$(timeout 3 ${in_pod:-} bash -c 'exec 3<>"/dev/tcp/$0/$1" &&
    printf "GET %s HTTP/1.0\r\nHost: localhost\r\n\r\n" "$2" >&3 && cat <&3' "$@" 2>&1) || case $?:$answer in
    124:) echo 'no answer' && exit 1 ;;
    124:*) echo 'the response is truncated; check the MTU' && exit 1 ;;
    *) echo "${answer##*: }" && exit 1 ;;
  esac
  case $answer in HTTP/1.[01]\ 2*) ;; *) echo "$answer" | head -n 1 && exit 1 ;; esac
)

# Calls its argument with each link that turns swap on at boot, until that fails.
each_swap_link() {
  for link in /etc/systemd/system/*.wants/* /etc/systemd/system/*.requires/*; do
    case ${link##*/} in
      *.swap | zramswap.service | *zram-config.service | zram-swap.service | dphys-swapfile.service | \
        systemd-swap.service | swapspace.service) "$1" "$link" || return ;;
    esac
  done
}

# Prints containerd's task directories for a static pod, which is named after its node. Any pod can
# take that name, so the namespace must match too. A role's pod can be in any namespace, and is
# recognized by its UID, which has no dashes only for static pods.
pod_tasks() {
  case $1 in
    etcd | kube-apiserver | kube-controller-manager | kube-scheduler) tasks_of "$1-$node_name" ;;
    *) tasks_of "$1-$node_name" 'uid":"[0-9a-f]{32}' ;;
  esac
}

# tasks_of POD [ANNOTATION]: the same for any pod, by default one of kube-system.
tasks_of() {
  annotation=${2:-'namespace":"kube-system'}
  grep -lsF "\"io.kubernetes.cri.sandbox-name\":\"$1\"" \
    "$containerd_state_dir"/io.containerd.runtime.v2.task/k8s.io/*/config.json |
    while read -r spec; do
      grep -qsE "\"io.kubernetes.cri.sandbox-$annotation\"" "$spec" || continue
      pid=
      read -r pid 2>/dev/null <"${spec%/*}/init.pid" || true
      [ ! -d "/proc/${pid:-none}" ] || echo "${spec%/*}"
    done
}

# Prints the pid file of a static pod's container, if it runs. The file is as old as the container.
pod_pid_file() {
  for task in $(pod_tasks "$1"); do
    grep -qsF "\"io.kubernetes.cri.container-name\":\"$1\"" "$task/config.json" || continue
    echo "$task/init.pid"
    return 0
  done
  return 1
}

api_ready() { kube --server "$1" --request-timeout 5s get --raw /readyz; }

# kubelet's HTTP probes carry no credentials. The API server ignores this login, which only keeps
# kubectl from asking for one.
passes_kubelets_probe() {
  grep -qs 'path: /livez' "$manifest_dir/kube-apiserver.yaml" || return 0
  grep -qse --anonymous-auth= -e --authentication-config= "$manifest_dir/kube-apiserver.yaml" || return 0
  "$kubectl" --kubeconfig /dev/null --server "$api_url" --certificate-authority "$cert_dir/ca.crt" \
    --username kubelet --password none --cache-dir "$scratch/kubectl" --request-timeout 5s get --raw /livez ||
    { echo "Error: it rejects kubelet's liveness probe, so kubelet keeps restarting it" >&2 && false; }
}

# The cheap test comes first: a starting control plane has no CPU to spare.
is_healthy() {
  case $1 in
    etcd) listening 2379 && etcd_members "$etcd_local_url" 3s >/dev/null ;;
    kube-apiserver) listening "$api_port" && api_ready "$api_url" && passes_kubelets_probe ;;
    *) pid_file=$(pod_pid_file "$1") && ss -Hltnp | grep -qF "pid=$(cat "$pid_file")," ;;
  esac
}

render_input() { mkdir -p "$scratch/render/patches" && cat >"$scratch/render/$1"; }

# Leaves the manifests in $scratch/manifests. kubeadm would copy proxy variables into them.
render_manifests() (
  mkdir -p "$scratch/manifests" && cd "$scratch/render" || exit
  phase() {
    env -i PATH="$PATH" KUBEADM_INIT_DRYRUN_DIR="$scratch/manifests" \
      "$bin_dir/kubeadm" init phase "$@" --config config.yaml --dry-run >/dev/null
  }
  phase control-plane all || exit
  if [ "$etcd_stacked" = true ]; then phase etcd local || exit; fi
  # kubeadm 1.31 makes a directory of its own for each run.
  find "$scratch/manifests" -mindepth 2 -name '*.yaml' -exec mv -t "$scratch/manifests" {} +
)

say_manifests() {
  for manifest in "$1"/*.yaml; do
    file=${manifest##*/}
    say manifest "${file%.yaml}" "$(encode "$manifest")"
  done
}
