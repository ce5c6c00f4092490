# shellcheck shell=sh
# After checks that refused work which is all committed: removes the files that they have made.
# Arguments: the folder that the agent works in, and options that spare files.
sweep "$@"
each_submodule HEAD check_out_submodule
