# shellcheck shell=sh
# Gathers host facts. Takes the path of the node's record; prints tab-separated lines.
facts() {
  command -v ip >/dev/null || { echo "the ip command is missing; install iproute2" >&2 && exit 1; }
  [ -d /run/systemd/system ] || { echo "it does not run systemd, which is required" >&2 && exit 1; }
  printf 'clock\t%s\n' "$(date +%s)"
  if [ -f /etc/os-release ]; then os_release /etc/os-release; else os_release /usr/lib/os-release; fi
  printf 'machine\t%s\n' "$(uname -nrm)"
  printf 'links\t%s\n' "$(ip -json address show)"
  routes=$(ip -4 -json route show default) || return
  printf 'routes\t-4\t%s\nroutes\t-6\t%s\n' "$routes" "$(ip -6 -json route show default 2>/dev/null)"
  if uses_stub_resolver /etc/resolv.conf; then printf 'stub-resolver\tyes\n'; fi
  identities
  router_advertisements
  features "${1%/*}"
  # In a container, it is the host's. Some shells read a byte at a time, which sysctls do not allow.
  limit=/proc/sys/fs/inotify/max_user_instances
  if [ -w $limit ]; then printf 'inotify\t%s\n' "$(cat $limit)"; fi
  [ -f "$1" ] || { printf 'no-record\t%s\n' "$1" && return; }
  record=$(base64 -w0 "$1") || return
  [ -n "$record" ] || [ ! -s "$1" ] || { echo "base64 produced no output" >&2 && return 1; }
  printf 'record\t%s\n' "$record"
}

# shellcheck source=/dev/null
os_release() (. "$1" && printf 'os\t%s\t%s\t%s\n' "${ID:-linux}" "${VERSION_ID:-}" "${ID_LIKE:-}")

# Built-ins only: the answer reaches a shared ConfigMap even if broken tools then set the node aside.
uses_stub_resolver() {
  [ -f "$1" ] || return
  while read -r key value _ || [ -n "$key" ]; do
    case "$key $value" in 'nameserver 127.0.0.53'*) return 0 ;; esac
  done <"$1"
  return 1
}

identity() { if [ -r "$2" ] && read -r value <"$2"; then printf 'identity\t%s\t%s\n' "$1" "$value"; fi; }

identities() {
  identity 'machine ID' /etc/machine-id
  # Containers share their host's.
  [ -e /run/systemd/container ] || identity 'product UUID' /sys/class/dmi/id/product_uuid
}

router_advertisements() {
  grep -lsx '[12]' /proc/sys/net/ipv6/conf/*/accept_ra | sed -E 's|.*/([^/]*)/accept_ra|feature\taccept-ra:\1|'
  ip -6 route show default proto ra 2>/dev/null | sed -nE 's/.* dev ([^ ]*).*/feature\tra-route:\1/p'
}

feature() { printf 'feature\t%s\n' "$1"; }

# This runs with every plan, so it spawns a process only for software that is installed.
features() {
  [ ! -e /run/ostree-booted ] || feature ostree
  [ ! -e /sys/fs/selinux/enforce ] || [ ! -f /etc/selinux/config ] || feature selinux
  for program in fapolicyd NetworkManager; do ! command -v $program >/dev/null || feature $program; done
  if command -v firewall-cmd >/dev/null && systemctl --quiet is-active firewalld; then feature firewalld; fi
  if command -v ufw >/dev/null && grep -qs ^ENABLED=yes /etc/ufw/ufw.conf; then feature ufw; fi
  [ ! -d /sys/fs/cgroup/systemd ] || [ -f /sys/fs/cgroup/cgroup.controllers ] || feature cgroup-v1
  [ ! -e "$1/extra-cas" ] || feature extra-cas
  [ -e /proc/net/ip_vs ] || modprobe --dry-run ip_vs >/dev/null 2>&1 || feature no-ipvs
}
