# shellcheck shell=sh disable=SC2154
# Files and binaries, and the undo of a step.
set -e

fail() {
  printf '%s\n' "$*" >&2
  exit 1
}

# Hidden, because kubelet would start a half-written manifest.
beside() { printf '%s' "${1%/*}/.${1##*/}.bootstrap-new"; }

# expect_file PATH DIGEST|absent
expect_file() {
  if [ -f "$1" ]; then found=$(digest "$1"); else found=absent; fi
  [ "$found" = "$2" ] || fail "$1 has changed since the plan was made; plan again"
}

# write_file PATH MODE: writes stdin atomically, never with wider permissions than MODE.
write_file() {
  new=$(beside "$1")
  mkdir -p "${1%/*}"
  rm -f "$new"
  (umask 077 && cat >"$new") || { rm -f "$new" && fail "cannot write $1"; }
  chmod "$2" "$new"
  sync "$new"
  mv -fT "$new" "$1"
}

write_link() {
  ln -sfT "$2" "$(beside "$1")"
  mv -fT "$(beside "$1")" "$1"
}

# The five digits also clear a directory's set-group-ID bit.
set_mode() { chown 0:0 "$1" && chmod "0$2" "$1"; }

# Rust's coreutils do not take `USER:` to mean the user's group.
set_owner() { chown --no-dereference "$2:$(id -g "$2")" "$1"; }

add_system_user() { useradd --system --user-group --no-create-home --home-dir / --shell /usr/sbin/nologin "$1"; }

make_directory() { mkdir -p "$1" && set_mode "$@"; }

keep_originals() {
  for path; do
    original=$state_dir/originals$path
    if [ -f "$path" ] && [ ! -e "$original" ]; then write_file "$original" 600 <"$path"; fi
  done
}

install_programs() { for path; do mv -fT "$(beside "$path")" "$path"; done; }

# write_receipt NAME SOURCE: standard input has each binary's digest and path.
write_receipt() {
  {
    echo "1 $2"
    while read -r sum path; do echo "$sum $(fingerprint "$path") $path"; done
  } | write_file "$state_dir/artifacts/$1" 600
}

set_sysctl() { printf '%s\n' "$2" >"/proc/sys/$1"; }

# If the step times out, its error names the command.
run_command() (
  running=$1
  trap 'printf "It was running: %.200s\n" "$running" >&2; exit 143' TERM
  (eval "$1")
)

# within SECONDS NAME COMMAND: a role's command that has a timeout.
within() {
  rm -f "$scratch/late"
  (eval "$3") &
  worker=$!
  { sleep "$1" && end_tree "$worker" >"$scratch/late"; } >/dev/null 2>&1 &
  watchdog=$!
  wait "$worker" 2>/dev/null && outcome=0 || outcome=$?
  if [ -e "$scratch/late" ]; then
    wait "$watchdog" || true
    fail "'$2' did not finish within its timeout of $1 s. It was running: $(cat "$scratch/late")"
  fi
  end_tree "$watchdog" >/dev/null
  return "$outcome"
}

# note_activated PATH: see is_activated.
note_activated() { fingerprint "$1" | write_file "$state_dir/activated$1" 600; }

# A hard link costs nothing, and keeps the old bytes when the path gets new ones.
save_file() {
  [ -f "$1" ] || return 0
  mkdir -p "$saved${1%/*}"
  ln -L "$1" "$saved$1" 2>/dev/null || cp -pL "$1" "$saved$1"
}

restore_file() {
  if [ -f "$saved$1" ]; then
    # The step may have failed for a full disk, on which a copy would too.
    [ "$(stat -c %d.%i "$saved$1")" != "$(stat -c %d.%i "$1" 2>/dev/null)" ] || return 0
    rm -f "$(beside "$1")"
    ln "$saved$1" "$(beside "$1")" 2>/dev/null || cp -p "$saved$1" "$(beside "$1")"
    mv -fT "$(beside "$1")" "$1"
  else
    rm -f "$1"
  fi
}

# Leaves the command's status in $status. As a condition, it would run with `set -e` off.
attempt() {
  set +e
  (
    set -e
    "$@"
  )
  status=$?
  set -e
}

put_back() {
  for path; do restore_file "$path"; done
  undo_after
}

# work_or_undo PATH...: runs `work`; if that fails, puts the files back between `undo_before`
# and `undo_after`.
work_or_undo() {
  saved=$(mktemp -d "$state_dir/undo.XXXXXX")
  trap 'rm -rf "$scratch" "$saved"' EXIT
  for path; do save_file "$path"; done
  attempt work
  [ "$status" -ne 0 ] || return 0
  attempt undo_before
  attempt put_back "$@"
  [ "$status" -ne 0 ] || fail "The change was undone, and all works as before."
  fail "The change was undone, but the component did not recover."
}
