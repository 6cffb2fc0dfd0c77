# shellcheck shell=sh
# What a bug report needs of a node. It reads no key, kubeconfig, configuration or Secret.

# part NAME COMMAND...: prints a line with the name, and what the command prints. It may hang.
part() {
  name=$1
  shift
  say "$name" "$(timeout 10 "$@" 2>&1 | tail -c 1048576 | encode)"
}

# collect NODE
collect() {
  part system.txt sh -c 'uname -a; cat /etc/os-release /proc/uptime /proc/loadavg /proc/meminfo; date -u'
  part disks.txt sh -c 'df -hT -x overlay; df -hi -x overlay'
  part network.txt sh -c 'ip address; ip route; ip -6 route; ss -ltnp'
  part units.txt systemctl list-units --all --no-pager --type service,timer
  part record.json cat /var/lib/bootstrap/record.json
  for unit in containerd kubelet etcd haproxy keepalived 'bootstrap-*'; do
    part "journal-${unit%-\*}.log" journalctl --quiet --unit "$unit" --lines 2000 --output short-iso --no-pager
  done
  for pod in etcd kube-apiserver kube-controller-manager kube-scheduler kube-vip; do
    files=$(pod_log_files $pod "$1" | tail -n 2)
    # shellcheck disable=SC2086
    [ -z "$files" ] || part "pod-$pod.log" tail --lines 1000 $files
  done
}
