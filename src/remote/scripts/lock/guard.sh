# shellcheck shell=sh disable=SC2154
# Goes before a script that changes the node. Given: lock_dir, token, refused (an exit status).
bootstrap_holds_lock() (
    # After a dropped connection, the holder needs a moment to come back.
    for _ in 1 2 3 4 5 6 7 8 9 10; do
        read -r owner pid _ <"$lock_dir/holder" && [ "$owner" = "$token" ] || exit 1
        kill -0 "$pid" && exit 0
        sleep 0.5
    done
    exit 1
)
# Take the work lock, then check the holder. A new holder does the reverse, so one sees the other.
if ! { [ -e "$lock_dir/work" ] && exec 9>>"$lock_dir/work" && flock -s 9 &&
    bootstrap_holds_lock 2>/dev/null; }; then
    echo 'this run no longer holds the lock on this node; run the command again' >&2
    exit "$refused"
fi
unset lock_dir token refused
# Past the deadline, keep counting as work until everything has been killed.
trap 'sleep 60' TERM
