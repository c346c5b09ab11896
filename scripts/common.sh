# shellcheck shell=bash
# Sourced by the other scripts, which then run from the top of the tree.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# configure DIR [MESON_OPTION...]
configure() {
    [[ -f $1/build.ninja ]] || meson setup "$@"
}

# build DIR [MESON_OPTION...]: also tells the harness where the binaries are.
build() {
    configure "$@"
    meson compile -C "$1"
    export SNIP52_BUILD_DIR=$PWD/$1
}

# The distribution's Python, since that is the one that sees its python3-* packages.
run_python() {
    PYTHONPATH=tests /usr/bin/python3 "$@"
}
