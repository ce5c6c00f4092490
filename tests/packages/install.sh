#!/bin/sh
# Installs into build-packages/ the package managers in versions.txt, from conda-forge and npm.
set -eu
here=$(dirname "$(readlink -f "$0")")
folder=$(dirname "$(dirname "$here")")/build-packages

cmp -s "$here/versions.txt" "$folder/versions.txt" && exit 0
command -v micromamba >/dev/null ||
    { echo "The full tests need micromamba on the PATH, to install programs from conda-forge." >&2; exit 1; }
rm -rf "$folder"
sed -n 's/^conda //p' "$here/versions.txt" |
    xargs micromamba create --yes --quiet --prefix "$folder/conda" --override-channels --channel conda-forge
mkdir "$folder/bin"
for program in go gradle poetry cargo rustc uv; do
    ln -s "../conda/bin/$program" "$folder/bin/"
done

# Several of them have a program called yarn, so the links are made here.
sed -n 's/^npm //p' "$here/versions.txt" |
    xargs npm install --prefix "$folder" --ignore-scripts --no-bin-links --no-audit --no-fund
cd "$folder/bin"
ln -s ../node_modules/corepack/dist/corepack.js corepack
ln -s ../node_modules/pnpm/bin/pnpm.cjs pnpm
ln -s ../node_modules/yarn/bin/yarn.js yarn
ln -s ../node_modules/yarn-berry/bin/yarn.js yarn-berry
ln -s "$(find ../node_modules/@oven -path '*/bin/bun' ! -path '*musl*' | sort | head -n 1)" bun
chmod +x ./*
cp "$here/versions.txt" "$folder/"
