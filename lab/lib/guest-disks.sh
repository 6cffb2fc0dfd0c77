# shellcheck shell=bash
# The kernel and disks of the QEMU guest.

build_kernel() {
  local package
  open_suite bookworm "$HOST_KEYRING"
  suite_apt download linux-image-cloud-amd64
  package=$(dpkg-deb --field ./*.deb Depends)
  rm ./*.deb
  suite_apt download "${package%% *}"
  unpack_debs . ./*.deb
  mv boot/vmlinuz-* vmlinuz
  rm -rf apt usr
}

# build_guest_disk ROOTFS KERNEL REPOSITORY ADDRESS GREETING
# A bare node with modules, but no udev or initramfs
build_guest_disk() {
  cp -a "$1/root" root
  configure_root root
  cp -a "$2/lib/modules" root/lib/
  chroot root depmod "$(ls root/lib/modules)"
  cp "$3"/* root/srv/packages/
  install -d -m 700 root/root/.ssh
  echo bare-guest > root/etc/hostname
  echo '/dev/nvme0n1 / ext4 noatime,nobarrier,noinit_itable 0 0' > root/etc/fstab
  printf '%s\n' virtio_pci virtio_net > root/etc/modules-load.d/guest.conf
  # It would wait for udev to announce its device.
  ln -s /dev/null root/etc/systemd/system/serial-getty@.service
  cat > root/etc/systemd/system/guest-network.service << END
[Unit]
Before=network.target
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=ip link set eth0 up
ExecStart=ip address add $4/24 dev eth0
ExecStart=ip route add default via ${4%.*}.2
END
  cat > root/etc/systemd/system/guest-greeting.service << END
[Unit]
After=multi-user.target
[Service]
ExecStart=sh -c "echo '$5' > /dev/console"
END
  ln -s ../guest-{network,greeting}.service root/etc/systemd/system/multi-user.target.wants/
  # Nothing listens there, so a lookup fails at once.
  echo "nameserver $4" > root/etc/resolv.conf
  truncate -s 12G disk
  mkfs.ext4 -q -m 0 -O ^has_journal -E lazy_itable_init=1,root_owner=0:0 -d root disk
  rm -rf --one-file-system root
}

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

# Sets KERNEL, GUEST_DISK and GUEST_BUILDS to folders in the cache, beside those of `prepare`.
# shellcheck disable=SC2034
prepare_guest() {
  prepare
  install_packages qemu-system-x86
  KERNEL=$(cached kernel)
  GUEST_DISK=$(cached guest_disk "$(cached rootfs bookworm "$HOST_KEYRING")" "$KERNEL" "$REPOSITORY" "$GUEST_ADDRESS" "$GUEST_GREETING")
  GUEST_BUILDS=$(cached guest_builds "$DISK" "$REPOSITORY" "$HELPERS" "$ARTIFACTS")
}
