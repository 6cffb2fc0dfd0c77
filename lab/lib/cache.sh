# shellcheck shell=bash
# Builds that are made once and kept outside the checkout.

# Prints the text of a function and of every function, with an underscore in its name, that it calls.
recipe() {
  local -A seen=()
  local queue=("$1") name text word
  while ((${#queue[@]})); do
    name=${queue[0]} queue=("${queue[@]:1}")
    [[ ! ${seen[$name]:-} ]] || continue
    seen[$name]=1
    text=$(declare -f "$name")
    echo "$text"
    while read -r word; do
      ! declare -F "$word" > /dev/null || queue+=("$word")
    done < <(grep -oE '\b[a-z0-9]+(_[a-z0-9]+)+\b' <<< "$text" | sort -u)
  done
}

# cached NAME ARGUMENT…
# Runs build_NAME in an empty directory, unless that was done with the same recipe and
# arguments, and prints the directory. It gets its name only when the build is complete.
cached() (
  local key folder
  key=$({ recipe "build_$1" && printf '%s\n' "${@:2}"; } | sha256)
  folder=$LAB_CACHE/$1-${key:0:16}
  if [[ ! -d $folder ]]; then
    mkdir -p "$LAB_CACHE"
    exec 8> "$LAB_CACHE/$1.lock"
    flock 8
  fi
  if [[ ! -d $folder ]]; then
    say "building $1 (kept in $LAB_CACHE)"
    rm -rf --one-file-system "$folder.partial"
    mkdir "$folder.partial"
    cd "$folder.partial" || exit
    "build_$1" "${@:2}" < /dev/null >&2
    sync -f .
    mv -T "$folder.partial" "$folder"
  fi
  echo "$folder"
)
