# shellcheck shell=bash
# Everything that a lab needs before it starts.

# Sets DISK, REPOSITORY, HELPERS and ARTIFACTS to directories in the cache, or in LAB_BUILDS.
prepare() {
  [[ $(uname -m) == x86_64 ]] || die "the lab runs only on x86-64"
  if [[ ${LAB_BUILDS:-} ]]; then
    DISK=$LAB_BUILDS/disk REPOSITORY=$LAB_BUILDS/repository
    HELPERS=$LAB_BUILDS/helpers ARTIFACTS=$LAB_BUILDS/artifacts
    return
  fi
  install_packages mmdebstrap debian-archive-keyring apt-utils e2fsprogs gcc libc6-dev binutils \
    iproute2 openssh-client procps util-linux mount

  # The slow downloads run side by side; the calls below then find them in the cache.
  local jobs=() rootfs conda forky forky_keyring bookworm
  cached rootfs bookworm "$HOST_KEYRING" nftables > /dev/null & jobs+=($!)
  if ! takes_official_artifacts; then
    cached conda "$LAB_KUBE_VERSION" > /dev/null & jobs+=($!)
    forky_keyring=$(cached forky_keyring "$(cached keyring)")
    cached forky "$forky_keyring" > /dev/null & jobs+=($!)
  fi
  cached bookworm > /dev/null & jobs+=($!)
  wait_for_jobs "${jobs[@]}" || die "a build failed"

  rootfs=$(cached rootfs bookworm "$HOST_KEYRING" nftables)
  bookworm=$(cached bookworm)
  DISK=$(cached disk "$rootfs")
  REPOSITORY=$(cached repository bookworm "$HOST_KEYRING" "$rootfs")
  HELPERS=$(cached helpers "$(cat "$LAB_SOURCE"/src/*.c | sha256)")
  if takes_official_artifacts; then
    ARTIFACTS=$(cached official "$LAB_KUBE_VERSION" "$bookworm")
    return
  fi
  conda=$(cached conda "$LAB_KUBE_VERSION")
  case ${LAB_SUITE:-forky} in
    forky) forky=$(cached forky "$forky_keyring") ;;
    trixie) forky=$(cached trixie_programs "$(cached keyring)") ;;
    *) die "LAB_SUITE is forky or trixie, not '$LAB_SUITE'" ;;
  esac
  # shellcheck disable=SC2034 # for inventory.sh
  HELM=$(cached helm)
  ARTIFACTS=$(cached artifacts "$conda" "$forky" "$bookworm" "$HELPERS")
}

# Lets later commands find the builds that this lab was started with.
link_builds() {
  ln -s "$DISK/disk" "$RUN/bare-disk"
  ln -s "$REPOSITORY" "$RUN/repository"
  ln -s "$HELPERS/confine" "$RUN/confine"
  ln -s "$ARTIFACTS" "$RUN/artifacts"
}
