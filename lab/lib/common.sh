# shellcheck shell=bash
# Settings and small helpers that every other file uses.

LAB_CACHE=$(realpath -m "${LAB_CACHE:-/var/cache/bootstrap-lab}")
: "${LAB_KUBE_VERSION:=1.34.3}"
: "${LAB_DEBIAN_MIRROR:=http://deb.debian.org/debian}"

# shellcheck disable=SC2034 # for the other files
use_state() {
  LAB_STATE=$(realpath -m "$1")
  # Teardown deletes this directory whole, so it is never one that the user named.
  RUN=$LAB_STATE/run
  KNOWN_HOSTS=$RUN/etc-ssh/ssh_known_hosts
}
use_state "${LAB_STATE:-/var/lib/bootstrap-lab}"

lab() { "$LAB_SOURCE/lab" "$@"; }

say() { echo "lab: $*" >&2; }

die() {
  say "$@"
  exit 1
}

# wait_until SECONDS COMMAND…
wait_until() {
  local deadline=$((SECONDS + $1))
  until "${@:2}"; do
    ((SECONDS < deadline)) || return 1
    sleep 0.1
  done
}

# Waits for every given job before it reports a failure, so that none is left behind.
wait_for_jobs() {
  local job status=0
  for job; do wait "$job" || status=1; done
  return "$status"
}

sha256() { sha256sum | cut -c1-64; }

require_lab() {
  mountpoint -q "$RUN/netns" || die "no lab is running; start one with: lab/lab up SHAPE"
}

has_own_kernel() { [[ -d $RUN/systems/$1 ]]; }

# Prints the directory with a node's bare disk, and its repository or its kernel.
builds_of() {
  if has_own_kernel "$1"; then
    echo "$RUN/systems/$1"
  elif grep -qsx "$1" "$RUN/trixie/nodes"; then
    echo "$RUN/trixie"
  else
    echo "$RUN"
  fi
}

# Starts a command that outlives the caller, without the caller's pipes and locks.
detach() (
  local descriptor
  for descriptor in "/proc/$BASHPID/fd"/*; do
    descriptor=${descriptor##*/}
    ((descriptor <= 2)) || exec {descriptor}>&-
  done
  exec setsid --fork "$@" < /dev/null
)

install_packages() {
  local package missing=()
  command -v apt-get > /dev/null || die "the lab needs a Debian or Ubuntu host, with apt-get"
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2> /dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  say "installing ${missing[*]}"
  "${apt[@]}" update >&2 || say "some package lists could not be updated"
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" < /dev/null >&2
}
