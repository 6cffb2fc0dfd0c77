# shellcheck shell=bash
# The guest: a lab beside the lab, whose one node has its own kernel and answers on the host's loopback.

: "${LAB_GUEST_PORT:=2277}"

require_guest() { mountpoint -q "$RUN/netns" || die "no guest is running; start one with: lab/lab guest up"; }

# build_guest_builds DISK REPOSITORY HELPERS ARTIFACTS: a disk that serves as LAB_BUILDS
build_guest_builds() {
  local name size
  mkdir root
  for name in disk repository helpers artifacts; do
    cp -al "$1" "root/$name"
    shift
  done
  size=$(du -sm root | cut -f1)
  mkfs.ext4 -q -m 0 -O ^has_journal -d root disk "$((size + 256))M"
  rm -rf --one-file-system root
}

# The only way in.
forward_guest_port() {
  start_helper forwarder socat "TCP-LISTEN:$LAB_GUEST_PORT,bind=127.0.0.1,reuseaddr,fork" \
    "EXEC:'nsenter --net=$RUN/netns socat - TCP\\:$(address_of guest)\\:22'"
  echo "[127.0.0.1]:$LAB_GUEST_PORT $(< "$RUN/nodes/guest/ssh_host_ed25519_key.pub")" >> "$KNOWN_HOSTS"
}

print_guest_inventory() {
  local name
  cat << END
all:
  vars:
    ansible_ssh_common_args: -o UserKnownHostsFile=$KNOWN_HOSTS
END
  print_variables kubeadm
  print_downloads
  echo "    containerd_image_archives:"
  built_images pause coredns busybox etcd kube-{proxy,apiserver,controller-manager,scheduler} | indent 6
  echo "  hosts:"
  echo "    guest: {ansible_host: 127.0.0.1, ansible_port: $LAB_GUEST_PORT, ip: $(address_of guest)}"
  echo "  children:"
  for name in kube_control_plane etcd kube_node; do group "$name" guest; done
}

guest_up() {
  local builds
  prepare
  install_packages socat
  cached_system_disk bare > /dev/null
  builds=$(cached guest_builds "$DISK" "$REPOSITORY" "$HELPERS" "$ARTIFACTS")
  open_lab
  link_system guest bare
  ln -s "$builds/disk" "$RUN/systems/guest/second-disk"
  create_node guest
  power_on guest
  forward_guest_port
  print_guest_inventory > "$RUN/inventory.yml"
  await_node guest
  echo "$RUN/inventory.yml"
}

# What the host went through meanwhile may be another lab's doing.
guest_down() {
  lock_lab
  rm -f "$RUN/host-boot"
  tear_down
}

guest_reboot() {
  require_guest
  command_reboot guest
}

guest_ssh() {
  require_guest
  command_ssh guest "$@"
}

# Runs this checkout's lab in the guest, from the host's builds.
guest_lab() {
  tar -C "$CHECKOUT" -c lab | (guest_ssh 'set -e; tar -C /opt --no-same-owner -x; modprobe -a overlay br_netfilter loop
    mountpoint -q /mnt || mount -o ro /dev/ubdb /mnt')
  guest_ssh "LAB_BUILDS=/mnt /opt/lab/lab ${*@Q}"
}
