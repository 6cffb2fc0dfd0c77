# `await` evaluates quoted commands later, which shellcheck cannot follow.
# shellcheck shell=sh disable=SC2154,SC2016,SC2034
# The network check. Requests use the node's own tools, inside a pod's network namespace.

stop_probes() { kube --namespace kube-system delete pods,services,configmaps --selector "$1" --wait="$2" >/dev/null; }

list_probes() {
  kube --namespace kube-system get pods --selector "$selector" --output \
    'jsonpath={range .items[*]}pod{"\t"}{.spec.nodeName}{"\t"}{.status.phase}{"\t"}{.status.podIPs[*].ip}{"\n"}{end}'
}

explain_probes() {
  list_probes | grep -v '	Running	' | head -n 5 | while read -r _ node _; do
    pod=$(kube --namespace kube-system get pods --selector "$selector" --field-selector "spec.nodeName=$node" --output name)
    echo "on $node:"
    kube --namespace kube-system events --for "$pod" --no-headers | tail -n 2
  done
}

# start_probes SELECTOR: takes the objects, and prints their addresses.
start_probes() {
  selector=$1
  cat >"$scratch/probes.json"
  stop_probes "$selector" true
  apply_objects <"$scratch/probes.json"
  await "the network check's pods did not start" \
    'list_probes >"$scratch/probes" && ! grep -qv "	Running	" "$scratch/probes" || { sleep 0.25 && false; }' false explain_probes
  cat "$scratch/probes"
  kube --namespace kube-system get services --selector "$selector" --output 'jsonpath=service{"\t"}{.items[0].spec.clusterIPs[*]}'
}

enter_probe() {
  task=$(tasks_of "$1" | while read -r task; do
    ! grep -qF '"io.kubernetes.cri.container-name":"probe"' "$task/config.json" || echo "$task"
  done | head -n 1)
  [ -n "$task" ] || fail "the network check's pod is not running on this node"
  pid=$(cat "$task/init.pid")
  in_pod="nsenter --target $pid --net"
}

# Uses the pod's resolv.conf, in a private mount of /etc.
# shellcheck disable=SC2086
resolves() {
  found=$($in_pod unshare --mount sh -c 'mount -t tmpfs etc /etc && cat >/etc/resolv.conf &&
    RES_OPTIONS="timeout:1 attempts:1" getent -s dns ahosts "$0"' "$1." <"/proc/$pid/root/etc/resolv.conf") ||
    fail "$1 does not resolve through $(sed -n 's/^nameserver //p' "/proc/$pid/root/etc/resolv.conf" | head -n 1)"
  echo "$found" | grep -qF "$2 " || fail "$1 does not resolve to $2"
}

# try WHAT COMMAND...: a network may need a moment to settle.
try() {
  (
    what=$1
    shift
    deadline=$(($(date +%s) + (health_timeout < 60 ? health_timeout : 60)))
    until cause=$("$@" 2>&1); do
      [ "$(date +%s)" -lt "$deadline" ] || { say failed "$what" "$(echo "$cause" | tail -n 1)" && exit; }
      sleep 0.25
    done
    say passed "$what"
  ) &
}
