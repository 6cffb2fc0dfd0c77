# shellcheck shell=sh disable=SC2154
# The distribution's packages.

# Runs a package manager again while another process holds its lock. Its output ends up in
# $scratch/packages.
when_unlocked() {
  until "$@" >"$scratch/packages" 2>&1; do
    grep -qiE 'could not get lock|lock was locked|(already|management is|database) locked|transaction lock' \
      "$scratch/packages" || return 1
    [ "$(date +%s)" -lt "$lock_deadline" ] ||
      fail "the package manager is still locked after $package_lock_timeout s: $(tail -n 5 "$scratch/packages")"
    sleep 2
  done
}

# The package lists are refreshed only if the install does not work without.
install_with_apt() {
  export DEBIAN_FRONTEND=noninteractive
  set -- apt-get --quiet --yes --no-install-recommends --option Dpkg::Options::=--force-confold install "$@"
  when_unlocked "$@" && return
  when_unlocked dpkg --configure --pending --force-confold || true
  when_unlocked apt-get --quiet update && when_unlocked "$@"
}

install_with_dnf() {
  when_unlocked dnf --assumeyes --setopt=install_weak_deps=False --setopt=exit_on_lock=True install "$@"
}

# Exit codes 102 and 103 ask for a restart; 106 means that an unneeded repository was skipped.
zypper_install() {
  zypper --non-interactive install --no-recommends "$@" || case $? in 102 | 103 | 106) ;; *) false ;; esac
}

install_with_zypper() { when_unlocked zypper_install "$@"; }

# The package is named after the running kernel, which the repositories drop in time.
explain_missing_modules() {
  for package; do
    case $package in kernel*-modules-extra-*) ;; *) continue ;; esac
    grep -qF "No match for argument: $package" "$scratch/packages" || continue
    echo "The repositories have no modules for the running kernel." \
      "Update it with 'dnf upgrade ${package%%-modules-extra-*}', reboot, and apply again."
  done
}

install_packages() (
  ! "$packages_use_proxy" || use_proxy
  lock_deadline=$(($(date +%s) + package_lock_timeout))
  "install_with_$package_manager" "$@" ||
    fail "$package_manager cannot install $*: $(tail -n 20 "$scratch/packages" && explain_missing_modules "$@")"
)
