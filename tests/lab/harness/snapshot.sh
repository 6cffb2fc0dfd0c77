# shellcheck shell=bash

# The kernel cuts names at 15 characters. A child with its parent's name is about to become another
# program, except for haproxy's workers. Only the newest of those counts: one from before a reload
# ends whenever its last connection does. The child of `wrapper` is calico's kube-controllers.
processes() {
  # The pods of the network check end a moment after their apply.
  timeout 60 sh -c 'while pgrep -f "^[^ ]*coredns -conf /etc/probe/" > /dev/null; do sleep 0.2; done'
  { cat /proc/[0-9]*/stat 2> /dev/null || true; } | awk '
    { gsub(/[()]/, "", $2); name[$1] = $2; parent[$1] = $4; start[$1] = $22 }
    END {
      for (pid in name)
        if (name[pid] == "haproxy" && name[parent[pid]] == "haproxy" && start[pid] > newest) {
          newest = start[pid]
          worker = pid
        }
      for (pid in name)
        if (name[pid] ~ /^(systemd|containerd|kubelet|kube-.*|etcd|coredns|haproxy|keepalived|busybox)$/ &&
            name[parent[pid]] != "wrapper" && (name[parent[pid]] != name[pid] || pid == worker))
          printf "process\t%s\tpid %s since %s\n", name[pid], pid, start[pid]
    }'
}

the_rest() {
  local path
  for path in /run/containerd/io.containerd.runtime.v2.task/k8s.io/*; do
    [[ ! -e $path ]] || printf 'container\t%s\trunning\n' "${path##*/}"
  done
  for path in /etc /opt /root /usr/{bin,sbin,local} /var/lib/{bootstrap,dpkg/status} \
    /var/lib/kubelet/{*.yaml,*.env,pki}; do
    [[ ! -e $path ]] || find "$path" -path /root/.kube/cache -prune -o \
      -type d -printf 'folder\t%p\tmode %m\n' -o -printf 'file\t%p\tinode %i changed %C@\n'
  done
  printf 'setting\thostname\t%s\n' "$(uname -n)"
  printf 'setting\tforwarding\t%s\n' "$(cat /proc/sys/net/ipv4/ip_forward)"
  ip -4 route | sed 's/^/setting\troutes\t/'
}
