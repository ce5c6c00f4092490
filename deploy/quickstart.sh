#!/bin/sh
# Installs the packages that are missing, builds squadbus and audits this machine.
# Usage: deploy/quickstart.sh [FLAGS of `lead run audit`]
set -eu
root=$(dirname "$(dirname "$(readlink -f "$0")")")
# shellcheck source=deploy/packages.sh
. "$root/deploy/packages.sh"

install_packages "$build_packages" "$run_packages"

# Standard output is the report's alone, and the directory stays the user's, for relative paths.
echo "Building in $root/build" >&2
cmake -S "$root" --preset default --log-level=WARNING >/dev/null
cmake --build "$root/build" >&2
echo "The programs are in $root/build/bin; add it to your PATH to use \`lead\`." >&2
exec "$root/build/bin/lead" run audit "$@"
