#!/bin/sh
# The squad's gate: no work is accepted unless this passes.
set -e
sh greet.sh | grep -q '!$'
