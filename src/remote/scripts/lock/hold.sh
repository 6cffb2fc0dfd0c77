# shellcheck shell=sh disable=SC2016,SC2154
# Holds the lock of one node for as long as the operator keeps sending lines.
# Given: lock_dir, token, description, silence (seconds), resuming (true or false).
#
#   gate    is locked while `lock` is tried and `holder` written, so that the two always agree
#   lock    is locked by this script
#   holder  has the token, this script's pid and the description
#   work    is locked, shared, by every guarded script
set -eu
mkdir -p "$lock_dir"
cd "$lock_dir"
umask 077
exec 7>>gate 8>>lock 9>>work

listen() {
    word=$(
        exec 8>&- 9>&-
        timeout "$silence" sh -c 'read -r word && echo "$word"'
    ) || exit 0
    if [ "$word" = release ]; then
        rm -f holder
        exit 0
    fi
}

# A holder whose client died behind a broken link notices only on a write, so force one.
has_just_died() { (echo ping >"/proc/$pid/fd/1") 2>/dev/null && flock -w 1 8; }

flock -w 30 7
owner='' pid='' who=''
if [ -e holder ]; then read -r owner pid who <holder || :; fi
if "$resuming"; then
    if [ "$owner" != "$token" ]; then
        echo lost
        exit 0
    fi
    # This script's predecessor may not know yet that its connection is gone.
    flock -n 8 || { kill "$pid" || :; flock -w 10 8; }
elif ! flock -n 8 && ! has_just_died; then
    printf 'held %s\n' "$who"
    exit 0
fi
printf '%s %s %s\n' "$token" "$$" "$description" >holder.new ||
  { echo "cannot write to $lock_dir; /run may be full" >&2 && exit 1; }
mv holder.new holder
exec 7>&-

# Earlier runs can start no new scripts now. Wait for those that are still running.
patience=0
until "$resuming" || flock -w "$patience" 9 8>&-; do
    printf 'waiting %s\n' "$who"
    listen
    patience=1
done
exec 9>&-
echo locked
while :; do listen; done
