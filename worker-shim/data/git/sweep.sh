# shellcheck shell=sh
# After checks that refused work which is all committed: removes the files that they have made.
# Argument: the folder that the agent works in.
sweep "$1"
