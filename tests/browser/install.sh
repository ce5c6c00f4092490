#!/bin/sh
# Installs axe-core, which checks the web console's accessibility, into build-browser/.
set -eu
here=$(dirname "$(readlink -f "$0")")
folder=$(dirname "$(dirname "$here")")/build-browser

cmp -s "$here/versions.txt" "$folder/versions.txt" && exit 0
xargs npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund <"$here/versions.txt"
cp "$here/versions.txt" "$folder/"
