#!/bin/sh
# Installs the packages that are missing, builds squadbus, and prints the path of its .deb.
set -eu
cd "$(dirname "$(readlink -f "$0")")/.."
# shellcheck source=deploy/packages.sh
. deploy/packages.sh

install_packages "$build_packages" "$packaging_packages"
cmake --preset default --log-level=WARNING >/dev/null
cmake --build build >&2
rm -f build/squadbus_*.deb
(cd build && cpack >&2)
ls "$PWD"/build/squadbus_*.deb
