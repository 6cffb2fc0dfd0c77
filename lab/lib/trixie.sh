# shellcheck shell=bash
# Debian trixie nodes and containerd 1.7, built only for the shape that has them.

# build_trixie_containerd KEYRING: an archive in upstream's layout
build_trixie_containerd() {
  open_suite trixie "$1/keyring.gpg"
  suite_apt download containerd
  unpack_debs package ./*.deb
  version_of package/usr/bin/containerd --version > version
  reproducible_tar -C package/usr bin/{containerd,containerd-shim-runc-v2,ctr} | gzip -n3 > containerd.tar.gz
  rm -rf apt package
}

# build_trixie_programs KEYRING: older releases of what build_forky has
build_trixie_programs() {
  open_suite trixie "$1/keyring.gpg"
  suite_apt download containerd etcd-server etcd-client
  unpack_debs . ./*.deb
  rm -rf apt
}

# Sets TRIXIE_DISK, TRIXIE_REPOSITORY and TRIXIE_CONTAINERD to directories in the cache.
prepare_trixie() {
  local keyring rootfs
  keyring=$(cached keyring)
  rootfs=$(cached rootfs trixie "$keyring/keyring.gpg" nftables)
  TRIXIE_DISK=$(cached disk "$rootfs")
  TRIXIE_REPOSITORY=$(cached repository trixie "$keyring/keyring.gpg" "$rootfs")
  TRIXIE_CONTAINERD=$(cached trixie_containerd "$keyring")
}

# link_trixie NODE…: these nodes run trixie for as long as the lab is up
link_trixie() {
  mkdir "$RUN/trixie"
  printf '%s\n' "$@" > "$RUN/trixie/nodes"
  ln -s "$TRIXIE_DISK/disk" "$RUN/trixie/bare-disk"
  ln -s "$TRIXIE_REPOSITORY" "$RUN/trixie/repository"
}

# old_containerd_group NODE…: for the inventory
old_containerd_group() {
  local folder
  folder=$(realpath "$TRIXIE_CONTAINERD")
  group old_containerd "$@"
  cat << END
      vars:
        containerd_version: $(< "$folder/version")
        containerd_download_url: file://$folder/containerd.tar.gz
        containerd_archive_checksum: sha256:$(sha256 < "$folder/containerd.tar.gz")
END
}
