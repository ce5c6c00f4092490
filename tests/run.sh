#!/bin/sh
# Installs the packages that the tests need, builds squadbus and runs the tests.
set -eu
cd "$(dirname "$(readlink -f "$0")")/.."
# shellcheck source=deploy/packages.sh
. deploy/packages.sh

usage='Usage: tests/run.sh [--full]
  --full   build with ASan, UBSan and -Werror, and add the tests marked "full"; needs root'

case $* in
'')
    preset=test build=build selection='not full' more_packages=
    ;;
--full)
    preset=ci build=build-ci selection='' more_packages=$full_test_packages
    [ "$(id -u)" = 0 ] || { echo "--full needs root. Without it, the other tests run as any user." >&2; exit 2; }
    ;;
-h | --help) echo "$usage"; exit 0 ;;
*) echo "$usage" >&2; exit 2 ;;
esac

install_packages "$build_packages" "$run_packages" "$test_packages" "$packaging_packages" "$more_packages"
[ "$preset" != ci ] || install_bench_packages
[ "$preset" != ci ] || install_servers "$full_test_servers"
[ "$preset" != ci ] || tests/agents/install.sh
[ "$preset" != ci ] || tests/browser/install.sh
[ "$preset" != ci ] || tests/deploy/install.sh
[ "$preset" != ci ] || tests/packages/install.sh
[ "$preset" != ci ] || tests/roots/install.sh
cmake --preset "$preset" --log-level=WARNING
cmake --build "$build"

# Both suites run whatever the first one finds. Most end-to-end tests wait more than they compute.
status=0
ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure --no-tests=error --timeout 600 || status=1
SQUADBUS_TEST_BIN=$PWD/$build/bin /usr/bin/python3 -m pytest -q -m "$selection" \
    --numprocesses "$(($(nproc) + 1))" --maxprocesses 8 || status=1
exit "$status"
