# shellcheck shell=sh disable=SC2154
# Preflight probes for a new machine. Prints tab-separated lines, and changes nothing.

# Takes the directories that will hold data.
examine() {
  say memory "$(sed -n 's/^MemTotal: *\([0-9]*\).*/\1/p' /proc/meminfo)"
  say cpus "$(nproc)"
  for dir; do
    existing=$dir
    until [ -d "$existing/" ]; do existing=${existing%/*}; done
    say free "$dir" "$(stat -f -c '%a %S' "$existing/")"
  done

  if [ -f /sys/fs/cgroup/cgroup.controllers ]; then
    say cgroups 2 "$(cat /sys/fs/cgroup/cgroup.controllers)"
  else
    say cgroups 1 "$(cd /sys/fs/cgroup && echo *)"
  fi
  grep -qw overlay /proc/filesystems || loadable overlay
  [ -d /proc/sys/net/bridge ] || loadable br_netfilter
  [ -e /proc/net/ip_vs ] || loadable ip_vs

  for program in /usr/bin/dockerd /usr/sbin/dockerd /usr/local/bin/dockerd /snap/bin/docker \
    /usr/bin/crio /usr/local/bin/crio /usr/bin/containerd /usr/sbin/containerd; do
    [ ! -x $program ] || say runtime $program
  done
}

# Takes an ss port filter. `ss -p` scans the open files of every process, so try without it first.
listeners() {
  [ -n "$(ss -Hltn "$1")" ] || return 0
  ss -Hltnp "$1" | while read -r _ _ _ address _ users; do
    program=${users#*\"}
    say listener "${address##*:}" "${program%%\"*}"
  done
}

loadable() { modprobe --dry-run "$1" >/dev/null 2>&1 || say no-module "$1"; }

name_servers() {
  sed -nE 's/^nameserver\s+([^[:space:]#;%]+).*/nameserver\t\1/p' "$@" 2>/dev/null
}

# A busy machine may miss the first deadline. Each line is short enough to be written in one piece.
try_port() {
  {
    cause=$(dial "$1" "$2")
    case $cause in 'no answer'*) cause=$(dial "$1" "$2") ;; esac
    say dial "$1" "$2" "$cause"
  } &
}
