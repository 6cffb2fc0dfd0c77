# shellcheck shell=sh
# The logs of a node, without the API or the runtime.

# The files of a static pod's containers, the oldest first.
pod_log_files() {
  find /var/log/pods -mindepth 3 -path "/var/log/pods/*_$1-${2}_*/*.log" -printf '%T@ %p\n' 2>/dev/null |
    sort -n | cut -d' ' -f2-
}

is_unit() { [ "$(timeout 10 systemctl show --value --property LoadState -- "$1")" != not-found ]; }

# show_log NAME NODE LINES: a unit's journal, or else a static pod's log.
show_log() {
  if is_unit "$1"; then
    journalctl --unit "$1" --lines "$3" --output short-iso --no-pager
  else
    files=$(pod_log_files "$1" "$2")
    [ -n "$files" ] || { echo "$2 has no unit $1, and no static pod log of that name" >&2 && return 1; }
    echo "$files" | tail -n 2 | xargs tail --quiet --lines "$3" | tail --lines "$3"
  fi
}

# follow_log NAME NODE: what is added from now on, until the input ends.
follow_log() {
  if is_unit "$1"; then
    journalctl --unit "$1" --lines 0 --follow --output short-iso --no-pager &
  else
    follow_pod "$@" &
  fi
  read -r _
  end_tree $! >/dev/null
}

# Each new container has a file of its own.
follow_pod() {
  followed='' reader='' start=0
  while :; do
    newest=$(pod_log_files "$1" "$2" | tail -n 1)
    if [ -n "$newest" ] && [ "$newest" != "$followed" ]; then
      [ -z "$reader" ] || kill "$reader"
      tail --lines "$start" -F "$newest" 2>/dev/null &
      followed=$newest reader=$! start=+1
    fi
    sleep 1
  done
}
