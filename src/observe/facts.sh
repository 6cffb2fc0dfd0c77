# shellcheck shell=sh
# What the machine is. Takes the record's path; prints tab-separated lines.
facts() {
  command -v ip >/dev/null || { echo "the program ip is missing; install iproute2" >&2 && exit 1; }
  # shellcheck source=/dev/null
  (. /etc/os-release && printf 'os\t%s\t%s\n' "$ID" "${VERSION_ID:-}")
  printf 'machine\t%s\t%s\n' "$(uname -n)" "$(uname -m)"
  printf 'links\t%s\n' "$(ip -json address show)"
  for family in -4 -6; do printf 'routes\t%s\t%s\n' "$family" "$(ip "$family" -json route show default 2>/dev/null)"; done
  if grep -qsE '^nameserver\s+127\.0\.0\.53' /etc/resolv.conf; then echo stub-resolver; fi
  if [ -f "$1" ]; then printf 'record\t%s\n' "$(base64 -w0 "$1")"; fi
}
