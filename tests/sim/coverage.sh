#!/bin/sh
# Prints which share of the lines of broker/rules the simulation runs. Arguments go to it.
set -eu
cd "$(dirname "$(readlink -f "$0")")/../.."
cmake --preset test -B build-coverage -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS=--coverage --log-level=WARNING
cmake --build build-coverage --target sim
find build-coverage -name '*.gcda' -delete
build-coverage/tests/sim "$@"
gcov --no-output build-coverage/broker/CMakeFiles/rules.dir/rules/*.o build-coverage/broker/CMakeFiles/rules_*.dir/rules/*/*.o |
    awk -F"[':% ]+" '/^File/ { file = $2 }
        /^Lines/ && file ~ /broker\/rules\/.*\.c$/ {
            sub(/.*broker/, "broker", file); print $3 " %", file; run += $3 * $5; all += $5; file = ""
        }
        END { printf "%.1f %% of %d lines\n", run / all, all }'
