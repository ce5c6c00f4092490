# shellcheck shell=sh
# Prints the commit of each branch.
git for-each-ref --format='%(objectname)' refs/heads
