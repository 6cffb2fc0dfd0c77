# shellcheck shell=sh disable=SC2154
# A node's own downloads. They wait in $downloads, under their digests, until they are staged.

downloads=/var/cache/bootstrap

request() { curl --disable --globoff --fail --silent --show-error --location --proto =http,https "$@"; }

# Prints bytes a second. Standard input is as for `fetch`.
download_rate() {
  use_proxy
  request --config - --max-time 2 --output /dev/null --write-out '%{speed_download}' || [ $? = 28 ]
}

# fetch DIGEST: standard input has the URL, as a line of curl's configuration.
fetch() {
  (umask 077 && mkdir -p "$downloads" && cat >"$scratch/request")
  file=$downloads/$1
  if [ -f "$file" ] && [ "$(digest "$file")" = "$1" ]; then return; fi
  command -v curl >/dev/null || fail "curl is missing; install it, or turn download_on_nodes off"
  use_proxy
  for pause in 1 2 4 none; do
    [ -s "$file" ] && resumed=true || resumed=false
    status=0
    request --config "$scratch/request" --connect-timeout 10 --speed-limit 1 --speed-time 30 \
      --continue-at - --output "$file" 2>"$scratch/cause" || status=$?
    case $status in
      0)
        found=$(digest "$file")
        [ "$found" != "$1" ] || return 0
        rm -f "$file"
        echo "it has the SHA-256 digest $found, not $1, and was discarded" >"$scratch/cause"
        "$resumed" || break
        ;;
      # The server refuses, or cannot resume.
      22 | 33) rm -f "$file" ;;
    esac
    [ "$pause" = none ] || sleep "$pause"
  done
  fail "$(cat "$scratch/cause")"
}

# Staging consumes a download, and two steps may need the same one.
take_turn() { exec 8<"$downloads" && flock 8; }

# stage_only PATH...: if any are given, other binaries are reported but not staged.
stage_only() { wanted=$(printf '%s\n' "$@"); }

# stage FILE PATH: puts a binary next to its destination, and reports its digest.
stage() {
  say "$(digest "$1")" "$2"
  [ -z "$wanted" ] || printf '%s\n' "$wanted" | grep -qxF "$2" || return 0
  install -D -m 755 "$1" "$(beside "$2")"
}

# stage_download DIGEST PATH
stage_download() {
  stage "$downloads/$1" "$2"
  rm -f "$downloads/$1"
}

# stage_members DIGEST DIR NAME...: those named, or else all. Of files that share a name, the one
# nearest the top wins.
stage_members() {
  archive=$downloads/$1 folder=$2
  shift 2
  rm -rf "$archive.d"
  mkdir "$archive.d"
  tar --extract --gzip --no-same-owner --file "$archive" --directory "$archive.d"
  find "$archive.d" -type f -printf '%d/%f/%p\n' | sort -n | sort -s -u -t / -k 2,2 >"$scratch/members"
  for name; do
    cut -d / -f 2 "$scratch/members" | grep -qxF "$name" || fail "the archive has no file $name"
  done
  while IFS=/ read -r _ name member; do
    [ $# -eq 0 ] || printf '%s\n' "$@" | grep -qxF "$name" || continue
    stage "$member" "$folder/$name"
  done <"$scratch/members"
  rm -rf "$archive" "$archive.d"
}
