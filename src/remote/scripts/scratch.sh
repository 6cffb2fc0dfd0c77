# shellcheck shell=sh
# A directory for the script's working files, which goes when it ends.

scratch=$(mktemp -d /run/bootstrap-scratch.XXXXXX) || exit
trap 'rm -rf "$scratch"' EXIT
trap 'exit 143' HUP INT TERM
