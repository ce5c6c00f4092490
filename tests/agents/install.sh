#!/bin/sh
# Installs the agents' CLIs that the tests run, at the versions in versions.txt, into build-agents/.
set -eu
here=$(dirname "$(readlink -f "$0")")
folder=$here/../../build-agents

cmp -s "$here/versions.txt" "$folder/versions.txt" && exit 0
node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)' ||
    { echo "The agents' CLIs need Node 20 or later on the PATH; see nodejs.org." >&2; exit 1; }
mkdir -p "$folder"
xargs npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund <"$here/versions.txt"
# These two put their binaries in place with a script.
npm rebuild --prefix "$folder" @anthropic-ai/claude-code opencode-ai
cp "$here/versions.txt" "$folder/"
