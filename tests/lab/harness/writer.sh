#!/usr/bin/env bash
# Usage: writer.sh FOLDER PAUSE ENDPOINT PATH [SERVER…]
# Creates objects under PATH until FOLDER/stop exists, and reads each back, with the first one,
# through every SERVER. A slow request does not hold up the next.
set -u
dir=$1 pause=$2 endpoint=$3 path=$4 servers=("${@:5}")

request() {
  curl --silent --noproxy '*' --max-time 10 --cacert "$dir/ca" --cert "$dir/client" "$@"
}

write_and_read() {
  local name=item-$1 began=${EPOCHREALTIME/,/.} code server reads=()
  code=$(request --output /dev/null --write-out '%{http_code}' --header 'Content-Type: application/json' \
    --data "{\"metadata\": {\"name\": \"$name\"}, \"data\": {\"value\": \"aW4tdGhlLWNsZWFy\"}}" "$endpoint$path")
  echo "write $code $name $began ${EPOCHREALTIME/,/.}"
  [[ $code == 201 ]] || return 0
  for server in "${servers[@]}"; do
    reads+=(--output /dev/null "$server$path/$name" --output /dev/null "$server$path/first")
  done
  ((${#reads[@]} == 0)) || request --write-out 'read %{http_code} %{url}\n' "${reads[@]}"
}

for ((count = 0; count < 10000; count++)); do
  [[ ! -e $dir/stop ]] || break
  write_and_read "$count" &
  sleep "$pause"
done
wait
