# shellcheck shell=bash
# Evidence that the lab left the host as it found it.

# Settings that the kernel changes by itself, or that come and go with the host's own links.
RESTLESS_SYSCTLS='^kernel\.(ns_last_pid|tainted|perf_event_max_sample_rate|perf_cpu_time_max_percent)$'
RESTLESS_SYSCTLS+='|^vm\.stat_refresh$|^fs\.binfmt_misc\.|^net\.[a-z0-9]+\.(conf|neigh)\.'

describe_host() {
  local names
  mapfile -t names < <(
    find /proc/sys -type f -perm -600 -printf '%P\n' | tr / . |
      awk -v restless="${RESTLESS_SYSCTLS//\\/\\\\}" '$0 !~ restless || /\.(all|default)\./' | sort
  )
  # A few cannot be read until they are set.
  { sysctl -e "${names[@]}" 2> /dev/null || true; } | sed 's/^/sysctl /'
  findmnt --raw --noheadings --output TARGET,SOURCE,FSTYPE,VFS-OPTIONS | sort | sed 's/^/mount /'
  [[ ! -e /proc/swaps ]] || awk 'NR > 1 { print "swap", $1, $3 }' /proc/swaps
}

record_host() {
  describe_host > "$RUN/host"
  cat /proc/sys/kernel/random/boot_id > "$RUN/host-boot"
}

# Prints what differs from the record. After a restart of the host there is nothing to compare.
host_changes() {
  cmp -s "$RUN/host-boot" /proc/sys/kernel/random/boot_id || return 0
  # A module that loads on demand brings new sysctls; those are no change.
  describe_host | awk '
    NR == FNR { before[$0]; known[$1, $2]; next }
    $0 in before { kept[$0]; next }
    $1 != "sysctl" || ($1, $2) in known { print "  now: " $0 }
    END { for (line in before) if (!(line in kept)) print "  was: " line }
  ' "$RUN/host" -
}

# The lab does not load them, as br_netfilter changes how the host's own bridges filter.
warn_of_missing_modules() {
  if grep -qw overlay /proc/filesystems && [[ -d /proc/sys/net/bridge ]]; then return; fi
  say "a cluster needs two modules that nodes cannot load; run: sudo modprobe -a overlay br_netfilter"
}
