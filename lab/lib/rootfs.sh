# shellcheck shell=bash
# The disk of a bare node, and the apt repository that nodes install from.

# build_rootfs SUITE KEYRING FURTHER_PACKAGES
build_rootfs() {
  local packages=systemd,systemd-sysv,dbus,openssh-server,sudo,iproute2,iputils-ping,procps,kmod
  packages+=,curl,ca-certificates,openssl,util-linux,mount,netbase,$3
  mmdebstrap --quiet --mode=root --variant=apt --architectures=amd64 --include="$packages" \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' \
    --dpkgopt='path-exclude=/usr/share/locale/*' \
    "$1" root "deb [signed-by=$2] $LAB_DEBIAN_MIRROR $1 main"
}

# build_repository SUITE KEYRING ROOTFS: what the product may install, with whatever a bare node lacks for it
build_repository() {
  open_suite "$1" "$2" "$3/root/var/lib/dpkg/status"
  suite_apt install --download-only haproxy keepalived iptables nftables conntrack socat ethtool ipset ipvsadm
  local file
  # apt would read the %3a of an epoch in a file name as an escape.
  for file in apt/archives/*.deb; do mv "$file" "$(basename "${file//%3a/.}")"; done
  rm -rf apt
  apt-ftparchive packages . > Packages
  local release
  release=$(apt-ftparchive release .)
  echo "$release" > Release
}

# build_disk ROOTFS
# Each node gets a sparse copy, not an overlay: containerd's overlayfs cannot sit on another.
build_disk() {
  cp -a "$1/root" root
  configure_root root
  truncate -s 6G disk
  # Without a journal an fsync is one write. The kernel outlives a node, so nothing is lost.
  mkfs.ext4 -q -m 0 -O ^has_journal -E lazy_itable_init=1,root_owner=0:0 -d root disk
  rm -rf --one-file-system root
}

configure_root() {
  local unit
  rm -f "$1"/etc/ssh/ssh_host_* "$1"/etc/{machine-id,hostname,resolv.conf} "$1/var/lib/dbus/machine-id"
  echo '127.0.0.1 localhost' > "$1/etc/hosts"
  echo 'HostKey /etc/ssh/ssh_host_ed25519_key' > "$1/etc/ssh/sshd_config.d/lab.conf"
  mkdir -p "$1"/{srv/packages,etc/systemd/journald.conf.d}
  echo 'deb [trusted=yes] file:/srv/packages ./' > "$1/etc/apt/sources.list"
  printf '%s\n' '[Journal]' ReadKMsg=no Audit= SystemMaxUse=200M > "$1/etc/systemd/journald.conf.d/lab.conf"
  # These act on the kernel or the hardware, which belong to the host, or only cost time.
  for unit in systemd-journald-audit.socket systemd-{binfmt,pstore,random-seed}.service \
    proc-sys-fs-binfmt_misc.{automount,mount} sys-kernel-{config,debug,tracing}.mount \
    sys-fs-fuse-connections.mount dev-hugepages.mount getty.target console-getty.service \
    {apt-daily,apt-daily-upgrade,dpkg-db-backup,e2scrub_all,fstrim}.timer e2scrub_reap.service; do
    ln -sf /dev/null "$1/etc/systemd/system/$unit"
  done
}
