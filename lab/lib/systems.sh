# shellcheck shell=bash
# The operating systems of nodes with their own kernel.

# build_system_disk SYSTEM ROOTFS KERNEL REPOSITORY RUST_TOOLS
build_system_disk() {
  cp -a "$2/root" root
  configure_root root
  cp -a "$3/lib/modules" root/usr/lib/
  cp "$4"/* root/srv/packages/
  # The host's page cache outlives a power cut, so a barrier would only cost time.
  echo '/dev/ubda / ext4 noatime,nobarrier,noinit_itable 0 0' > root/etc/fstab
  case $1 in
    bare) configure_bare root ;;
    cloud) configure_cloud root "$5" ;;
    firewalld) configure_firewalld root ;;
  esac
  truncate -s 12G disk
  mkfs.ext4 -q -m 0 -E lazy_itable_init=1,lazy_journal_init=1,root_owner=0:0 -d root disk
  rm -rf --one-file-system root
}

# Without udev, networkd would leave the link alone.
configure_bare() {
  cat > "$1/etc/systemd/system/lab-network.service" << END
[Unit]
Before=network.target
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=ip -batch /etc/lab-network
END
  ln -s ../lab-network.service "$1/etc/systemd/system/multi-user.target.wants/"
}

# configure_cloud ROOT RUST_TOOLS
configure_cloud() {
  local name
  rm "$1/etc/ssh/sshd_config.d/lab.conf"
  ln -sf ../run/systemd/resolve/stub-resolv.conf "$1/etc/resolv.conf"
  echo 'datasource_list: [NoCloud]' > "$1/etc/cloud/cloud.cfg.d/90-lab.cfg"
  chroot "$1" systemctl --quiet enable systemd-networkd systemd-resolved
  # Nothing here has a public certificate, and going through all CAs takes over a minute on this kernel.
  sed -i '/^mozilla/ { /ISRG/! d }' "$1/etc/ca-certificates.conf"
  chroot "$1" update-ca-certificates --fresh
  # As on Ubuntu since 25.10, these stand in for sudo and GNU's coreutils.
  cp -a "$2/usr" "$1/"
  chmod u+s "$1/usr/bin/sudo-rs"
  ln -sf sudo-rs "$1/usr/bin/sudo"
  for name in "$2"/usr/lib/cargo/bin/coreutils/*; do
    [[ ! -e $1/usr/bin/${name##*/} ]] || ! chroot "$1" dpkg-query --search "/usr/bin/${name##*/}" | grep -q ^coreutils: ||
      ln -sf "${name#"$2"}" "$1/usr/bin/"
  done
}

# ufw is there too, and off.
configure_firewalld() { chroot "$1" systemctl --quiet enable NetworkManager firewalld; }

# trixie's are older than any that Ubuntu has relied on. forky's need its libc.
# build_rust_tools KEYRING
build_rust_tools() {
  open_suite forky "$1/keyring.gpg"
  suite_apt download sudo-rs rust-coreutils libc6 libc-bin
  unpack_debs . ./*.deb
  rm -rf apt etc usr/share
}

# Prints the directory with a system's disk.
cached_system_disk() {
  local suite=trixie keyring packages rootfs tools=
  keyring=$(cached keyring)/keyring.gpg
  case $1 in
    bare) suite=bookworm keyring=$HOST_KEYRING packages=nftables ;;
    cloud)
      packages=udev,cloud-init,systemd-resolved,chrony
      tools=$(cached rust_tools "$(cached forky_keyring "${keyring%/*}")")
      ;;
    firewalld) packages=udev,network-manager,firewalld,ufw ;;
    *) die "unknown system '$1'; the systems are bare, cloud and firewalld" ;;
  esac
  rootfs=$(cached rootfs "$suite" "$keyring" "$packages")
  cached system_disk "$1" "$rootfs" "$(cached_kernel)" "$(cached repository "$suite" "$keyring" "$rootfs")" "$tools"
}

# link_system NODE SYSTEM: the node has this system and its own kernel for as long as the lab is up
link_system() {
  local folder=$RUN/systems/$1 disk kernel
  disk=$(cached_system_disk "$2")
  kernel=$(cached_kernel)
  mkdir -p "$folder"
  echo "$2" > "$folder/name"
  ln -sf "$disk/disk" "$folder/bare-disk"
  ln -sf "$kernel/linux" "$folder/linux"
}
