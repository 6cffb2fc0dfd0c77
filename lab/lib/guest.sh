# shellcheck shell=bash
# One emulated machine with its own kernel, for what a node may not do: swap, modules, reboots.

GUEST=$LAB_STATE/guest
GUEST_ADDRESS=10.0.2.15
GUEST_GREETING='lab: the guest is up'
: "${LAB_GUEST_PORT:=2277}"

# QEMU holds this lock for as long as it lives.
guest_is_running() { [[ -e $GUEST/running ]] && ! flock --nonblock --shared "$GUEST/running" true; }

guest_has_ended() { ! guest_is_running; }

require_guest() { guest_is_running || die "no guest is running; start one with: lab/lab guest up"; }

create_guest() {
  local key
  mkdir -m 700 "$GUEST"
  cp --sparse=always "$GUEST_DISK/disk" "$GUEST/disk"
  ln -s "$ARTIFACTS" "$GUEST/artifacts"
  mkfifo "$GUEST"/monitor.{in,out}
  for key in id_ed25519 ssh_host_ed25519_key; do ssh-keygen -q -t ed25519 -N '' -C '' -f "$GUEST/$key"; done
  tr -d - < /proc/sys/kernel/random/uuid > "$GUEST/machine-id"
  echo "[127.0.0.1]:$LAB_GUEST_PORT $(< "$GUEST/ssh_host_ed25519_key.pub")" > "$GUEST/known_hosts"
  echo "$LAB_GUEST_PORT" > "$GUEST/port"
  env -C "$GUEST" debugfs -w -f - disk &> "$GUEST/debugfs.log" << END
write ssh_host_ed25519_key /etc/ssh/ssh_host_ed25519_key
write id_ed25519.pub /root/.ssh/authorized_keys
write machine-id /etc/machine-id
END
}

# restrict=on leaves the guest no way out; the forwarded port is the only way in.
power_guest_on() (
  cd "$GUEST" || exit
  ln -s "$GUEST_BUILDS/disk" builds
  detach flock --no-fork running qemu-system-x86_64 -nodefaults -no-user-config -display none -sandbox on \
    -accel tcg -machine q35 -cpu Nehalem,+rdrand -smp "${LAB_GUEST_CPUS:-1}" -m 3G \
    -uuid "$(< /proc/sys/kernel/random/uuid)" -monitor pipe:monitor -serial file:console.log \
    -kernel "$KERNEL/vmlinuz" \
    -append 'root=/dev/nvme0n1 rootwait rw console=ttyS0 quiet mitigations=off nvme_core.io_timeout=600' \
    -drive if=none,id=root,format=raw,cache=unsafe,file=disk -device nvme,id=disks,serial=lab \
    -device nvme-ns,drive=root,nsid=1 \
    -drive if=none,id=builds,format=raw,readonly=on,file=builds -device nvme-ns,drive=builds,nsid=2 \
    -netdev "user,id=net,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:$LAB_GUEST_PORT-$GUEST_ADDRESS:22" \
    -device virtio-net-pci,netdev=net,romfile= &> qemu.log
  wait_until 10 guest_is_running || guest_failed "QEMU did not start"
)

# Sets GUEST_SSH to the words that run a command in the guest.
choose_guest_ssh() {
  GUEST_SSH=(ssh "${SSH_OPTIONS[@]}" -i "$GUEST/id_ed25519" -o GlobalKnownHostsFile="$GUEST/known_hosts"
    -o ConnectTimeout=30 -p "$(< "$GUEST/port")" -- 127.0.0.1)
}

in_guest() { choose_guest_ssh && "${GUEST_SSH[@]}" "$@"; }

guest_boots() { grep -sc "$GUEST_GREETING" "$GUEST/console.log" || true; }

guest_failed() {
  tail -n 30 "$GUEST"/{qemu,console}.log >&2 2> /dev/null || true
  remove_guest
  die "$@"
}

# await_guest EARLIER_BOOTS
await_guest() {
  local deadline=$((SECONDS + 600))
  until [[ $(guest_boots) -gt $1 ]]; do
    guest_is_running || guest_failed "QEMU ended"
    ((SECONDS < deadline)) || guest_failed "the guest did not boot within 10 minutes"
    sleep 0.5
  done
}

remove_guest() {
  if guest_is_running; then
    # Opened for reading too, so that it cannot block if QEMU has just ended.
    echo quit 1<> "$GUEST/monitor.in"
    wait_until 60 guest_has_ended || die "QEMU did not end"
  fi
  rm -rf --one-file-system "$GUEST"
}

lock_guest() {
  mkdir -p "$LAB_STATE"
  exec 9> "$LAB_STATE/guest.lock"
  flock 9
}

print_guest_inventory() {
  local name
  cat << END
all:
  vars:
    ansible_ssh_common_args: -o UserKnownHostsFile=$GUEST/known_hosts
    preflight_skip: [cpus]
END
  RUN=$GUEST print_variables kubeadm
  RUN=$GUEST print_downloads
  echo "    containerd_image_archives:"
  RUN=$GUEST built_images pause coredns busybox etcd kube-{proxy,apiserver,controller-manager,scheduler} | indent 6
  echo "  hosts:"
  echo "    guest: {ansible_host: 127.0.0.1, ansible_port: $LAB_GUEST_PORT, ip: $GUEST_ADDRESS}"
  echo "  children:"
  for name in kube_control_plane etcd kube_node; do group "$name" guest; done
}

guest_up() {
  prepare_guest
  lock_guest
  remove_guest
  create_guest
  power_guest_on
  print_guest_inventory > "$GUEST/inventory.yml"
  await_guest 0
  echo "$GUEST/inventory.yml"
}

guest_down() {
  lock_guest
  remove_guest
}

guest_reboot() {
  local boots
  lock_guest
  require_guest
  boots=$(guest_boots)
  # The connection may end before the answer comes.
  in_guest systemctl reboot < /dev/null 2> /dev/null || true
  await_guest "$boots"
}

guest_ssh() {
  require_guest
  choose_guest_ssh
  exec "${GUEST_SSH[@]}" "$@"
}

# Runs this checkout's lab in the guest, from the host's builds.
guest_lab() {
  require_guest
  tar -C "$CHECKOUT" -c lab | in_guest 'set -e; tar -C /opt --no-same-owner -x; modprobe -a overlay br_netfilter
    mountpoint -q /mnt || mount -o ro /dev/nvme0n2 /mnt'
  guest_ssh "LAB_BUILDS=/mnt /opt/lab/lab ${*@Q}"
}
