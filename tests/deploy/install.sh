#!/bin/sh
# Installs into build-tools/ the programs in versions.txt, from conda-forge, and Debian's promtool.
set -eu
here=$(dirname "$(readlink -f "$0")")
folder=$(dirname "$(dirname "$here")")/build-tools

cmp -s "$here/versions.txt" "$folder/versions.txt" && exit 0
command -v micromamba >/dev/null ||
    { echo "The full tests need micromamba on the PATH, to install programs from conda-forge." >&2; exit 1; }
rm -rf "$folder"
micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge \
    --file "$here/versions.txt"
# Unpacked and not installed, as its package would start a Prometheus server.
cd "$folder"
apt-get -qq download prometheus || { apt-get -qq update; apt-get -qq download prometheus; }
dpkg-deb --fsys-tarfile prometheus_*.deb | tar -x --strip-components 2 ./usr/bin/promtool
rm prometheus_*.deb
cp "$here/versions.txt" "$folder/"
