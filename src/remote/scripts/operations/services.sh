# `await` evaluates quoted commands later, which shellcheck cannot follow.
# shellcheck shell=sh disable=SC2154,SC2016,SC2034
# systemd units and static pods: restarts, and waits that report why they failed.

# await WHAT CHECK HOPELESS EXPLAIN: the last three are commands. Polls CHECK until it succeeds,
# HOPELESS does, or the time is up.
await() { await_for "$health_timeout" "$@"; }

await_for() {
  seconds=$1
  shift
  deadline=$(($(date +%s) + seconds)) tries=0
  until (eval "$2") >"$scratch/check" 2>&1; do
    if (eval "$3") >/dev/null 2>&1; then
      echo "$1: it keeps failing" >&2
    elif [ "$(date +%s)" -ge "$deadline" ]; then
      echo "$1: timed out after $seconds s" >&2
    else
      # A slow component is usually still starting, and needs the CPU more than the check does.
      if [ $((tries += 1)) -le 6 ]; then sleep 0.15; else sleep 0.5; fi
      continue
    fi
    { tail -n 10 "$scratch/check" && eval "$4"; } 2>&1 | cut -c1-400 >&2
    exit 1
  done
}

journal() {
  echo "The journal of $1 ends with:"
  journalctl --sync
  journalctl --unit "$1" --lines 20 --output cat --no-pager
}

# Either way systemd reads the definitions again. For a package's unit, `enable` has it do so three times.
enable_service() {
  if [ "$(systemctl is-enabled "$1" 2>/dev/null)" = enabled ]; then systemctl daemon-reload; else systemctl --quiet enable "$1"; fi
}

# On cgroup v1, systemd can move a container that is just starting out of its devices cgroup, where
# runc looks for its processes. A containerd that starts would take it for dead, and end its pod.
rejoin_device_cgroups() {
  for task in "$containerd_state_dir"/io.containerd.runtime.v2.task/k8s.io/*; do
    pid=$(cat "$task/init.pid") || continue
    own=$(sed -n 's/^[0-9]*:pids://p' "/proc/$pid/cgroup") || continue
    case $own in *"${task##*/}.scope") echo "$pid" >"/sys/fs/cgroup/devices$own/cgroup.procs" || true ;; esac
  done
} 2>/dev/null

restart_service() {
  [ "$1" != containerd ] || rejoin_device_cgroups
  systemctl reset-failed "$1" 2>/dev/null || true
  systemctl restart "$1" 2>/dev/null || fail "$1 failed to start. $(journal "$1")"
}

reload_service() { systemctl reload-or-restart "$1" 2>/dev/null || fail "$1 failed to reload. $(journal "$1")"; }

retire_service() { if systemctl cat "$1" >/dev/null 2>&1; then systemctl --quiet disable --now "$1"; fi; }

unit_value() { systemctl show --value --property "$2" "$1"; }

# unit_is_hopeless UNIT RESTARTS-BEFORE
unit_is_hopeless() {
  [ "$(unit_value "$1" NRestarts)" -ge $(($2 + 2)) ] || systemctl --quiet is-failed "$1"
}

# Runs a check twice, a moment apart, on the same process.
stays() {
  before=$(eval "$1") && eval "$2" && sleep 1 && eval "$2" && [ "$(eval "$1")" = "$before" ]
}

# await_service UNIT CHECK SETTLE
await_service() {
  unit=$1 check="systemctl --quiet is-active \"\$unit\" && { $2
}"
  if "$3"; then test='stays "unit_value $unit InvocationID" "$check"'; else test=$check; fi
  await "$unit did not come up" "$test" "unit_is_hopeless $unit $(unit_value "$unit" NRestarts)" "journal $unit"
}

# A kubelet that has not reached the API since it started ignores a removed manifest. Then the
# pod is ended here, and kubelet is restarted so that it forgets it.
stop_pod() {
  rm -f "$manifest_dir/$1.yaml"
  # kubelet gives a running container 30 seconds to end.
  if pod_pid_file "$1" >/dev/null; then patience=50; else patience=15; fi
  if (await_for "$patience" "" "! pod_pids $1" false :) 2>/dev/null; then
    await_cleanup "$1"
    return
  fi
  systemctl stop kubelet
  pod_pids "$1" | xargs -r kill 2>/dev/null || true
  (await_for 30 "" "! pod_pids $1" false :) 2>/dev/null || pod_pids "$1" | xargs -r kill -KILL || true
  systemctl start kubelet
  await "$1 did not stop" "! pod_pids $1" false "journal kubelet"
}

# stop_api_server iptables|ip6tables BALANCERS: without a shutdown delay, which kubeadm does not set,
# a server fails the connections that it has just accepted. So the load balancers' new ones are
# refused first, and haproxy takes them elsewhere. systemd deletes the rule even if the run is killed.
stop_api_server() {
  rule="INPUT --source $2 --protocol tcp --dport $api_port --syn --jump REJECT --reject-with tcp-reset"
  if pid_file=$(pod_pid_file kube-apiserver) &&
    ! grep -qs -e --shutdown-delay-duration "/proc/$(cat "$pid_file")/cmdline" &&
    systemd-run --quiet --collect --unit bootstrap-api-drain --property "ExecStartPre=$1 --wait --insert $rule" \
      --property "ExecStopPost=$1 --wait --delete $rule" sleep 60; then
    sleep 1
  fi
  stop_pod kube-apiserver
  systemctl stop bootstrap-api-drain 2>/dev/null || true
}

# A manifest that arrives before kubelet has cleaned up after the last one waits 10 to 15 seconds.
await_cleanup() {
  pod=$1
  (await_for 6 "" '! ls -d "$kubelet_root"/pods/*/containers/"$pod"' false :) 2>/dev/null || true
}

# kubelet calls the API server before it starts etcd's pod, and without etcd that call takes 34
# seconds to fail. Killing the connection ends the wait, on kernels that support it.
free_kubelet() {
  [ -e "$manifest_dir/etcd.yaml" ] && ! pod_pid_file etcd || return 0
  ss -Htnp state established "dport = :$api_port" | grep -F '"kubelet"' | while read -r _ _ own _; do
    ss --kill --tcp src "$own" dport = ":$api_port" || true
  done
} >/dev/null 2>&1

pod_pids() { pod_tasks "$1" | while read -r task; do cat "$task/init.pid" && echo; done | grep .; }

# The logs of a static pod's containers since the wait began, oldest first. An empty one belongs
# to a container that is only being created.
pod_logs() {
  find /var/log/pods -path "*/kube-system_$1-${node_name}_*/$1/*.log" -newer "$scratch/began" \
    -size +0 -printf '%T@ %p\n' 2>/dev/null | sort -n | cut -d' ' -f2-
}

pod_is_hopeless() { [ "$(pod_logs "$1" | wc -l)" -ge 2 ] && ! pod_pid_file "$1"; }

# A container that never ran has no log, and then kubelet knows why.
explain_pod() {
  touch -d '-10 min' "$scratch/began"
  log=$(pod_logs "$1" | tail -n 1)
  [ -n "$log" ] || { journal kubelet && return; }
  echo "The log of $1 ends with:"
  # Programs follow a usage error with their whole manual, which is indented.
  cut -d' ' -f4- "$log" | grep -vE '^(\s|$)' >"$scratch/log"
  if [ "$(wc -l <"$scratch/log")" -gt 20 ]; then head -n 3 "$scratch/log" && echo ...; fi
  tail -n 20 "$scratch/log"
}

await_healthy() {
  touch "$scratch/began"
  if [ "$1" = etcd ] && [ "$etcd_stacked" = false ]; then
    await "etcd did not become healthy" "is_healthy etcd" "unit_is_hopeless etcd $(unit_value etcd NRestarts)" "journal etcd; explain_peers"
  else
    await "$1 did not become healthy" "[ $1 != etcd ] || free_kubelet; is_healthy $1" "pod_is_hopeless $1" \
      "explain_pod $1; [ $1 != etcd ] || explain_peers"
  fi
}

# await_pod NAME CHECK
await_pod() {
  touch "$scratch/began"
  pod=$1 check=$2
  await "$pod did not come up" 'stays "pod_pid_file $pod" "$check"' "pod_is_hopeless $pod" "explain_pod $pod"
}

# keep_manifests INPUT-DIGEST: the digest is written last, so that it never marks a partial set.
keep_manifests() {
  render_manifests
  rm -rf "$state_dir/manifests"
  for manifest in "$scratch"/manifests/*.yaml; do write_file "$state_dir/manifests/${manifest##*/}" 600 <"$manifest"; done
  echo "$1" | write_file "$state_dir/manifests/input" 600
  say_manifests "$state_dir/manifests"
}
