# shellcheck shell=bash
# One function a command.

# One change to a lab at a time.
lock_lab() {
  mkdir -p "$LAB_STATE"
  exec 9> "$LAB_STATE/lock"
  flock 9
}

# Sets HOST_CHANGES. Copes with whatever an interrupted `up` or a restart left.
tear_down() {
  local folder log
  HOST_CHANGES=
  [[ -d $RUN ]] || return 0
  if [[ -e $RUN/cgroups ]]; then
    for folder in "$RUN"/nodes/*; do
      [[ ! -d $folder ]] || power_off "${folder##*/}"
    done
    for log in "$RUN"/helpers/*; do
      [[ ! -f $log ]] || end_processes "${log##*/}"
    done
    remove_cgroups
  fi
  remove_network
  HOST_CHANGES=$(host_changes)
  rm -rf --one-file-system "$RUN"
  [[ ! $HOST_CHANGES ]] || say "the host changed while the lab was up:"$'\n'"$HOST_CHANGES"
}

command_inventory() {
  choose_shape "$1"
  prepare
  ((${#TRIXIE_NODES[@]} == 0)) || prepare_trixie
  print_inventory "$1"
}

# Replaces any running lab with one that has no nodes yet.
open_lab() {
  lock_lab
  tear_down
  mkdir -p "$RUN/etc-ssh"
  mkdir -m 700 "$RUN/nodes"
  record_host
  link_builds
  touch "$KNOWN_HOSTS"
  ssh-keygen -q -t ed25519 -N '' -C lab -f "$RUN/id_ed25519"
  create_lab_cgroups
  create_network
}

command_up() {
  local node
  choose_shape "$1"
  [[ ! ${LAB_IMAGES:-} || -d $LAB_IMAGES ]] || die "LAB_IMAGES is not a directory: $LAB_IMAGES"
  prepare
  ((${#TRIXIE_NODES[@]} == 0)) || prepare_trixie
  if [[ $1 == stock ]]; then
    prepare_upstream
    cached_system_disk cloud > /dev/null
  else
    warn_of_missing_modules
  fi

  open_lab
  ((${#TRIXIE_NODES[@]} == 0)) || link_trixie "${TRIXIE_NODES[@]}"
  if [[ $1 == stock ]]; then
    link_system cp1 cloud
    start_upstream
  fi
  for node in "${NODES[@]}"; do
    create_node "$node"
    power_on "$node"
  done
  print_inventory "$1" > "$RUN/inventory.yml"
  for node in "${NODES[@]}"; do await_node "$node"; done
  say "up: ${NODES[*]}"
  echo "$RUN/inventory.yml"
}

command_down() {
  lock_lab
  tear_down
  [[ ! $HOST_CHANGES ]]
}

command_add() {
  lock_lab
  require_lab
  address_of "$1" > /dev/null
  [[ ! ${2:-} ]] || link_system "$1" "$2"
  power_off "$1"
  create_node "$1"
  power_on "$1"
  await_node "$1"
}

command_kill() {
  lock_lab
  require_node "$1"
  power_off "$1"
}

command_start() {
  lock_lab
  require_node "$1"
  if ! node_is_running "$1"; then
    # A node that halted by itself still has its cgroups.
    power_off "$1"
    power_on "$1"
  fi
  await_node "$1"
}

boot_id() { (command_ssh "$1" cat /proc/sys/kernel/random/boot_id) < /dev/null; }

# has_rebooted NODE EARLIER_BOOT
has_rebooted() {
  local now
  node_answers "$1" && now=$(boot_id "$1" 2> /dev/null) && [[ $now != "$2" ]]
}

command_reboot() {
  local before
  lock_lab
  require_node "$1"
  has_own_kernel "$1" || die "$1 runs on the host's kernel; use kill and start"
  before=$(boot_id "$1")
  # The connection may end before the answer comes.
  (command_ssh "$1" systemctl reboot) < /dev/null 2> /dev/null || true
  wait_until 300 has_rebooted "$1" "$before" || die "$1 did not come back within 5 minutes; see $RUN/nodes/$1/boot.log"
}

command_ssh() {
  require_node "$1"
  exec nsenter --net="$RUN/netns" ssh "${SSH_OPTIONS[@]}" -i "$RUN/id_ed25519" \
    -o GlobalKnownHostsFile="$KNOWN_HOSTS" -o ConnectTimeout=10 -o ServerAliveInterval=5 \
    -o ServerAliveCountMax=6 -- "$(address_of "$1")" "${@:2}"
}

# Each step ends in exec, so COMMAND keeps this pid and gets its signals.
command_exec() {
  require_lab
  local hosts=
  if [[ -d $RUN/upstream ]]; then
    hosts=$RUN/upstream/hosts
    export SSL_CERT_FILE=$RUN/upstream/ca.crt NO_PROXY='*' no_proxy='*'
  fi
  # shellcheck disable=SC2016 # the inner shell expands these
  exec nsenter --net="$RUN/netns" unshare --mount --propagation slave bash -ec '
    mount --no-mtab --bind -o ro "$1" /etc/ssh
    [[ ! $2 ]] || mount --no-mtab --bind -o ro "$2" /etc/hosts
    PATH=$3 && shift 3 && exec -- "$@"' \
    lab "$RUN/etc-ssh" "$hosts" "$CALLER_PATH:$CHECKOUT/target/release" "$@"
}

command_delayed() {
  install_packages vde-wirefilter vdeplug
  command_exec unshare --net --pid --fork --kill-child "$LAB_SOURCE/slow-link" "$RUN/netns" "$SUBNET.2" "$DELAY" "$@"
}

# with_throttle COMMAND…: only the operator's packets leave through the bridge's own interface.
with_throttle() (
  require_lab
  trap 'nsenter --net="$RUN/netns" tc qdisc delete dev br0 root' EXIT
  nsenter --net="$RUN/netns" tc qdisc replace dev br0 root tbf rate 100mbit burst 256k latency 100ms
  ("$@")
)

command_throttled() { with_throttle command_exec "$@"; }

# build_checkout PROFILE [CARGO_OPTION…]: sets BOOTSTRAP_BINARY. Runs as the caller, so that cargo's
# files stay theirs.
build_checkout() {
  PATH+=:${CARGO_HOME:-${HOME:-}/.cargo}/bin
  command -v cargo > /dev/null || die "cargo is not on PATH; install Rust from https://rustup.rs"
  install_packages gcc libc6-dev make cmake
  (cd "$CHECKOUT" && cargo build --profile "$1" --locked --target-dir target "${@:2}")
  export BOOTSTRAP_BINARY=$CHECKOUT/target/${1/#dev/debug}/bootstrap
}

command_demo() {
  local inventory
  build_checkout "${LAB_PROFILE:-release}"
  inventory=$(lab up ha)
  lab exec "$BOOTSTRAP_BINARY" apply -i "$inventory" --yes
  lab ssh cp1 kubectl get nodes
  say "the cluster is running; remove it with: lab/lab down"
}
