# shellcheck shell=bash
# What the benchmarks are measured against: kubeadm by hand, with no more than each node needs.

# by_hand NODE COMMAND: runs it among the functions of node/by-hand.sh
by_hand() {
  local other address routes=''
  for other in "${NODES[@]}" w3; do
    address=$(address_of "$other")
    [[ $other == "$1" ]] || routes+="route add 10.233.$((64 + ${address##*.})).0/24 via $address"$'\n'
  done
  address=$(address_of "$1")
  lab ssh "$1" "set -eu; name=$1 address=$address endpoint=$(address_of vip):8443 number=$((64 + ${address##*.})) routes='$routes'
$(< "$LAB_SOURCE/node/by-hand.sh")
$2" &>> "$RESULTS/by-hand-$1.log" || die "kubeadm by hand failed; see $RESULTS/by-hand-$1.log"
}

prepare_by_hand() {
  local server servers=() balance=:
  local files=(versions kubeadm kubelet runc {containerd,cni-plugins}.tar.gz images/{pause,kube-proxy,coredns,busybox}.tar)
  if [[ $1 == cp* ]]; then
    files+=(kubectl images/{etcd,kube-{apiserver,controller-manager,scheduler}}.tar)
    for server in "${CONTROL_PLANE[@]}"; do servers+=("$(address_of "$server")"); done
    balance="balance $(address_of vip) ${servers[*]}"
  fi
  tar -C "${PACKED:-$RUN/artifacts}" -c "${files[@]}" | lab ssh "$1" "mkdir /root/artifacts && cd /root/artifacts && tar -x
    ${PACKED:+for file in kube* runc versions images/*; do gzip -dc < \$file > plain && mv plain \$file; done}"
  by_hand "$1" "prepare_for_kubeadm; $balance"
}

# together FUNCTION NODE…
together() {
  local node jobs=()
  for node in "${@:2}"; do
    "$1" "$node" & jobs+=($!)
  done
  wait_for_jobs "${jobs[@]}"
}

# join_by_hand NODE [OPTION…], after new_token
join_by_hand() { by_hand "$1" "$JOIN --ignore-preflight-errors all ${*:2}"; }
new_token() { JOIN=$(lab ssh cp1 kubeadm token create --print-join-command); }

await_ready_nodes() { by_hand cp1 "kubectl wait --for condition=Ready --timeout 5m nodes $*"; }

# Both print the seconds until the nodes were Ready.
cluster_by_hand() {
  local start=$EPOCHREALTIME node key
  together prepare_by_hand "${NODES[@]}"
  by_hand cp1 init_as_kubeadm
  key=$(grep -A1 'Using certificate key' "$RESULTS/by-hand-cp1.log" | tail -n 1)
  new_token
  for node in "${CONTROL_PLANE[@]:1}"; do join_by_hand "$node" --control-plane --certificate-key "$key"; done
  together join_by_hand "${WORKERS[@]}"
  await_ready_nodes "${NODES[@]}"
  seconds_since "$start"
}

# stage_by_hand NODE: the binaries and images in NEWER that the node needs
stage_by_hand() {
  local files=(kubeadm kubelet images/{pause,kube-proxy}.tar)
  [[ $1 != cp* ]] || files+=(kubectl images/kube-{apiserver,controller-manager,scheduler}.tar)
  tar -C "$NEWER" -c "${files[@]}" | lab ssh "$1" 'mkdir /root/newer && tar -C /root/newer -x'
  by_hand "$1" stage_upgrade
}

configure_worker_by_hand() { by_hand "$1" "kubeadm upgrade node $UPGRADE_OPTIONS"; }

# As kubeadm's manual says, but with all files staged at once. Prints the seconds that it took.
upgrade_by_hand() {
  # The lab's CoreDNS is too old for kubeadm's Corefile.
  local UPGRADE_OPTIONS='--ignore-preflight-errors all --skip-phases addon/coredns'
  local start=$EPOCHREALTIME version node
  version=v$(sed -n 's/kube_version: //p' "$NEWER/versions")
  together stage_by_hand "${NODES[@]}"
  by_hand cp1 "kubeadm upgrade apply --yes $version $UPGRADE_OPTIONS"
  for node in "${CONTROL_PLANE[@]:1}"; do by_hand "$node" "kubeadm upgrade node $UPGRADE_OPTIONS"; done
  together configure_worker_by_hand "${WORKERS[@]}"
  for node in "${NODES[@]}"; do
    by_hand cp1 "insist kubectl drain $node --ignore-daemonsets --delete-emptydir-data"
    by_hand "$node" upgrade_kubelet
    by_hand cp1 "return_to_service $node $version"
  done
  by_hand cp1 "insist kubectl --namespace kube-system rollout status daemonset/kube-proxy"
  seconds_since "$start"
}

worker_by_hand() {
  local start=$EPOCHREALTIME
  prepare_by_hand "$1"
  new_token
  join_by_hand "$1"
  await_ready_nodes "$1"
  seconds_since "$start"
}
