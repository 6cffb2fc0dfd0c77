# shellcheck shell=bash
# User-mode Linux: a kernel that runs as a process. Debian's own build lacks what Kubernetes needs.

# Older releases of user-mode Linux have one processor, and so no cpuset controller.
# build_kernel KEYRING CONFIG
build_kernel() {
  local package unmet make=(make --silent -C source -j "$(nproc)" ARCH=um)
  open_suite forky "$1/keyring.gpg"
  suite_apt download linux-source
  package=$(dpkg-deb --field ./*.deb Depends)
  rm ./*.deb
  suite_apt download "${package%% *}"
  dpkg-deb --fsys-tarfile ./*.deb | tar -xO --wildcards '*/linux-source-*.tar.xz' | xz -dT0 |
    tar -x --one-top-level=source --strip-components=1 --exclude='*/drivers/gpu/drm/amd/include'
  # kubelet does not start without a clock speed in /proc/cpuinfo.
  sed -i 's|seq_printf(m, "bogomips|seq_puts(m, "cpu MHz\\t\\t: 2000.000\\n");\n\t&|' source/arch/um/kernel/um_arch.c

  "${make[@]}" defconfig
  echo "$2" >> source/.config
  "${make[@]}" olddefconfig 2> /dev/null
  unmet=$(
    grep -v '=n$' <<< "$2" | grep -vxFf source/.config || true
    sed -n 's/=n$/=/p' <<< "$2" | grep -Ff - source/.config || true
  )
  [[ ! $unmet ]] || die "this kernel does not take these lines of lab/kernel.config:"$'\n'"$unmet"
  "${make[@]}" linux modules
  "${make[@]}" INSTALL_MOD_PATH="$PWD" modules_install
  strip -o linux source/linux
  rm -rf apt source ./*.deb lib/modules/*/build
}

# Prints the directory with `linux` and `lib/modules`.
cached_kernel() {
  install_packages bc bison flex kmod make xz-utils
  cached kernel "$(cached forky_keyring "$(cached keyring)")" "$(grep ^CONFIG "$LAB_SOURCE/kernel.config")"
}
