# shellcheck shell=sh
# A temporary directory, removed when the script exits.

scratch=$(mktemp -d /run/bootstrap-scratch.XXXXXX) || exit
trap 'rm -rf "$scratch"' EXIT
trap 'exit 143' HUP INT TERM
