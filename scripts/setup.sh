# shellcheck shell=bash
# Installs what the tests and checks need. Sourced from the checkout's root.

PATH=$PWD/target/tools/bin:$PATH:${CARGO_HOME:-$HOME/.cargo}/bin:/usr/sbin:/sbin

. lab/lib/common.sh

# install_python_tools REQUIREMENT…: into a virtual environment under target/
install_python_tools() {
  install_packages python3 python3-venv
  [[ -x target/tools/bin/pip ]] || /usr/bin/python3 -m venv target/tools
  target/tools/bin/pip install --quiet --disable-pip-version-check "$@"
}

command -v cargo > /dev/null || die "cargo is not on PATH; install Rust from https://rustup.rs"
install_packages gcc libc6-dev make cmake
