# shellcheck shell=sh disable=SC2016
# Files that nodes pass on to each other. They wait in the spool, under their digests.
set -e

spool=/var/cache/bootstrap/relay

close_relay() { systemctl stop bootstrap-relay 2>/dev/null || true; }

# open_relay ADDRESS:PORT: listens without privileges, and empties the spool once this run no longer
# holds the node's lock. Only who knows a file's digest can have it.
open_relay() {
  close_relay
  rm -rf "$spool"
  install -d -m 711 "${spool%/*}" "$spool"
  cat >"$spool/serve" <<'END'
name=$(timeout 10 head -c 64)
case $name in '' | *[!0-9a-f]*) ;; *) exec cat "${0%/*}/$name" ;; esac
END
  cat >"$spool/keep" <<'END'
spool=${0%/*} holder=/run/bootstrap/holder
read -r run _ <$holder
setpriv --reuid 65534 --regid 65534 --clear-groups --no-new-privs \
  systemd-socket-activate --accept --inetd --listen "$1" sh "$spool/serve" 2>/dev/null &
while read -r owner pid _ <$holder && [ "$owner" = "$run" ] && kill -0 "$pid"; do sleep 2; done
END
  # Not in a trap: the signal that stops the unit can also reach a process that the trap starts.
  systemd-run --quiet --collect --unit bootstrap-relay --property "ExecStopPost=/bin/rm -rf $spool" \
    --property "ExecStopPost=-/bin/rmdir ${spool%/*}" /bin/sh "$spool/keep" "$1"
}

# require_room BYTES: what is installed from the spool needs room too.
require_room() {
  blocks=$(stat -f -c '%a %S' "$spool")
  [ $((${blocks% *} * ${blocks#* })) -gt $((3 * $1 + 1073741824)) ] || { echo "no room in $spool" >&2 && exit 1; }
}

# spool_input DIGEST SIZE: the next SIZE bytes of the operator's stream.
spool_input() {
  dd bs=256K count="$2" iflag=count_bytes,fullblock status=none >"$spool/$1.$$"
  [ "$(stat -c %s "$spool/$1.$$")" = "$2" ] || { echo "$1 was truncated in transit" >&2 && exit 1; }
  mv "$spool/$1.$$" "$spool/$1"
}

# A firewall that drops packets must cost seconds, not a whole transfer's timeout.
require_peer() { timeout 3 bash -c ': <"/dev/tcp/$0/$1"' "$1" "$2" || { echo "$1 does not answer" >&2 && exit 1; }; }

# spool_from ADDRESS PORT DIGEST SIZE: gives up below about 1 MiB/s.
spool_from() {
  timeout $((30 + $4 / 1048576)) bash -c \
    'exec 3<>"/dev/tcp/$0/$1" && printf %s "$2" >&3 && exec dd bs=256K count="$3" iflag=count_bytes,fullblock status=none <&3' "$@" \
    >"$spool/$3.$$"
  # OpenSSL uses the CPU's SHA instructions, which makes it five times as fast.
  found=$(openssl dgst -sha256 -r "$spool/$3.$$" 2>/dev/null || sha256sum "$spool/$3.$$")
  [ "${found%% *} $(stat -c %s "$spool/$3.$$")" = "$3 $4" ] || { echo "$1 sent another file than $3" >&2 && exit 1; }
  mv "$spool/$3.$$" "$spool/$3"
}

# The node's own downloads are beside the spool, and staging consumes them.
link_download() { ln -f "$spool/$1" "${spool%/*}/$1"; }

# spool_download DIGEST: prints its size.
spool_download() {
  [ -e "$spool/$1" ] || ln "${spool%/*}/$1" "$spool/$1"
  stat -c %s "$spool/$1"
}

# from_spool DIGEST...: runs `receive` with the files in a row as its input.
from_spool() { if [ $# = 1 ]; then receive <"$spool/$1"; else (cd "$spool" && exec cat "$@") | receive; fi; }

# require_spooled STATUS DIGEST...: a dropped connection empties the spool.
require_spooled() {
  status=$1
  shift
  for name; do [ -f "$spool/$name" ] || exit "$status"; done
}
