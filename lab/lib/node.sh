# shellcheck shell=bash
# The life of a node, seen from the host. Its disk, host key and boot log are in $RUN/nodes/NODE.

# shellcheck disable=SC2034 # for commands.sh
SSH_OPTIONS=(-F /dev/null -l root -o IdentitiesOnly=yes -o BatchMode=yes -o LogLevel=ERROR
  -o StrictHostKeyChecking=yes -o UserKnownHostsFile=/dev/null -o KexAlgorithms=curve25519-sha256)

require_node() {
  require_lab
  address_of "$1" > /dev/null
  [[ -d $RUN/nodes/$1 ]] || die "this lab has no node $1; add it with: lab/lab add $1"
}

# Gives the node a bare disk and a new host key.
create_node() {
  local folder=$RUN/nodes/$1 address
  address=$(address_of "$1")
  [[ $1 != vip ]] || die "vip is an address, not a node"
  rm -rf "$folder"
  mkdir -p "$folder"
  cp --sparse=always "$(builds_of "$1")/bare-disk" "$folder/disk"
  ssh-keygen -q -t ed25519 -N '' -C '' -f "$folder/ssh_host_ed25519_key"
  touch "$folder/first-boot"
  sed -i "/^$1,/d" "$KNOWN_HOSTS"
  echo "$1,$address $(cut -d' ' -f1,2 "$folder/ssh_host_ed25519_key.pub")" >> "$KNOWN_HOSTS"
}

power_on() {
  local stage=attach
  ! has_own_kernel "$1" || stage=kernel
  create_node_cgroups "$1"
  detach env -i -C / PATH=/usr/sbin:/usr/bin:/sbin:/bin LAB_STATE="$LAB_STATE" \
    LAB_HOST_MOUNTS="$(readlink /proc/self/ns/mnt)" \
    unshare --mount --propagation private --net --uts --ipc --pid --fork --kill-child \
    bash "$LAB_SOURCE/boot" "$stage" "$1" &> "$RUN/nodes/$1/boot.log"
}

# Whether sshd answers. No login, so that a test may have changed who can log in.
node_answers() { [[ $(on_bridge ssh-keyscan -T 5 -t ed25519 "$(address_of "$1")" 2> /dev/null) ]]; }

await_node() {
  wait_until 300 node_answers "$1" && return
  cat "$RUN/nodes/$1/boot.log" >&2
  die "sshd on $1 did not answer within 5 minutes"
}

disk_is_free() { [[ ! $(losetup --associated "$RUN/nodes/$1/disk") ]]; }

# The link goes first, so that the neighbours hear no FIN, RST or VRRP goodbye.
power_off() {
  unplug "$1"
  end_processes "$1"
  wait_until 30 disk_is_free "$1" || die "the disk of $1 is still in use"
}

end_processes() {
  wait_until 30 try_to_empty_cgroup "$1" || die "the processes of $1 did not end"
  remove_cgroups "$1"
}

# start_helper NAME COMMAND…: a server that ends with the lab. Its log is $RUN/helpers/NAME.
start_helper() (
  mkdir -p "$RUN/helpers"
  exec &> "$RUN/helpers/$1"
  create_node_cgroups "$1"
  join_node_cgroups "$1"
  detach "${@:2}"
)
