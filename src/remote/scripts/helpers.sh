# shellcheck shell=sh
# Helpers that need neither the cluster's settings nor a place to write.

# Prints one tab-separated line, in a single write and without a subshell.
say() {
  usual_separators=$IFS IFS='	'
  set -- "$*"
  IFS=$usual_separators
  printf '%s\n' "$1"
}

encode() { base64 -w0 "$@"; }

# Kills a process tree and prints the names of its leaves. Uses only builtins, since any external
# command may be the one that hangs.
end_tree() {
  children=
  read -r children 2>/dev/null <"/proc/$1/task/$1/children" || :
  if [ -z "$children" ] && read -r deepest 2>/dev/null <"/proc/$1/comm"; then printf '%s ' "$deepest"; fi
  kill -KILL "$1" 2>/dev/null || :
  for child in $children; do end_tree "$child"; done
}
